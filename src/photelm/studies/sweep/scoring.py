"""Score many points, here or on a Dask cluster, keeping each outcome as soon as it is known."""

import hashlib
import json
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from photelm.common.errors import PhotelmError, missing_extra
from photelm.common.files import check_format, write_json
from photelm.common.types import Progress
from photelm.evaluation import DataFacts
from photelm.studies.migrations.sweep import adopt_sweep
from photelm.studies.results.folder import NAMED_BY_STUDY, check_folder
from photelm.studies.sweep.outcomes import Details, Outcome, PointScore
from photelm.studies.sweep.points import EncodedProblem, Point, Record, score_together

FORMAT = 1
_SCORES = ("test", "test_low", "test_high", "chosen_penalty", "n_train", "n_test", "n_features")


class _Scored(TypedDict):
    """The fields of a `PointsResult`."""

    points: list[Outcome]
    data: list[DataFacts]
    name: str


def score_study(
    kind: str,
    points: Sequence[Point],
    checkpoint: str | Path | None,
    overwrite: bool,
    scheduler: str | None,
    progress: Progress,
) -> _Scored:
    """Score every point. Those that the checkpoint holds are not computed again, unless they failed or are damaged.

    Args:
        kind: The first word of the study's name, such as "sweep".
        checkpoint: The result's folder, whose points/ keeps each outcome; None to write nothing.
        scheduler: The address of a Dask scheduler; without one, the work is done in this process.
    """
    digest = hashlib.sha256(repr([(point.key, point.labels) for point in points]).encode()).hexdigest()
    name = f"{kind}-{digest[:8]}"
    folder = None if checkpoint is None else Path(checkpoint).expanduser()
    if folder == NAMED_BY_STUDY:
        folder = NAMED_BY_STUDY.with_name(name)
    if folder is not None:
        adopt_sweep(folder, points, name)
        check_folder(folder, overwrite, name, files=("points.csv",))
    records = _records(points, folder and folder / "points", scheduler, progress)
    outcomes = [_outcome(point, records[point.key]) for point in points]
    if not any(outcome.full_rig and outcome.score for outcome in outcomes):
        raise PhotelmError(f"every point failed. The first: {next(filter(None, (own.error for own in outcomes)))}")
    facts: dict[str, DataFacts] = {}
    for data in dict.fromkeys(point.data for point in points):
        found, split = data.problem.facts(), data.problem.split
        sizes = f"{len(split.train):,} training, {len(split.test):,} test"
        facts.setdefault(found.name, replace(found, split=sizes, notes=(*found.notes, *data.inputs.encoding.notes())))
    return _Scored(points=outcomes, data=list(facts.values()), name=name)


def _outcome(point: Point, record: Record) -> Outcome:
    problem, score, details = point.data.problem, None, None
    if "error" not in record:
        score = PointScore(**{field.name: record[field.name] for field in fields(PointScore) if field.name in record})
    if kept := record.get("details"):
        truth = problem.dataset.targets[problem.split.test]
        details = Details(truth, np.array(kept["predicted"]), np.array(kept["weight_sizes"]))
    rig = point.rig.to_dict() if point.rig else None
    return Outcome(problem.dataset.name, point.labels, point.seed, rig, score, record.get("error"), details)


def _records(
    points: Sequence[Point], folder: Path | None, scheduler: str | None, progress: Progress
) -> dict[str, Record]:
    distinct = {point.key: point for point in points}
    known = {key: outcome for key in distinct if folder and (outcome := _stored(folder / f"{key}.json"))}
    jobs: dict[object, list[Point]] = defaultdict(list)
    for key, point in distinct.items():
        if key not in known:
            jobs[(point.rig.optics_key(), point.seed) if point.rig else key].append(point)
    progress("Points", len(known), len(distinct))
    here = _one_by_one(list(jobs.values()))
    for key, outcome in _on_cluster(list(jobs.values()), scheduler) if scheduler and jobs else here:
        known[key] = outcome
        if folder is not None:
            write_json(folder / f"{key}.json", {"format": FORMAT} | outcome)
        progress("Points", len(known), len(distinct))
    return known


def _one_by_one(jobs: list[list[Point]]) -> Iterator[tuple[str, Record]]:
    optics = None
    for job in sorted(jobs, key=lambda job: job[0].seed):  # only rigs with one seed share elements
        optics = yield from score_together(job, optics)


def _stored(path: Path) -> Record | None:
    """None if the point is missing, failed or damaged."""
    try:
        outcome = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(outcome, dict) or not isinstance(outcome.get("format"), int):
        return None
    check_format(outcome["format"], FORMAT, path)
    has_scores = all(isinstance(outcome.get(key), int | float) for key in _SCORES)
    return outcome if has_scores and "metric" in outcome else None


def _on_cluster(jobs: list[list[Point]], scheduler: str) -> Iterator[tuple[str, Record]]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise missing_extra("a scheduler", "cluster") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as cause:
        raise PhotelmError(f"there is no Dask scheduler at {scheduler} ({cause}). Check the address.") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task, unlike scattered data, a problem outlives the worker that holds it.
        problems = dict.fromkeys(point.data for job in jobs for point in job)
        sent = {problem: client.submit(_unchanged, problem, pure=False) for problem in problems}
        futures = {}
        for job in jobs:
            bare = [{name: value for name, value in vars(point).items() if name != "data"} for point in job]
            futures[client.submit(_score_job, [sent[point.data] for point in job], bare, pure=False)] = job
        for future in as_completed(futures, loop=client.loop):
            try:
                yield from future.result()
            except KilledWorker:
                yield from (
                    (point.key, {"error": "every worker that tried this point died"}) for point in futures[future]
                )


def _unchanged(problem: EncodedProblem) -> EncodedProblem:
    return problem


def _score_job(problems: list[EncodedProblem], bare: list[dict[str, Any]]) -> list[tuple[str, Record]]:
    points = [Point(problem, None) for problem in problems]
    for point, values in zip(points, bare, strict=True):
        vars(point).update(values)
    return list(score_together(points))
