"""Search for the rig that suits a data set."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.data.loading import load
from photelm.data.roles import Roles
from photelm.evaluation import Inputs, pose_problems
from photelm.rig import catalog
from photelm.studies.arguments import Data, Grid, RigSource, Settings, settings_of, source_of, takes_roles
from photelm.studies.design.budget import Budget, front_of
from photelm.studies.design.journal import open_study
from photelm.studies.design.result import DesignResult, reported_times
from photelm.studies.design.schedule import Schedule
from photelm.studies.design.search import Judge, best_trial, importances, search, tolerances
from photelm.studies.design.spaces import DEFAULT_FAMILIES, families, showing_color_alike
from photelm.studies.options import LightOptions, SampleOptions, WorkOptions
from photelm.studies.results.folder import NAMED_BY_STUDY, check_folder
from photelm.studies.run.study import run

FORMAT = 1


@takes_roles()
@shares_options(LightOptions, SampleOptions, WorkOptions)
def design(
    data: Data,
    rig: RigSource | Sequence[str] | Sequence[RigSource] = (),
    *,
    minutes: float = 10,
    vary: Grid | Mapping[str, Any] = (),
    settings: Settings = (),
    n_features: int | None = None,
    photons: float | None = None,
    detector: str | None = None,
    max_detectors: int | None = None,
    max_operations: int | None = None,
    sent_photons: float | None = None,
    slm: str | Path | None = None,
    camera: str | Path | None = None,
    keep_samples: bool = False,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    overwrite: bool = False,
    device: str = "cpu",
    progress: Progress | None = None,
    **roles: Any,
) -> DesignResult:
    """Search for the rig that suits a data set. The same command resumes.

    The search sees training samples alone. Lenses and fibers from a range are rounded to catalog parts before
    they are scored. The winner is then trained and tested as by `run`.

    Args:
        data: A table, an array file, a folder or a named set. In Python whatever `run` takes.
        rig: The presets or TOML files that you can build; by default five presets. In Python also `Rig`s.
        minutes: The time for the whole design, with its final test and the trials of earlier runs.
        vary: Parts on hand as KEY=A,B, or a field's range as KEY=LOW:HIGH. In Python also a dictionary whose
            values are lists of parts, or ranges such as "1 mm:3 mm" and slice(1e-3, 3e-3).
        settings: Fields that stay fixed, as in camera.bit_depth=12. In Python also a dictionary.
        n_features: The number of camera features; by default each rig's own.
        max_detectors: The most detectors, each of which gives one feature.
        max_operations: The most digital operations for one sample, to show it and to read the answer.
        sent_photons: In place of --photons: the most photons per frame, at the laser.
        slm: The SLM that you have: a name that `photelm rig` lists, or a TOML file of its fields.
        camera: Likewise the camera.
        seed: Fixes the split, the rigs' random parts and the search.
        checkpoint: A folder that keeps the trials, so that the search can be resumed or made longer.
        overwrite: Replace another search or result in the folder.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The winner, as `rig` and as a trained `model`, with its scores and all trials.
    """
    progress, place = progress or ProgressBar(), Device.named(device)
    if not 0 < minutes < math.inf or (sent_photons is not None and not 1 <= sent_photons < math.inf):
        raise PhotelmError("a search needs a time above 0, and at least one photon per frame.")
    if photons is not None and sent_photons is not None:
        raise PhotelmError("--photons and --sent-photons are two ways to limit the light. Give one of them.")
    budget = Budget(photons, max_detectors, max_operations, detector)
    limits = [repr(budget)] if budget != Budget() else []
    schedule = Schedule(60 * minutes)
    given: list[Any] = list(rig) if isinstance(rig, list | tuple) else [rig]
    products = catalog.products(slm, camera)
    has_mirrors = any(product.fields.get("encoding") == "mirrors" for product in products)
    given = given or (["dmd"] if has_mirrors else [])
    rigs = families(given or DEFAULT_FAMILIES, vary, settings_of(settings), n_features, products)
    told = Roles(**roles)
    dataset, source = load(data, told), source_of(data, told)
    # The same command must find the same folder in every release, so this list stays as it is.
    asked = [
        data,
        given or DEFAULT_FAMILIES,
        vary or None,
        settings or None,
        n_features,
        sent_photons,
        told.target,
        told.task,
    ]
    asked += [roles.get("ignore") or None, told.test, told.group, seed, *told.use, *products, *limits]
    asked += [own for own in told.given().items() if own[0] not in ("target", "task", "ignore", "test", "group", "use")]
    name = f"design-{Path(dataset.name).stem}-{hashlib.sha256(repr(asked).encode()).hexdigest()[:8]}"
    journal = None if checkpoint is None else _journal_in(Path(checkpoint).expanduser(), name, overwrite)

    rigs = showing_color_alike(rigs, dataset.samples)
    (problem,) = pose_problems(dataset, seed, rigs=[family.rig for family in rigs.values()])
    cells = min(filter(None, (family.rig.slm.most_cells for family in rigs.values())), default=None)
    inputs = Inputs.fit(problem, seed, cells, place, progress, next(iter(rigs.values())).rig.slm.color)
    judge = Judge(problem, inputs, n_features, sent_photons, products, budget)
    schedule.growth = len(problem.rows) / judge.sizes[-1]
    described = {key: [family.rig.to_dict(), repr(family.space)] for key, family in rigs.items()}
    identity = [inputs.fingerprint(problem), described, n_features, sent_photons, seed, *limits]
    with open_study(journal, json.dumps([FORMAT, identity]), overwrite) as study:
        trials = search(study, rigs, judge, schedule, seed, progress)
    best = best_trial(trials, rigs, judge, schedule, seed, progress)
    assert best.loss is not None
    chosen, space = rigs[best.family].rig.with_settings(best.settings), rigs[best.family].space
    tried = [trial.tried for trial in trials if trial.tried] + judge.with_less(chosen, seed, progress)
    tests = sum(trial.test_seconds(schedule.growth) for trial in (best, trials[0]))
    has_time = partial(schedule.has_time_for, 2 * best.seconds, tests)
    losses = tolerances(chosen, space, judge, seed, has_time, progress)

    options: dict[str, Any] = {"keep_samples": keep_samples, "progress": progress, "device": device}
    tested = run(dataset, judge.within_limits(chosen, seed).with_settings({"name": "designed"}), seed, **options)
    first = next(iter(rigs.values())).rig
    is_unchanged = best.number == 0 and chosen == first
    is_unchanged = is_unchanged or trials[0].state == "failed"  # as when the first rig cannot keep to the budget
    default = tested if is_unchanged else run(dataset, judge.within_limits(first, seed), seed, **options)
    notes = tested.data.notes
    if untried := list(rigs)[len(trials) :]:
        notes = (*notes, f"The time was too short to try {listed(untried)}. Give more --minutes to go on.")
    elif len(trials) == 1:
        notes = (*notes, "Only the first rig was tried, as it is. Give more --minutes to search.")
    return DesignResult(
        **vars(replace(tested, source=source, data=replace(tested.data, notes=notes))),
        name=name,
        family=best.family,
        settings=best.settings,
        loss=best.loss,
        trials=trials,
        importances=importances([trial for trial in trials if trial.family == best.family], space),
        tolerances=losses,
        default_name=best.family if trials[0].state == "failed" else first.name,
        fronts={name: front_of(tried, name) for name in budget.limits},
        default=default.score,
    )


def _journal_in(folder: Path, name: str, overwrite: bool) -> Path:
    if folder == NAMED_BY_STUDY:
        folder = folder.with_name(name)
    journal = folder / "search.sqlite"
    # The journal refuses any search but its own, so a design beside it is an earlier stage of this one.
    resumes = journal.is_file() and journal.stat().st_size > 0 and bool(reported_times(folder))
    check_folder(folder, overwrite or resumes, files=("trials.csv", "scores.csv"))
    return journal
