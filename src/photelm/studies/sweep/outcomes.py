"""Score many points, here or on a Dask cluster, keeping each outcome as soon as it is known."""

import hashlib
import json
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import check_format, checksum, write_csv, write_json
from photelm.common.types import Progress, no_progress
from photelm.rig import Rig
from photelm.studies.sweep.points import Outcome, Point, Problem, score_together

FORMAT = 1
_SCORES = ("test", "test_low", "test_high", "chosen_penalty", "n_train", "n_test", "n_features")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Points, each with its outcome."""

    pairs: list[tuple[Point, Outcome]]

    def rows(self) -> list[dict[str, Any]]:
        """One flat row per point."""
        return [
            {"data": point.problem.name, **point.labels, "seed": point.seed}
            | {key: value for key, value in outcome.items() if key not in ("details", "format")}
            for point, outcome in self.pairs
        ]

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [row for row in self.rows() if "error" in row]

    def where(self, **labels: Any) -> "Outcomes":
        """The points that succeeded and have these labels; `data` is the name of the data."""
        chosen = zip(self.pairs, self.rows(), strict=True)
        return Outcomes([pair for pair, row in chosen if "error" not in row and labels.items() <= row.items()])

    def values(self, key: str = "test") -> list[float]:
        return [outcome[key] for _, outcome in self.pairs if key in outcome]

    def mean_and_deviation(self) -> tuple[float, float]:
        """Of the test scores; NaN where there are too few."""
        values = self.values()
        return float(np.mean(values or np.nan)), float(np.std(values, ddof=1)) if len(values) > 1 else np.nan

    def write_csv(self, path: Path) -> None:
        rows = self.rows()
        header = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
        write_csv(path, header, ([row.get(key, "") for key in header] for row in rows))


def score_points(
    points: Sequence[Point], folder: Path | None = None, scheduler: str | None = None, progress: Progress = no_progress
) -> Outcomes:
    """The outcome of every point. Those that `folder` holds are not computed again, unless they failed.

    Args:
        points: What to score.
        folder: Where each outcome is kept. One that is damaged is computed again.
        scheduler: The address of a Dask scheduler; without one, the work is done in this process.
        progress: Is told how many points are done.
    """
    distinct = {point.key: point for point in points}
    known = {key: outcome for key in distinct if folder and (outcome := _stored(folder / f"{key}.json"))}
    jobs: dict[object, list[Point]] = defaultdict(list)
    for key, point in distinct.items():
        if key not in known:
            jobs[(point.rig.optics_key(), point.seed) if point.rig else key].append(point)
    progress("Points", len(known), len(distinct))
    here = (pair for job in jobs.values() for pair in score_together(job))
    for key, outcome in _on_cluster(list(jobs.values()), scheduler) if scheduler and jobs else here:
        known[key] = outcome
        if folder is not None:
            write_json(folder / f"{key}.json", {"format": FORMAT} | outcome)
        progress("Points", len(known), len(distinct))
    return Outcomes([(point, known[point.key]) for point in points])


def are_reported(points: Sequence[Point], summary: Mapping[str, Any], folder: Path) -> bool:
    """Whether a result of format 1, which does not name its study, reports on just these optical points.

    Args:
        points: Those of a study.
        summary: The content of the result's result.json.
        folder: Where that result keeps its points.
    """
    optical = [(point, point.rig) for point in points if point.rig]
    rows = [row for row in summary.get("points", []) if row.get("full_rig")]
    if not rows or len(rows) != len(optical):
        return False
    for (point, rig), row in zip(optical, rows, strict=True):
        if Rig.from_dict(row["full_rig"]).to_dict() != rig.to_dict() or row["seed"] != point.seed:
            return False
        # Format 1's key of the point. Only this tells the content of the data, and the readout's settings.
        files = [checksum(file) for file in rig.files() if file.is_file()]
        facts = [point.problem.fingerprint, row["full_rig"] | {"name": "", "description": ""}, files, point.seed]
        facts += [point.penalty, point.scaling, point.detailed, point.error, summary["versions"]["photelm"]]
        if not (folder / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]}.json").is_file():
            return False
    return True


def _stored(path: Path) -> Outcome | None:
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


def _on_cluster(jobs: list[list[Point]], scheduler: str) -> Iterator[tuple[str, Outcome]]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise PhotelmError(
            "a scheduler needs Dask. Install photelm with its extra: pip install '.[cluster]'."
        ) from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as cause:
        raise PhotelmError(f"there is no Dask scheduler at {scheduler} ({cause}). Check the address.") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task, unlike scattered data, a problem outlives the worker that holds it.
        problems = dict.fromkeys(point.problem for job in jobs for point in job)
        sent = {problem: client.submit(_unchanged, problem, pure=False) for problem in problems}
        futures = {}
        for job in jobs:
            bare = [{name: value for name, value in vars(point).items() if name != "problem"} for point in job]
            futures[client.submit(_score_job, [sent[point.problem] for point in job], bare, pure=False)] = job
        for future in as_completed(futures, loop=client.loop):
            try:
                yield from future.result()
            except KilledWorker:
                yield from (
                    (point.key, {"error": "every worker that tried this point died"}) for point in futures[future]
                )


def _unchanged(problem: Problem) -> Problem:
    return problem


def _score_job(problems: list[Problem], bare: list[dict[str, Any]]) -> list[tuple[str, Outcome]]:
    points = [Point(problem, None) for problem in problems]
    for point, fields in zip(points, bare, strict=True):
        vars(point).update(fields)
    return list(score_together(points))
