"""The one place that decides whether a score can be trusted.

It asks three things of every data set: whether a column tells the target by itself, whether samples have neighbors
that are too close, and whether the order of the samples tells the target. What it finds it repairs, by leaving a
column out or by keeping samples on one side of every split. What it cannot repair, it asks about.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.named_series import Series
from photelm.evaluation.copies import near_copies, partial_copies, repeats_by_chance, tied
from photelm.evaluation.identifiers import without_identifiers
from photelm.evaluation.order import Stretches, stretches_in_time
from photelm.evaluation.points import Points, has_columns, kept_in_memory


@dataclass(frozen=True, eq=False)
class Checked:
    """A data set that is fit to be divided, and how it must be.

    Attributes:
        dataset: Without its identifiers, and with notes on what was found.
        copies: (samples,) numbers that are equal for copies, if there are any.
        n_copies: How many samples repeat an earlier one exactly.
        stretches: What must stay whole in time, if the order tells the target.
    """

    dataset: Dataset
    points: Points
    copies: Array | None
    n_copies: int
    stretches: Stretches | None

    @property
    def ties(self) -> Array | None:
        """(samples,) numbers that are equal for samples which stay on one side of every split."""
        ties = tied([self.dataset.groups, self.copies])
        if self.stretches is None or self.dataset.groups is not None:
            return ties
        # Copies follow the first of them into its stretch. Joining their stretches could leave only one.
        firsts = slice(None) if ties is None else np.unique(ties, return_index=True)[1][ties]
        return tied([self.stretches.numbers[firsts]])


def check_for_leaks(
    dataset: Dataset, folds: int | None = None, features: Callable[[Array], Array] | None = None
) -> Checked:
    """Look for all that would make a score too good.

    Args:
        features: For measured frames, gives (rows, features) for row numbers. They stand in for the encoding.

    Raises:
        PhotelmError: If a column or the order may give the target away, and no split can prevent that.
    """
    if features is None:
        dataset = replace(dataset, samples=kept_in_memory(dataset.samples))
    dataset = without_identifiers(dataset)
    points = Points.of(dataset.samples, len(dataset.targets), features)
    copies, n_copies, notes = _copies(dataset, points, are_measured=features is not None)
    stretches = stretches_in_time(dataset, points, folds, always=features is not None)
    notes += [stretches.note] if stretches and dataset.groups is None else []
    return Checked(replace(dataset, notes=(*dataset.notes, *notes)), points, copies, n_copies, stretches)


def check_series(series: Series, vouched: bool) -> None:
    """A series is divided in time, so only a column that runs ahead can leak. `vouched` says that --use was given."""
    ahead = series.horizon
    if series.targets is None or vouched or not 0 < ahead < len(series.values):
        return
    for name, target in zip(series.columns, series.targets[ahead:].T, strict=True):
        if np.ptp(target) and (series.values[:-ahead] == target[:, None]).all(axis=0).any():
            raise PhotelmError(
                f"an input of {series.name} equals {name!r} {ahead} steps later, and so gives the forecast away. "
                "Leave it out with --ignore or, if it is really known that early, keep it with --use."
            )


def _copies(dataset: Dataset, points: Points, are_measured: bool) -> tuple[Array | None, int, list[str]]:
    """Numbers (samples,) that tie copies together; how many samples repeat exactly; and notes."""
    count, notes = len(dataset.targets), []
    copies = np.unique(points.digests, return_inverse=True)[1]
    n_copies = count - int(copies.max()) - 1
    found = f"{n_copies:,} of the {count:,} samples are duplicates of an earlier one"
    if n_copies and not are_measured and has_columns(dataset.samples) and repeats_by_chance(dataset.samples, copies):
        notes.append(f"{found}, as chance has it with so few possible values. They count as independent.")
        copies = np.arange(count)
    elif n_copies:
        notes.append(f"{found}. Equal samples stay on one side of every split.")
    searches: dict[str, Array | None] = {}
    if not dataset.is_independent:
        searches["are equal to another but for noise, rounding or brightness"] = near_copies(points)
    if has_columns(dataset.samples) and not (are_measured or dataset.is_independent):
        searches["differ from another in only a few columns"] = partial_copies(dataset.samples, dataset.targets)
    if dataset.image_shape:
        searches["have the same target image as another"] = Points.digests_of(dataset.targets)
    for what, near in searches.items():
        if near is None:
            continue
        joined = tied([copies, _without_whole_classes(near, dataset)])
        assert joined is not None
        if more := int(copies.max() - joined.max()):
            remedy = "" if "target image" in what else ", unless you give --independent"
            notes.append(f"{more:,} samples {what}. Such samples stay on one side of every split{remedy}.")
            copies = joined
    return None if copies.max() == count - 1 else copies, n_copies, notes


def _without_whole_classes(near: Array, dataset: Dataset) -> Array:
    """A class may be one tight cluster or two. That is what is to be learned, so it is no copy."""
    near = np.unique(near, return_inverse=True)[1]
    for label in np.unique(dataset.targets) if dataset.resolve_task()[0] == "classification" else ():
        members = np.flatnonzero(dataset.targets == label)
        if np.sort(np.bincount(near[members]))[-2:].sum() > 0.8 * len(members):
            near[members] = len(near) + members
    return near
