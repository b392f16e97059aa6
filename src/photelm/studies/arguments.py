"""What the studies take, whether it comes from Python or from the command line."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.shared_help import explain
from photelm.data import Dataset
from photelm.data.loading import reading_of
from photelm.data.roles import Roles, is_path, names_of
from photelm.data.source import Source
from photelm.model import FeatureMap, Model
from photelm.rig import Rig
from photelm.rig.detectors import with_detector
from photelm.rig.rig_file import parse_setting

Study = TypeVar("Study", bound=Callable[..., Any])
Data: TypeAlias = str | Path | Dataset | Any
"""A named set, a path, a `Dataset`, a data frame, an array or a list of samples, or a pair (samples, targets)."""
RigSource: TypeAlias = str | Path | Rig
"""A preset's name, a TOML file or a `Rig`."""
Settings: TypeAlias = Mapping[str, Any] | Sequence[str]
"""Rig fields with values, such as {"camera.bit_depth": 12} or ["camera.bit_depth=12"]."""
Grid: TypeAlias = Mapping[str, Sequence[Any]] | Sequence[str]
"""Rig fields with several values each, such as {"fiber.mixing": [0, 1]} or ["fiber.mixing=0,1"]."""


def settings_of(given: Settings | None) -> dict[str, Any]:
    """Settings as a dictionary."""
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
        key, texts = parse_setting(setting)[0], _parts_of(setting.partition("=")[2])
        grid.setdefault(key, []).extend(parse_setting(f"{key}={text}")[1] for text in texts if text.strip())
    return {key: [own for n, own in enumerate(values) if own not in values[:n]] for key, values in grid.items()}


def _parts_of(text: str) -> list[str]:
    """What stands between the commas that are outside all brackets."""
    parts: list[str] = []
    for piece in text.split(","):
        if parts and parts[-1].count("[") > parts[-1].count("]"):
            parts[-1] += "," + piece
        else:
            parts.append(piece)
    return parts


def rig_of(source: RigSource, n_features: int | None = None, settings: Settings | None = None) -> Rig:
    """The rig that the user means.

    Args:
        source: A preset's name, a TOML file or a `Rig`.
        n_features: How many features its camera is to give; by default as it says.
    """
    if not (is_path(source) or isinstance(source, Rig)):
        raise PhotelmError(
            "a rig is a preset's name, a TOML file or a Rig. If these are targets, give them as target=."
        )
    return Rig.load(source).with_settings(settings_of(settings)).with_features(n_features)


def in_light(rig: Rig, photons: float | None, detector: str | None, settings: Settings | None = None) -> Rig:
    """The rig for `--photons` and `--detector`. Whatever the user has set on its camera stays."""
    kind = detector or ("camera" if photons is None else "counter")
    if kind == "click" and not (photons or rig.camera.photons or rig.camera.exposure):
        raise PhotelmError("detectors that only click have no best exposure. Give --photons, such as one for each.")
    rig = with_detector(rig, kind, photons, settings_of(settings), keeps_camera=True)
    return rig if photons is None else rig.with_settings({"camera.photons": photons})


def model_of(given: Any, device: str | None = None) -> Model:
    """The model that the user means.

    Args:
        given: A result's folder, a model's file, a `Model` or a result.
        device: Where its simulated rig is to run; by default where it is, and on the cpu if it was saved.
    """
    if is_path(given):
        return Model.load(Path(given).expanduser(), device or "cpu")
    model = getattr(given, "model", given)
    if not isinstance(model, Model):
        raise PhotelmError(f"this {type(given).__name__} holds no model. Give the result of `run` or `fit` first.")
    if device is not None and isinstance(model.front, FeatureMap) and model.front.device != Device.named(device):
        return replace(model, front=replace(model.front, device=Device.named(device), compiled=None))
    return model


def takes_roles(*only: str) -> Callable[[Study], Study]:
    """Show the options of `Roles`, or only some, in place of a study's `**roles`: in its signature and its help."""
    fields = inspect.signature(Roles).parameters
    names = only or tuple(fields)

    def with_roles(study: Any) -> Any:
        @wraps(study)
        def checked(*arguments: Any, **options: Any) -> Any:
            signature.bind(*arguments, **options)  # or a slip in an option's name would pass for a role
            return study(*arguments, **options)

        *own, _ = inspect.signature(study).parameters.values()
        added = [fields[name].replace(kind=inspect.Parameter.KEYWORD_ONLY) for name in names]
        first = sum(
            parameter.kind != parameter.KEYWORD_ONLY or parameter.default is parameter.empty for parameter in own
        )
        signature = inspect.signature(study).replace(parameters=[*own[:first], *added, *own[first:]])
        explain(checked, signature.parameters, [Roles])
        vars(checked)["__signature__"] = signature
        return checked

    return with_roles


def source_of(data: Data, roles: Roles) -> Source | None:
    """Where to read the data again, if all of it came from files."""
    options = roles.given()
    paths: dict[str, Any] = {"data": data} | {
        role: options.pop(role) for role in ("labels", "test", "test_labels") if role in options
    }
    reading = reading_of(data, roles)
    if roles.labels is None and reading.labels is not None:
        paths["labels"] = reading.labels
    if not all(map(is_path, paths.values())) or not isinstance(roles.group, str | None):
        return None
    return Source.of({role: os.fspath(path) for role, path in paths.items()}, options | {"target": reading.target})
