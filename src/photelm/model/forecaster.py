"""A reservoir with a readout, tuned and trained on a series in time order."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from photelm.common.archive import load_archive, save_archive
from photelm.common.errors import PhotelmError, suggest
from photelm.common.resources import require_memory
from photelm.common.samples import check_finite
from photelm.common.types import Array, Progress, no_progress
from photelm.encoding.base import to_unit_range
from photelm.model.reservoirs import RESERVOIRS, Knobs, Reservoir
from photelm.readout import Readout, ReadoutTrainer, Validation
from photelm.rig import Realization, Rig

FORMAT = 1
FILE_NAME = "forecaster.npz"
_CANDIDATES, _TUNING_STEPS = 12, 3000
_HEADROOM = 0.1  # of the training range, on each side


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Series are (steps, channels). `readout` gives the targets; `next_step` gives the series one step on."""

    reservoir: Reservoir
    knobs: Knobs
    low: Array
    high: Array
    readout: Readout
    next_step: Readout | None

    @classmethod
    def fit(
        cls,
        kind: str,
        rig: Rig,
        series: Array,
        targets: Array | None,
        horizon: int,
        washout: int,
        seed: int,
        progress: Progress = no_progress,
    ) -> Self:
        """Learn `targets` (steps, outputs), or else the series itself, `horizon` steps ahead."""
        if kind not in RESERVOIRS:
            raise PhotelmError(f"there is no reservoir {kind!r}. {suggest(kind, RESERVOIRS)}")
        check_finite(series, "the series")
        if horizon < (targets is None) or washout < 0 or len(series) < washout + horizon + 30:
            raise PhotelmError(
                f"{len(series):,} training steps are too few for a washout of {washout} and a horizon of {horizon}. "
                "Give 30 more than both together, and a horizon of at least 1."
            )
        require_memory(
            4 * rig.camera.n_features * (3 * len(series) + _CANDIDATES * _TUNING_STEPS),
            "holding the states",
            "Use fewer steps.",
        )
        margin = _HEADROOM * np.ptp(series, axis=0)
        low, high = series.min(axis=0) - margin, series.max(axis=0) + margin
        reservoir, inputs = RESERVOIRS[kind].build(rig, series.shape[1], seed), to_unit_range(series, low, high)
        goal = series if targets is None else targets
        knobs = _tuned(reservoir, inputs[: washout + horizon + _TUNING_STEPS], goal, horizon, washout, progress)
        (states,), _ = reservoir.run(inputs, [knobs])
        readout = train_in_time(states, goal, horizon, washout)
        next_step = (
            None if targets is not None else readout if horizon == 1 else train_in_time(states, series, 1, washout)
        )
        return cls(reservoir, knobs, low, high, readout, next_step)

    @property
    def validation_loss(self) -> float:
        return _loss(self.readout)

    def states(self, series: Array, start: int = 0, memory: Any = None) -> tuple[Array, Any]:
        if series.shape[1:] != self.low.shape:
            raise PhotelmError(f"the forecaster takes a series of shape (steps, {len(self.low)}), not {series.shape}.")
        check_finite(series, "the series")
        states, memory = self.reservoir.run(to_unit_range(series, self.low, self.high), [self.knobs], start, memory)
        return states[0], memory

    def predict(self, series: Array) -> Array:
        """(steps, outputs): row t is the forecast that is made once step t is known."""
        return self.readout.scores(self.states(series)[0])

    def run_free(self, series: Array, steps: int) -> Array:
        """(steps, channels) that follow `series`, each forecast serving as the next input."""
        if self.next_step is None:
            raise PhotelmError("a forecaster with its own targets needs its inputs, and cannot run free.")
        (states, memory), future = self.states(series), np.empty((steps, series.shape[1]))
        for step in range(steps):
            future[step] = np.clip(self.next_step.scores(states[-1:])[0], self.low, self.high)
            states, memory = self.states(future[step : step + 1], len(series) + step, memory)
        return future

    def save(self, path: str | Path) -> None:
        own = self.reservoir
        tree: dict[str, Any] = {
            "kind": own.kind,
            "rig": own.realization.rig.to_dict(),
            "realization": own.realization.arrays,
            "wiring": own.wiring,
        }
        tree |= {"seed": own.seed, "exposure": own.exposure, "knobs": self.knobs, "low": self.low, "high": self.high}
        readouts = [readout and asdict(readout) for readout in (self.readout, self.next_step)]
        save_archive(Path(path), {"format": FORMAT, **tree, "readouts": readouts})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From its file, or from the folder that `photelm forecast` wrote."""
        tree = load_archive(Path(path) if Path(path).is_file() else Path(path) / FILE_NAME, FORMAT)
        realization = Realization(Rig.from_dict(tree["rig"]), tree["realization"])
        reservoir = RESERVOIRS[tree["kind"]](realization, tree["wiring"], tree["seed"], tree["exposure"])
        readouts = [
            own and Readout(**own | {"validation": Validation(**own["validation"])}) for own in tree["readouts"]
        ]
        return cls(reservoir, tree["knobs"], tree["low"], tree["high"], *readouts)


def train_in_time(states: Array, targets: Array, horizon: int, washout: int) -> Readout:
    """From the state at each step to the targets `horizon` steps later. The last fifth chooses the penalty."""
    rows = np.arange(washout, len(states) - horizon)
    trainer = ReadoutTrainer()
    trainer.add(states[rows], targets[rows + horizon], np.where(rows >= rows[-max(1, len(rows) // 5)], 0, -1))
    return trainer.finish()


def _loss(readout: Readout) -> float:
    assert readout.validation is not None
    return float(readout.validation.losses.min())


def _tuned(
    reservoir: Reservoir, inputs: Array, targets: Array, horizon: int, washout: int, progress: Progress
) -> Knobs:
    """Candidates spread over each knob's range, then twice more around the best so far."""
    from scipy.stats import qmc

    lows, highs = np.log(list(reservoir.SPANS.values())).T
    sampler = qmc.Halton(len(lows), rng=reservoir.seed)
    best, least = (lows + highs) / 2, np.inf
    for done, width in enumerate((1, 0.5, 0.25)):
        progress(f"Tuning the {reservoir.kind} reservoir", done, 3)
        points = np.clip(best + width * (highs - lows) * (sampler.random(_CANDIDATES) - 0.5), lows, highs)
        states, _ = reservoir.run(inputs, [dict(zip(reservoir.SPANS, np.exp(point), strict=True)) for point in points])
        for point, own in zip(points, states, strict=True):
            if (loss := _loss(train_in_time(own, targets, horizon, washout))) < least:
                best, least = point, loss
    progress(f"Tuning the {reservoir.kind} reservoir", 3, 3)
    return dict(zip(reservoir.SPANS, np.exp(best).tolist(), strict=True))
