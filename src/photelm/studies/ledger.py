"""Score many points, here or on a Dask cluster, keeping each outcome as soon as it is known."""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import check_format, write_csv, write_json
from photelm.common.types import Progress, no_progress
from photelm.studies.points import Outcome, Point, Problem, score_together

FORMAT = 1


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

    `scheduler` is the address of a Dask scheduler; without one, the work is done in this process.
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


def _stored(path: Path) -> Outcome | None:
    if not path.is_file():
        return None
    outcome: Outcome = json.loads(path.read_text(encoding="utf-8"))
    check_format(outcome.get("format"), FORMAT, path)
    return None if "error" in outcome else outcome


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
