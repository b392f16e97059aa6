"""Answers from a live bench. None is given until the probes after it have passed."""

import hashlib
import time
from pathlib import Path

import numpy as np
import pandas as pd

from photelm.common.archive import load_archive, save_archive
from photelm.common.errors import PhotelmError
from photelm.common.files import delete, write_columns
from photelm.common.own_files import check_replaceable, own_file
from photelm.common.types import Array, Columns, Progress
from photelm.data import Roles
from photelm.data.roles import is_path
from photelm.evaluation import Inputs
from photelm.lab import BenchFile, BenchSource
from photelm.model import Model
from photelm.studies.arguments import Data, RigSource
from photelm.studies.bench.live import LiveBench, probe_values, station_for
from photelm.studies.bench.record.plan import setup_for
from photelm.studies.predict.samples import samples_for
from photelm.studies.predict.table import files_of, prediction_columns

BLOCK = 40
"""The samples that are shown between two checks."""
_FORMAT = 1
_REPORT = (
    "Latency: {median:.3g} s a sample at the median and {95th_percentile:.3g} s at the 95th percentile, or "
    "{with_probes:.3g} s with the probes. Those used at most {worst_difference:.0%} of their allowed difference."
)


class LivePrediction:
    """Samples to be answered on a bench. It goes on from what the same model answered before an interruption.

    Args:
        model: From `run`, `adapt`, or `fit` on a recording.
        data: The samples, in any form that `predict` takes.
        roles: Which array holds them, and along which axis.
        out: Where the answers are kept meanwhile, if anywhere.
        overwrite: Whether other predictions there may be replaced.

    Attributes:
        files: The file of each sample, if it has one.
        notes: What the user should know about the answers.
        timing: After `run`, the latency in s, and the probes' worst difference as a share of its limit.
    """

    def __init__(self, model: Model, data: Data, roles: Roles, out: Path | None, overwrite: bool) -> None:
        encoding = setup_for(model)[1]
        samples, notes = samples_for(encoding, data, roles)
        if not len(samples):
            raise PhotelmError("there are no samples to predict. Give at least one.")
        encoding.check(samples)
        self.files = files_of(samples)
        self.notes, self.timing = [*notes, *encoding.remarks(samples)], dict[str, float]()
        self._model, self._rows = model, np.arange(len(samples))
        self._inputs = Inputs(encoding, samples, self._rows)
        digest = hashlib.sha256(model.readout.weights.tobytes())
        for block in self._inputs.blocks(self._rows):
            digest.update(block.tobytes())
        self._identity = digest.hexdigest()
        self._scores: list[Array] = []
        self._latencies: list[float] = []
        self._table = out if model.images is None else None  # images are written once all are known
        self._journal = out and out.with_name(f".{out.name}.unfinished")
        if self._journal and self._journal.exists():
            stored = load_archive(self._journal, _FORMAT)
            if stored["identity"] == self._identity:
                self._scores, self._latencies = list(stored["scores"]), stored["latencies"].tolist()
                self.notes.append(f"The first {len(self._scores):,} answers are from an earlier, unfinished run.")
        if self._table and not self._scores:
            check_replaceable(self._table, overwrite)

    def run(self, bench: BenchSource, rig: RigSource | None, seed: int, name: str, progress: Progress) -> Array:
        """(samples, targets) the readout's output. An error has the table of those that passed as its `answers`."""
        rows, names = self._rows, (name, str(bench) if is_path(bench) else "FILE")
        try:
            with station_for(self._model, BenchFile.load(bench), rig, seed) as station:
                progress("Checking the bench", 0, 1)
                self._answer_all(LiveBench(station, self._model, probe_values(self._inputs), names), progress)
        except (PhotelmError, KeyboardInterrupt) as cause:
            message = str(cause) or "stopped."
            if self._scores:
                self._keep()
                message += f" The first {len(self._scores):,} of {len(rows):,} answers passed the probes."
            if self._scores and self._journal:
                message += " They are kept, and the same command resumes. Another model needs another --out."
            error = PhotelmError(message)
            vars(error)["answers"] = pd.DataFrame(self.columns() if self._scores else {})
            raise error from None
        if self._journal:
            delete(self._journal)
        self.notes.append(_REPORT.format(**self.timing))
        return np.array(self._scores)

    def columns(self) -> Columns:
        """The table of the answers so far."""
        columns = prediction_columns(self._model.readout, np.array(self._scores), self.files[: len(self._scores)], {})
        return columns | {"latency": np.round(self._latencies, 6)}

    def _answer_all(self, bench: LiveBench, progress: Progress) -> None:
        rows, resumed, clock = self._rows, len(self._scores), bench.station.clock
        started, due = clock.now(), 0.0
        for start in range(resumed, len(rows), BLOCK):
            progress("Predicting", start, len(rows))
            scores, latencies = zip(*map(bench.answer, self._inputs.values(rows[start : start + BLOCK])), strict=True)
            bench.check()
            self._scores += scores
            self._latencies += latencies
            if (before := time.monotonic()) >= due:  # a long table is rewritten in at most a fifth of the time
                self._keep()
                due = before + 5 * (time.monotonic() - before)
        progress("Predicting", len(rows), len(rows))
        self.timing = {
            "median": float(np.median(self._latencies)),
            "95th_percentile": float(np.quantile(self._latencies, 0.95)),
            "with_probes": (clock.now() - started) / max(len(rows) - resumed, 1),
            "worst_difference": max(bench.differences),
        }

    def _keep(self) -> None:
        if self._journal:
            arrays = {"scores": np.array(self._scores), "latencies": np.array(self._latencies)}
            save_archive(self._journal, {"format": _FORMAT, "identity": self._identity, **arrays})
        if self._table:
            with own_file(self._table, overwrite=True):
                write_columns(self._table, self.columns())
