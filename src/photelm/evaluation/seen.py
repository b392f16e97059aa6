"""Trained optics remembers which samples it has seen, so that no later study tests it on those."""

import hashlib
from collections.abc import Iterable

import numpy as np

from photelm.common.samples import Samples, is_table, take
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation.points import Points, digests, values_of
from photelm.rig import Rig
from photelm.rig.arrays import SEEN

_SAMPLES = "samples"


def having_seen(rig: Rig, dataset: Dataset, rows: Array) -> Rig:
    """The rig with a checksum of each sample in these rows, beside those that it had."""
    new = rows[~seen_by([rig], dataset)[rows]]
    earlier = rig.arrays_of(SEEN).get(_SAMPLES, np.zeros(0, "<u8"))
    marks = np.sort(np.concatenate([earlier, _marks(take(dataset.samples, new))]))
    return rig.with_arrays({f"{SEEN}/{_SAMPLES}": marks})


def seen_by(rigs: Iterable[Rig], dataset: Dataset) -> Array:
    """(samples,) whether the optics of any of the rigs was trained on a sample."""
    seen = np.zeros(len(dataset.targets), bool)
    memories = [memory for rig in rigs if (memory := rig.arrays_of(SEEN))]
    if any(_SAMPLES in memory for memory in memories):
        marks = _marks(dataset.samples)
        order = np.argsort(marks, kind="stable")
        # Of rows that are equal by chance, only as many count as were trained on.
        repeats = np.arange(len(marks)) - np.searchsorted(marks[order], marks[order])
        for known in (memory[_SAMPLES] for memory in memories if _SAMPLES in memory):
            seen[order] |= repeats < np.searchsorted(known, marks[order], "right") - np.searchsorted(
                known, marks[order]
            )
    if any(memory.keys() - {_SAMPLES} for memory in memories):
        for name, rows in _whole_sets(dataset).items():
            for memory in memories:
                seen[rows] |= memory.get(name, False)
    return seen


def notes_on_unknown(rigs: Iterable[Rig], dataset: Dataset) -> list[str]:
    """A warning if a rig from before there were checksums of samples cannot tell whether it has seen these."""
    earlier = [names for rig in rigs if (names := rig.arrays_of(SEEN).keys() - {_SAMPLES})]
    if not earlier or all(names & _whole_sets(dataset).keys() for names in earlier):
        return []
    return [
        "An earlier release trained the rig's optics on another data set, or on another version of this one. "
        "If the two share samples, this score is too high."
    ]


def _marks(samples: Samples) -> Array:
    """(samples,) checksums that depend neither on the type of the numbers nor on the order of a table's columns."""
    if not is_table(samples):
        return digests(own.astype("c8" if own.dtype.kind == "c" else "f4") for own in map(values_of, samples))
    from pandas.util import hash_array

    marks = np.zeros(len(samples), "<u8")
    for name, cells in samples.items():
        values = (
            cells.to_numpy(np.float32, na_value=np.nan)
            if cells.dtype.kind in "biuf"
            else cells.astype(str).to_numpy(object)
        )
        marks += hash_array(values) * (digests([np.frombuffer(str(name).encode(), np.uint8)]) | np.uint64(1))
    return marks


def _whole_sets(dataset: Dataset) -> dict[str, Array]:
    """Earlier rigs hold one bit for each sample, under a checksum of the whole data set or of a part that was given."""
    own = Points.digests_of(dataset.samples)
    order = np.argsort(own, kind="stable")
    parts = [order]
    if dataset.is_test is not None:
        parts += [order[dataset.is_test[order]], order[~dataset.is_test[order]]]
    return {hashlib.sha256(own[rows].tobytes()).hexdigest()[:16]: rows for rows in parts}
