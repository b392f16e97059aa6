"""Samples with their targets."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, check_finite, take
from photelm.common.types import Array

Task = Literal["classification", "regression"]
_FEW_CLASSES = 20


@dataclass(frozen=True)
class Reading:
    """What the user, or a trained model, says about a file."""

    targets: tuple[str, ...] = ()
    task: Task | None = None
    group: str | None = None
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples and targets. Without a `task`, one is inferred from the targets."""

    name: str
    samples: Samples
    targets: Array
    task: Task | None = None
    is_test: Array | None = None
    """(samples,) the data's own split, if it has one."""
    groups: Array | None = None
    """(samples,) such as the speaker or the day. No group is divided between training and test."""
    credit: str = ""
    notes: tuple[str, ...] = ()
    """What the user should know about how the data was read."""
    public: bool = False
    """Whether this is a named public set, whose samples a result may show."""

    def __post_init__(self) -> None:
        if self.targets.ndim not in (1, 2) or len(self.targets) != len(self.samples):
            raise PhotelmError(
                f"{self.name} has {len(self.samples):,} samples and targets of shape {self.targets.shape}. "
                "Give one sample per row, and one target or row of targets for each."
            )
        if self.groups is not None and self.groups.shape != (len(self.targets),):
            raise PhotelmError(f"{self.name} has groups of shape {self.groups.shape}. Give one for each sample.")
        if not len(self.targets):
            raise PhotelmError(f"{self.name} holds no samples.")
        if self.targets.dtype.kind != "U":
            check_finite(self.targets, f"the target of {self.name}")

    def subset(self, rows: Array) -> Self:
        is_test, groups = (None if own is None else own[rows] for own in (self.is_test, self.groups))
        return replace(
            self, samples=take(self.samples, rows), targets=self.targets[rows], is_test=is_test, groups=groups
        )

    def resolve_task(self) -> tuple[Task, str]:
        """The task, and why it is that one."""
        targets = self.targets
        is_text = targets.dtype.kind in "Ub"
        if self.task == "regression" and targets.dtype.kind == "U":
            raise PhotelmError(
                f"a regression needs numbers, and the targets hold text such as {str(targets.flat[0])!r}."
            )
        if targets.ndim == 2 and (self.task == "classification" or targets.dtype.kind == "U"):
            raise PhotelmError(
                f"a classification needs one label per sample, not {targets.shape[1]}. Give a single column."
            )
        if self.task is not None:
            return self.task, "as given"
        if targets.ndim == 2:
            return "regression", f"there are {targets.shape[1]} targets per sample"
        if is_text:
            return "classification", "the targets are labels"
        values, counts = np.unique(targets, return_counts=True)
        if (values % 1).any() and len(values) > 2:
            return "regression", "the targets are not whole numbers"
        # Many classes come in similar sizes, while the values of a counted quantity thin out toward its ends.
        even = counts.min() >= max(5, counts.mean() / 2)
        if len(values) <= 2 or even or (len(values) <= _FEW_CLASSES and counts.mean() >= 2):
            return "classification", f"the targets take {len(values)} values"
        return "regression", f"the targets take {len(values):,} values, some of them rarely"
