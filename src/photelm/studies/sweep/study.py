"""Vary rig fields over a grid."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.data import Dataset
from photelm.data.loading import load
from photelm.data.roles import Roles, is_path
from photelm.evaluation import Problem, pose_problems
from photelm.evaluation.sources import ReadoutChoice
from photelm.readout import ReadoutTrainer, Scaling
from photelm.rig import Rig
from photelm.studies import arguments
from photelm.studies.arguments import Data, Grid, RigSource, Settings, takes_roles
from photelm.studies.options import LightOptions, PointOptions, ReadoutOptions, RigOptions, SampleOptions, WorkOptions
from photelm.studies.sweep.points import EncodedProblem, Point
from photelm.studies.sweep.result import SweepResult, combinations
from photelm.studies.sweep.scoring import score_study

_MOST_POINTS = 100_000


@takes_roles()
@shares_options(RigOptions, LightOptions, ReadoutOptions, SampleOptions, PointOptions, WorkOptions)
def sweep(
    data: Sequence[str] | Data,
    rig: RigSource = "free-space",
    vary: Grid = (),
    *,
    samples: int | None = None,
    n_features: int | None = None,
    settings: Settings = (),
    photons: float | None = None,
    detector: str | None = None,
    readout: ReadoutChoice = "auto",
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
    repeats: int = 1,
    scheduler: str | None = None,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    overwrite: bool = False,
    device: str = "cpu",
    progress: Progress | None = None,
    **roles: Any,
) -> SweepResult:
    """Vary rig fields over a grid, on one data set or several. The same command resumes.

    Args:
        data: Tables, array files, folders or named sets. In Python whatever `run` takes, or a list of
            names, paths and `Dataset`s.
        rig: The preset or TOML file that the grid changes. In Python also a `Rig`.
        vary: A rig field and its values; several give a grid. The keys rig, features, photons, detector,
            readout, penalty and scaling work too. In Python also a dictionary of lists.
        repeats: Build each rig from this many seeds.
        seed: Fixes the split, and is the first of the rigs' seeds.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The score of every point and of each data set's baselines.
    """
    grid, chosen = arguments.grid_of(vary), Device.named(device)
    if not grid:
        raise PhotelmError("a sweep needs a field and its values, such as --vary camera.bit_depth=4,8.")
    if "rig" in grid and settings:
        raise PhotelmError("--set changes one rig, and this sweep varies the rig. Write it as --vary KEY=VALUE.")
    several: Any = data if _are_data_sets(data, roles.get("target")) else [data]
    count = math.prod(map(len, grid.values())) * len(several) * repeats
    if not 0 < count <= _MOST_POINTS:
        raise PhotelmError(f"the sweep has {count:,} points. Give it from 1 to {_MOST_POINTS:,}.")
    labels = {key: _labels(key, values) for key, values in grid.items()}
    fixed: dict[str, Any] = {"rig": arguments.rig_of(rig, None, settings), "features": n_features}
    fixed |= {"penalty": penalty, "scaling": scaling, "readout": readout, "photons": photons, "detector": detector}
    variants = [
        _variant(fixed | values, names, arguments.settings_of(settings))
        for values, names in zip(combinations(grid), combinations(labels), strict=True)
    ]
    if all(variant.error for variant in variants):
        raise PhotelmError(variants[0].error)
    datasets = [load(source, Roles(**roles)) for source in several]
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise PhotelmError("two data sets have the same name. Rename one of the files.")
    rigs = [variant.rig for variant in variants if variant.rig]
    problems = [pose_problems(dataset, seed, rigs=rigs)[0].shrunk(samples) for dataset in datasets]
    points = _points(problems, variants, range(seed, seed + repeats), chosen)
    scored = score_study("sweep", points, checkpoint, overwrite, scheduler, progress or ProgressBar())
    return SweepResult(**scored, grid=labels)


@dataclass(frozen=True, eq=False)
class _Variant:
    """One combination of the grid's values: a rig and its readout, or the reason why there is none."""

    labels: dict[str, Any]
    rig: Rig | None = None
    penalty: float | None = None
    scaling: Scaling = "sqrt"
    readout: ReadoutChoice = "ridge"
    error: str | None = None


def _are_data_sets(data: Data, target: Any) -> bool:
    """A list of paths that comes with its targets holds the samples of one data set."""
    if not isinstance(data, list | tuple):
        return False
    has_targets = target is not None and not isinstance(target, str) and len(target) == len(data)
    if has_targets and not all(isinstance(name, str) for name in target):
        return False
    return all(isinstance(item, Dataset) or is_path(item) for item in data)


def _labels(key: str, values: Sequence[Any]) -> list[Any]:
    """The values as they will read after saving: a rig by its name, a path as text, a tuple as a list."""
    labels = json.loads(json.dumps(values, default=lambda value: value.name if isinstance(value, Rig) else str(value)))
    if len(set(map(repr, labels))) < len(labels):
        raise PhotelmError(f"two values of {key} would have the same name in the table: {labels}. Rename one.")
    return list(labels)


def _variant(values: Mapping[str, Any], labels: dict[str, Any], already_set: dict[str, Any]) -> _Variant:
    settings = dict(values)
    rig, n_features = settings.pop("rig"), settings.pop("features")
    scaling, penalty = settings.pop("scaling"), settings.pop("penalty")
    readout, photons, detector = (settings.pop(key) for key in ("readout", "photons", "detector"))
    if penalty == "auto":
        penalty = None
    labels = {"model": "optical"} | labels
    try:
        ReadoutTrainer(scaling, penalty)
        lit = arguments.in_light(arguments.rig_of(rig, n_features, settings), photons, detector, already_set | settings)
        return _Variant(labels, lit, penalty, scaling, readout)
    except PhotelmError as error:
        return _Variant(labels, error=str(error))


def _points(problems: Sequence[Problem], variants: Sequence[_Variant], seeds: range, device: Device) -> list[Point]:
    # Macropixels limit the cells that a rig can show, so the data is encoded once for each such limit.
    points, baselines = [], []
    for problem in problems:
        suited = [replace(own, rig=own.rig and own.rig.suited_to(problem.dataset.samples)) for own in variants]
        limits = dict.fromkeys((own.rig.slm.most_cells, own.rig.slm.color) for own in suited if own.rig)
        loosest = max(limits, key=lambda limit: limit[0] or (math.inf,))
        encoded = {limit: EncodedProblem.of(problem, seeds[0], *limit, device) for limit in limits}
        for variant in suited:
            limit = (variant.rig.slm.most_cells, variant.rig.slm.color) if variant.rig else loosest
            points += [Point(encoded[limit], seed=seed, **vars(variant)) for seed in seeds]
        # Whoever recovers an image from speckle does not have the inputs, on which the other baselines work.
        names = ("linear", "cos_sin") if problem.images is None else ("mean_image",)
        kinds = {own.readout for own in variants if own.rig}
        kind = kinds.pop() if len(kinds) == 1 else "auto"
        baselines += [
            Point(encoded[loosest], None, seeds[0], {"model": name}, baseline=name, readout=kind) for name in names
        ]
    return points + baselines
