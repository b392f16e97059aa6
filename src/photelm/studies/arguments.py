"""What the studies take, whether it comes from Python or from the command line."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, get_args

from photelm.common.errors import PhotelmError
from photelm.data import Dataset, load_dataset
from photelm.data.dataset import Task
from photelm.data.in_memory import dataset_in_memory
from photelm.data.source import Source
from photelm.rig import Rig
from photelm.rig.rig_file import parse_setting

Data: TypeAlias = str | Path | Dataset | Any
"""A named set, a path, a `Dataset`, a data frame, an array or a list of samples, or a pair (samples, targets)."""
Names: TypeAlias = str | Sequence[str]
"""One column or several. On the command line, the option is repeated."""
Targets: TypeAlias = str | Sequence[str] | Any
"""The names of the target columns or, for samples in an array, the targets themselves."""
RigSource: TypeAlias = str | Path | Rig
"""A preset's name, a TOML file or a `Rig`."""
Settings: TypeAlias = Mapping[str, Any] | Sequence[str]
"""Rig fields with values, such as {"camera.bit_depth": 12} or ["camera.bit_depth=12"]."""
Grid: TypeAlias = Mapping[str, Sequence[Any]] | Sequence[str]
"""Rig fields with several values each, such as {"fiber.mixing": [0, 1]} or ["fiber.mixing=0,1"]."""


def names_of(given: Names | None) -> tuple[str, ...]:
    """One name or several, as a tuple.

    Args:
        given: A name, several, or None.
    """
    return (str(given),) if isinstance(given, str | int) else tuple(map(str, () if given is None else given))


def is_path(given: object) -> bool:
    """Whether something is a path or a name, and not the data itself.

    Args:
        given: What the user gave.
    """
    return isinstance(given, str | os.PathLike)


def images_of(target: Targets | None) -> Any:
    """The one name or path, or the images, that the user gave as a reconstruction's target; None without any.

    Args:
        target: As a study takes it. The command line gives a list of names.
    """
    if not isinstance(target, list | tuple) or not all(map(is_path, target)):
        return target
    if len(target) > 1:
        raise PhotelmError("a reconstruction has one set of target images. Give --target once.")
    return target[0] if target else None


def settings_of(given: Settings | None) -> dict[str, Any]:
    """Settings as a dictionary.

    Args:
        given: A dictionary, or texts of the form KEY=VALUE.
    """
    return dict(given) if isinstance(given, Mapping) else dict(map(parse_setting, names_of(given)))


def grid_of(given: Grid | None) -> dict[str, list[Any]]:
    """The distinct values of each field.

    Args:
        given: A dictionary, or texts of the form KEY=A,B,... A comma inside brackets belongs to its value.
    """
    grid: dict[str, list[Any]] = {}
    if isinstance(given, Mapping):
        for key, values in given.items():
            if isinstance(values, str) or not hasattr(values, "__iter__"):
                raise PhotelmError(f"give the values of {key} as a list, not as {values!r}.")
            grid[key] = [value.item() if hasattr(value, "item") else value for value in values]
    for setting in () if isinstance(given, Mapping) else names_of(given):
        key, texts = parse_setting(setting)[0], re.split(r",(?![^\[]*\])", setting.partition("=")[2])
        grid.setdefault(key, []).extend(parse_setting(f"{key}={text}")[1] for text in texts if text.strip())
    return {key: [own for n, own in enumerate(values) if own not in values[:n]] for key, values in grid.items()}


def rig_of(source: RigSource, n_features: int | None = None, settings: Settings | None = None) -> Rig:
    """The rig that the user means.

    Args:
        source: A preset's name, a TOML file or a `Rig`.
        n_features: How many features its camera is to give; by default as it says.
        settings: Changes to its fields.
    """
    if not (is_path(source) or isinstance(source, Rig)):
        raise PhotelmError(
            "a rig is a preset's name, a TOML file or a Rig. If these are targets, give them as target=."
        )
    return Rig.load(source).with_settings(settings_of(settings)).with_features(n_features)


def dataset_of(
    data: Data,
    target: Targets | None = None,
    test: Data | None = None,
    task: Task | None = None,
    group: str | Any | None = None,
    ignore: Names = (),
) -> tuple[Dataset, Source | None]:
    """The data set that the user means and, if it came from files, where to read it again.

    Args:
        data: The samples.
        target: What to predict.
        test: Separate test data, in the same form.
        task: Inferred from the targets if it is not given.
        group: The column or array whose groups stay whole in a split, or the groups themselves.
        ignore: Columns to leave out.
    """
    if task not in (None, *get_args(Task)):
        raise PhotelmError(f"there is no task {task!r}. Choose from: {', '.join(get_args(Task))}.")
    if task == "reconstruction":
        from photelm.data.image_pairs import reconstruction_dataset

        if names_of(ignore):
            raise PhotelmError("a reconstruction reads no columns by name. Leave --ignore out.")
        return reconstruction_dataset(data, images_of(target), test, group), None
    if not is_path(data) or not (test is None or is_path(test)):
        return dataset_in_memory(data, target, test, task, group, names_of(ignore)), None
    reading: dict[str, Any] = {"target": names_of(target), "task": task, "group": group, "ignore": names_of(ignore)}
    paths = {"data": str(data), "test": None if test is None else str(test)}
    return load_dataset(str(data), test=paths["test"], **reading), Source.of(paths, reading)
