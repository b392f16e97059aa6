"""What the user says about the data. Every study takes these options, and they are declared only here."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeGuard, get_args

from photelm.common.errors import PhotelmError
from photelm.common.table_schema import TableSchema
from photelm.data.dataset import Task

Names: TypeAlias = str | Sequence[str]
"""One column or several. On the command line, the option is repeated."""
SampleAxis = Literal["first", "last"]
TARGET_NAMES = ("y", "labels", "label", "targets", "target", "class")
"""A column or an array of such a name is the target, unless the user names another."""


@dataclass(frozen=True, eq=False)
class Roles:
    """How the data is read. Each study that learns from data takes these by name.

    Attributes:
        target: The column or array to predict; several for several numbers. In Python also the targets (samples,).
        labels: A table, an array file or a folder of images with the targets, if they are not with the samples.
            In Python also the targets (samples,).
        task: By default it is inferred from the targets. A reconstruction recovers the images that are given as the
            targets, or else the inputs.
        ignore: Columns to leave out.
        use: Columns to keep as inputs, although they look like identifiers or clocks.
        group: The column or array whose groups, such as speakers, stay whole in a split. In Python also (samples,).
        time: The column or array that tells when each row was taken; several for a time in parts, the coarsest first.
        shuffled: The samples were taken in a mixed order, and sorted afterwards.
        independent: Samples that are nearly equal are different things all the same, and no copies of one.
        key: Which array of a file holds the samples.
        axis: Which axis of an array counts the samples, where that is unclear.
        test: Separate test data, in the same form. By default, a fifth of the samples is held out.
        test_labels: Its labels, if they are not with it.
        test_key: Its array; by default it is named like --key.
        test_target: Its targets; by default they are named like --target.
    """

    target: str | Sequence[str] | Any | None = None
    labels: str | Path | Any | None = None
    task: Task | None = None
    ignore: Names = ()
    use: Names = ()
    group: str | Any | None = None
    time: Names = ()
    shuffled: bool = False
    independent: bool = False
    key: str | None = None
    axis: SampleAxis | None = None
    test: str | Path | Any | None = None
    test_labels: str | Path | Any | None = None
    test_key: str | None = None
    test_target: Names = ()

    def __post_init__(self) -> None:
        for name in ("ignore", "use", "time", "test_target"):
            object.__setattr__(self, name, names_of(getattr(self, name)))
        for name, kind in (("task", Task), ("axis", SampleAxis)):
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                raise PhotelmError(f"there is no {name} {value!r}. Choose from: {', '.join(get_args(kind))}.")
        if self.test is None and (self.test_labels is not None or self.test_key or self.test_target):
            raise PhotelmError("--test-labels, --test-key and --test-target describe a test set. Give it with --test.")

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, by name."""
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and value is not False and not (isinstance(value, list | tuple) and not value)
        }

    def refuse(self, reason: str, but: Sequence[str] = ()) -> None:
        """Stop if any option was given, other than some.

        Args:
            reason: Why the others have no use.
            but: The names of those that have.
        """
        if needless := [f"--{name.replace('_', '-')}" for name in self.given() if name not in but]:
            raise PhotelmError(f"{reason}. Leave out {', '.join(needless)}.")


@dataclass(frozen=True, eq=False)
class Reading(Roles):
    """The roles for one file or folder, with what the study knows beforehand. Here `target` holds names only.

    Attributes:
        measured: Whether the samples are frames or features. Those stream, in the order of their recording.
        part: "train" or "test", to which the names of arrays are adapted.
        schema: That of the training table, if this is a later one.
        shape: That of a training sample. It tells one sample from several, and which axis counts them.
        are_pictures: Whether a matrix is one frame, and not rows of features.
    """

    target: tuple[str, ...] = ()
    measured: bool = False
    part: str = ""
    schema: TableSchema | None = None
    shape: tuple[int, ...] = ()
    are_pictures: bool = False


def names_of(given: Names | None) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    if isinstance(given, str | int | os.PathLike):
        return (str(given),)
    return tuple(map(str, () if given is None else given))


def is_path(given: object) -> TypeGuard[str | Path]:
    """Whether something is a path or a name, and not the data itself."""
    return isinstance(given, str | os.PathLike)
