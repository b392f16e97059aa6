"""Patterns, and the frames that they gave, as other software recorded them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.resources import require_memory
from photelm.common.samples import Files, Samples, is_table, take
from photelm.common.stored_arrays import ARRAY_SUFFIXES, StoredArray, open_arrays
from photelm.common.types import Array
from photelm.data.containers import array_names
from photelm.data.containers.arrays import ArrayFile, array_samples
from photelm.data.containers.base import Container
from photelm.data.containers.files import all_files
from photelm.data.frames import frame_blocks
from photelm.data.loading import locate, open_container, paired
from photelm.data.roles import Reading, is_path

_PATTERN_NAMES = ("phases", "phase", "patterns", "pattern")
_LARGEST_KEPT = 4096  # values; a larger pattern is a whole panel, whose idle margin is cut off
_TURN = 2 * math.pi


@dataclass(frozen=True, eq=False)
class RecordedPairs:
    """Pairs in the order of recording.

    Attributes:
        inputs: (pairs, *cells) exp(i phase), or 0 and 1 for off and on.
        frames: (pairs, rows, columns) or (pairs, detectors), as they were stored.
        notes: How they were read, and what was set aside.
    """

    inputs: Array
    frames: Array
    notes: list[str]


def load_pairs(source: Any, patterns: Any, reading: Reading, full_turn: float | None) -> RecordedPairs:
    """Args:
    source: A file or folder with both, or only the frames, or a pair (patterns, frames) in memory.
    patterns: Their array in that file, or their own file or folder, or the values; None to look for them.
    reading: Its `key` names the frames' array, and its `axis` the one that counts the pairs.
    full_turn: The stored value that stands for 2 pi.
    """
    if full_turn is not None and not 0 < full_turn < math.inf:
        raise PhotelmError(f"--full-turn is the value that gives 2 pi, such as 256. It cannot be {full_turn}.")
    of_patterns, of_frames = _containers(
        source, patterns, replace(reading, measured=True, labels=())
    )  # so that no y is a target
    counts = [set(own.counts()) for own in (of_patterns, of_frames)]
    shared = counts[0] & counts[1]
    count = shared.pop() if len(shared) == 1 else None
    shown, seen = _samples(of_patterns, count), _samples(of_frames, count)
    rows, pattern_rows = paired(of_frames, len(seen), of_patterns, len(shown), "pattern")
    require_memory(8 * len(rows) * np.size(next(frame_blocks(seen))[0]), "holding the frames", "Crop or bin them.")
    frames = np.concatenate(list(_gray(take(seen, rows))))
    inputs, meaning = _inputs(take(shown, pattern_rows), _name_of(of_patterns), full_turn)
    notes = [f"The patterns are read as {meaning}."]
    if is_path(source):
        notes = [f"The frames are {_name_of(of_frames)!r}, and the patterns {_name_of(of_patterns)!r}, as {meaning}."]
    notes += [note for own in (of_patterns, of_frames) for note in own.notes]
    notes += [f"Set aside: {part}." for own in (of_patterns, of_frames) for part in own.set_aside]
    flat_inputs, flat_frames = inputs.reshape(len(rows), -1), frames.reshape(len(rows), -1)
    is_whole = np.isfinite(flat_inputs).all(axis=1) & np.isfinite(flat_frames).all(axis=1)
    is_whole &= flat_frames.any(axis=1) | ~flat_inputs.any(axis=1)
    if not is_whole.any():
        raise PhotelmError("every pair holds NaN, or a frame of zeros. Leave out any detector that never gave a value.")
    if not is_whole.all():
        lost = np.flatnonzero(~is_whole) + 1
        notes.append(f"Set aside: {len(lost):,} of {len(rows):,} pairs with NaN or an empty frame ({listed(lost)}).")
    return RecordedPairs(_as_switches(inputs[is_whole], notes), frames[is_whole], notes)


def _as_switches(inputs: Array, notes: list[str]) -> Array:
    """Phases of only two values tell nothing of those in between, so they are no more than off and on."""
    if not np.iscomplexobj(inputs):
        return inputs
    phases = np.rint(np.angle(inputs) / _TURN * 1024) % 1024
    is_high, is_low = phases == phases.max(axis=0), phases == phases.min(axis=0)
    if not np.all(is_high | is_low):
        return inputs
    notes.append("Each cell took only two phases. The twin has mirrors, which are on for the larger one.")
    return np.asarray(~is_low, np.float32)


def _containers(source: Any, patterns: Any, reading: Reading) -> tuple[Container, Container]:
    """Those of the patterns and of the frames."""
    unnamed = replace(reading, key=None)
    if isinstance(source, tuple) and len(source) == 2 and patterns is None:
        patterns, source = source
    if is_path(source):
        source = locate(source)[0]
        if source.is_dir() and (patterns is None or (is_path(patterns) and not Path(patterns).expanduser().exists())):
            source, patterns = _in_folder(source, patterns)
    arrays = open_arrays(Path(source)) if is_path(source) and Path(source).suffix.lower() in ARRAY_SUFFIXES else {}
    if arrays and (patterns is None or (isinstance(patterns, str) and not Path(patterns).expanduser().exists())):
        first = ArrayFile(source, replace(reading, key=patterns or _pattern_array(source, arrays, reading.key)))
        others = [name for name, own in first.arrays.items() if own is not first.stored]
        return first, ArrayFile(source, replace(reading, key=reading.key or _frame_array(source, arrays, others)))
    if patterns is None:
        raise PhotelmError("the frames' patterns are missing. Give them with --patterns.")
    return open_container(patterns, unnamed), open_container(source, reading)


def _in_folder(folder: Path, named: Any) -> tuple[Path, str | Path | None]:
    """Where the frames and the patterns lie in a folder that holds both."""
    entries = [entry for entry in sorted(folder.iterdir()) if not entry.name.startswith(".")]
    shown = [entry for entry in entries if folded(entry.stem) in _PATTERN_NAMES or named in (entry.name, entry.stem)]
    others = [entry for entry in entries if entry not in shown]
    seen = [entry for entry in others if folded(entry.stem) == "frames"] or [own for own in others if own.is_dir()]
    if len(shown) == len(seen) == 1:
        return seen[0], shown[0]
    array_files = [file for file in all_files(folder) if file.suffix.lower() in ARRAY_SUFFIXES]
    if len(array_files) == 1:
        return array_files[0], named
    raise PhotelmError(
        f"{folder} holds {listed(entry.name for entry in entries) or 'nothing'}, and not `patterns` and `frames`. "
        "Give the frames with --from, and the patterns with --patterns."
    )


def _pattern_array(path: Path, arrays: array_names.Stored, key: str | None) -> str:
    """The array that is named so, or the only one whose values are those of patterns."""
    for name in _PATTERN_NAMES:
        if array_names.matching(arrays, name):
            return name
    wide = [name for name, own in arrays.items() if _is_wide(own)]
    wide = [name for name in wide if name != key and arrays[name].dtype.kind in "biuf"]
    if len(wide) > 1 or key is None:
        wide = [name for name in wide if _is_on_off(values := arrays[name].read()) or _spans_one_turn(values)]
    if len(wide) != 1:
        raise PhotelmError(f"{path} holds {array_names.contents(arrays)}. Name the patterns with --patterns.")
    return wide[0]


def _frame_array(path: Path, arrays: array_names.Stored, names: list[str]) -> str:
    """Among some arrays, the one that is named so, or the only one that is no plain list."""
    found = array_names.matching(names, "frames") or [name for name in names if _is_wide(arrays[name])] or names
    if len(found) != 1:
        raise PhotelmError(f"{path} holds {array_names.contents(arrays)}. Name the frames with --key.")
    return found[0]


def _is_wide(array: StoredArray) -> bool:
    return sum(size > 1 for size in array.shape) > 1


def _name_of(container: Container) -> str:
    return container.reading.key or container.name


def _samples(container: Container, count: int | None) -> Samples:
    """Unlike the samples of a data set, these may hold NaN."""
    if isinstance(container, ArrayFile):
        return Files.of([array_samples(container.stored, container.path, count, container.reading)])
    samples = container.samples(count)
    if is_table(samples) and all(dtype.kind in "biuf" for dtype in samples.dtypes):
        values = samples.to_numpy(float, na_value=np.nan)
        is_counter = values.shape[1] > 1 and len(values) > 2 and np.all(np.diff(values[:, 0]) == 1)
        container.set_aside += [f"the first column of {container.name}, which numbers its rows"] * bool(is_counter)
        return values[:, int(is_counter) :]
    return samples


def _gray(samples: Samples) -> Iterator[Array]:
    return (block.mean(axis=3, dtype=np.float32) if block.ndim == 4 else block for block in frame_blocks(samples))


def _is_on_off(values: Array) -> bool:
    known = values[np.isfinite(values)]
    return bool(known.size and known.max() in (1, 255, 65535) and np.isin(known, (0, known.max())).all())


def _spans_one_turn(values: Array) -> bool:
    return bool(values.dtype.kind == "f" and 0.97 * _TURN < np.nanmax(values) - np.nanmin(values) < 1.001 * _TURN)


def _inputs(patterns: Samples, name: str, full_turn: float | None) -> tuple[Array, str]:
    """The amplitude on each cell, and what the stored values were taken for."""
    if np.iscomplexobj(next(iter(patterns))):
        raise PhotelmError("the patterns are complex. Give their phases in rad, as numpy.angle does.")
    enough = max(16, 10**6 // next(_gray(patterns))[0].size)
    some = np.concatenate(list(_gray(take(patterns, slice(0, len(patterns), 1 + len(patterns) // enough)))))
    if full_turn is None and _is_on_off(some):
        return _cells(patterns, None).astype(np.float32) / np.nanmax(some), "off and on"
    if full_turn is None:
        low, high = np.nanmin(some), np.nanmax(some)
        is_named = "phase" in folded(name) or name == "data"
        may_be_turns = low >= 0 and high <= 1
        may_be_rad = some.dtype.kind == "f" and high - low < 8 * _TURN and not may_be_turns
        if not may_be_rad or not (is_named or _spans_one_turn(some)):
            raise PhotelmError(
                f"the patterns run from {low:g} to {high:g}, so their unit is not certain. Give the value that stands "
                "for 2 pi with --full-turn, such as 256 for gray levels, 360 for degrees or 6.2832 for rad."
            )
    turn = full_turn or _TURN
    meaning = "phases in rad" if full_turn is None else f"phases with 2 pi at {full_turn:g}"
    return np.exp(1j * (_TURN / turn) * _cells(patterns, turn)).astype(np.complex64), meaning


def _cells(patterns: Samples, turn: float | None) -> Array:
    """One value for each rectangle of pixels that always change together, whatever fixed mask lies under them."""
    first = next(_gray(take(patterns, slice(1))))[0].astype(np.float32)
    if first.ndim == 1:
        return np.concatenate(list(_gray(patterns)))
    moves, splits = np.zeros(first.shape, bool), [np.zeros(size - 1, bool) for size in first.shape]
    for pattern in (own for block in _gray(patterns) for own in block):
        change = np.nan_to_num(pattern - first)
        moves |= change != 0
        for axis, split in enumerate(splits):
            steps = np.diff(change, axis=axis) if turn else np.diff(pattern.astype(np.float32), axis=axis)
            places = np.nonzero(steps)
            turns = steps[places] / (turn or 1)
            split[places[axis][np.abs(turns - np.rint(turns)) > 1e-4] if turn else places[axis]] = True
    lines = []
    for axis, split in enumerate(splits):
        moving = np.flatnonzero(moves.any(axis=1 - axis)) if moves.any() else np.arange(1)
        starts = np.union1d(moving[:1], np.intersect1d(moving, np.flatnonzero(split) + 1))
        has_large_cells = 2 * len(starts) <= len(moving)
        lines.append(starts if has_large_cells or first.size > _LARGEST_KEPT else np.arange(len(split) + 1))
    require_memory(24 * len(patterns) * len(lines[0]) * len(lines[1]), "holding the patterns", "Use larger cells.")
    return np.concatenate([block[:, lines[0]][:, :, lines[1]] for block in _gray(patterns)])
