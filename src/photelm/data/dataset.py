"""Samples with their targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.samples import Samples, check_finite, take
from photelm.common.types import Array

Task = Literal["classification", "regression", "reconstruction"]
_FEW_CLASSES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Samples, with the targets that are to be learned from them.

    Attributes:
        name: What results and messages call it.
        samples: An array with one sample per row, a DataFrame, or a list of images or of `Sound`s.
        targets: (samples,) labels or values, or (samples, targets) values.
        task: "classification", "regression" or "reconstruction". By default it is inferred from the targets.
        credit: Whom public data is owed to.
    """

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
    image_shape: tuple[int, ...] = ()
    """In a reconstruction, the shape of the image whose pixels are a row of the targets."""
    times: Array | None = None
    """(samples,) numbers that rise in the order in which the samples were taken. By default that is their own."""
    is_shuffled: bool = False
    """Whether they were taken in a mixed order, whatever their order is now."""
    is_independent: bool = False
    """Whether samples that are nearly equal are different things all the same."""
    real_inputs: tuple[str, ...] = ()
    """Columns that are measurements, although they may look like identifiers."""
    roles: tuple[str, ...] = ()
    """Phrases that say what was taken as the target, the groups and the time."""
    set_aside: tuple[str, ...] = ()
    """Phrases that count the lines, rows, columns and files that are not used."""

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

    def __repr__(self) -> str:
        facts = [f"{len(self.targets):,} samples"]
        if hasattr(self.samples, "shape"):
            facts[0] += f" of shape {self.samples.shape[1:]}"
        if self.task == "classification" or self.targets.dtype.kind == "U":
            facts.append(f"{len(np.unique(self.targets)):,} classes")
        else:
            facts.append(f"targets of shape {self.targets.shape}")
        if self.is_test is not None:
            facts.append(f"{self.is_test.sum():,} for testing")
        if self.groups is not None:
            facts.append(f"{len(np.unique(self.groups)):,} groups")
        return f"<Dataset {self.name}: {', '.join(facts)}>"

    def subset(self, rows: Array) -> Self:
        """The data set with only some of its samples.

        Args:
            rows: Their row numbers.
        """
        per_sample = {"is_test": self.is_test, "groups": self.groups, "times": self.times}
        kept: dict[str, Any] = {name: values[rows] for name, values in per_sample.items() if values is not None}
        return replace(self, samples=take(self.samples, rows), targets=self.targets[rows], **kept)

    def part(self, is_test: bool) -> Self:
        """The training or test part of data that has its own split, and otherwise all of it.

        Args:
            is_test: Whether the test part is wanted.
        """
        return self if self.is_test is None else self.subset(np.flatnonzero(self.is_test == is_test))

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
        thins_out = len(values) > 2 and counts[-1] < 5 and counts[-2] <= counts.max() / 3
        if thins_out and len(values) <= 5:
            raise PhotelmError(
                f"the targets of {self.name} run from {values[0]:g} to {values[-1]:g} and thin out, as counts do, but "
                "may be classes. Say which, with --task classification or --task regression."
            )
        if len(values) <= 2 or even or (len(values) <= _FEW_CLASSES and counts.mean() >= 2 and not thins_out):
            return "classification", f"the targets take {len(values)} values"
        return "regression", f"the targets take {len(values):,} values, some of them rarely"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def understood(
    rows: str, name: str, inputs: Sequence[str] | str, roles: Sequence[str], set_aside: Sequence[str]
) -> tuple[str, str]:
    """The two lines that open a summary: the rows and columns with their roles, and what was set aside."""
    what = inputs if isinstance(inputs, str) else f"the input{'s' * (len(inputs) > 1)} {listed(inputs, 12)}"
    first = "; ".join([f"Read {rows} of {name}, with {what}", *roles])
    return f"{first}.", f"Set aside: {'; '.join(set_aside) or 'nothing'}."
