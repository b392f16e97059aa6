"""A reservoir with its readout: it forecasts, saves and loads. `photelm.training` makes one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from photelm.common.archive import load_archive, save_archive
from photelm.common.errors import PhotelmError
from photelm.common.samples import check_finite
from photelm.common.types import Array
from photelm.encoding.base import to_unit_range
from photelm.model.reservoirs import RESERVOIRS, Dynamics, Knobs, Reservoir
from photelm.model.series_view import View
from photelm.readout import Readout, Validation
from photelm.rig import Rig

FORMAT = 2
_AWAY_STEPS, _AWAY_WITHIN = 3, 50  # so many steps beyond the range, among the last so many, are no lone outlier


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A trained reservoir.

    Args:
        reservoir: Turns the series into states.
        knobs: Its settings.
        low: (channels,) what is shown as 0.
        high: (channels,) what is shown as 1.
        readout: Answers for the targets.
        next_step: Answers for the series one step on, unless there are separate targets.
        view: What is shown and asked. Format 1 has none: it shows the values, and clips them.
        reach: (2, outputs) the least and the greatest change that `readout` may answer.
        validation_loss: The squared error over the targets' variance, on the last fifth of the training steps.
        is_idle: Whether the reservoir failed to beat persistence there, which then is the forecast.
    """

    FILE_NAME: ClassVar[str] = "forecaster.npz"
    reservoir: Dynamics
    knobs: Knobs
    low: Array
    high: Array
    readout: Readout
    next_step: Readout | None
    view: View | None = None
    reach: Array | None = None
    validation_loss: float | None = None
    is_idle: bool = False

    @property
    def rig(self) -> Rig:
        """The optics of the reservoir."""
        assert isinstance(self.reservoir, Reservoir)
        return self.reservoir.rig.without_arrays()

    def predict(self, series: Array) -> Array:
        """(steps, outputs): row t is the forecast that is made once step t is known.

        Args:
            series: (steps, channels) inputs, which meet an empty memory.
        """
        states, _ = self._advance(self._shown(series), 0, None)
        answers = self.readout.scores(states)
        if self.view is None:
            return answers
        if self.reach is not None and self.view.kind != "level":
            answers = np.clip(answers, *self.reach)
        base, unit = self.view.base_and_unit(series)
        return np.where(self.stands_aside(series)[:, None], self.view.anchor(series), base + unit * answers)

    def stands_aside(self, series: Array) -> Array:
        """(steps,) where the view's anchor is the forecast: the reservoir is idle, or the level has left its range.

        Args:
            series: (steps, channels) inputs.
        """
        if self.is_idle or self.view is None or self.view.kind != "level":
            return np.full(len(series), self.is_idle)
        beyond = ((series < self.low) | (series > self.high)) & (self.high > self.low)
        lately = np.convolve(beyond.any(axis=1), np.ones(_AWAY_WITHIN))[: len(series)]
        return np.asarray((lately >= _AWAY_STEPS) | (beyond.any(axis=1) & self.view.persists))

    def run_free(self, series: Array, steps: int) -> Array:
        """(steps, channels) that follow the series, each forecast serving as the next input.

        Args:
            series: (known steps, channels).
            steps: How many to add.
        """
        return np.asarray(self.free_runs(series, [len(series)], steps)[0])

    def free_runs(self, series: Array, starts: Sequence[int], steps: int) -> Array:
        """(starts, steps, channels): free runs that each know only the steps before their start.

        Args:
            series: (known steps, channels).
            starts: The number of each run's first step, in rising order.
            steps: The length of each run.
        """
        if self.next_step is None:
            raise PhotelmError("a forecaster with its own targets needs its inputs, and cannot run free.")
        shown, aside = self._shown(series), self.stands_aside(series)
        runs = np.empty((len(starts), steps, series.shape[1]))
        done, known_memory = 0, None
        for run, start in zip(runs, starts, strict=True):
            states, known_memory = self._advance(shown[done:start], done, known_memory)
            done, memory, last = start, known_memory, series[start - 1 : start]
            if aside[start - 1]:
                run[:] = last
                continue
            for step in range(steps):
                # One step ahead, what the readout answers is just what the reservoir is shown next.
                answer = np.clip(self.next_step.scores(states[-1:]), self.low, self.high)
                base, unit = self.view.base_and_unit(last) if self.view else (0, 1)
                run[step] = last = base + unit * answer
                states, memory = self._advance(answer, start + step, memory)
        return runs

    def _shown(self, series: Array) -> Array:
        if series.shape[1:] != self.low.shape:
            raise PhotelmError(f"the forecaster takes a series of shape (steps, {len(self.low)}), not {series.shape}.")
        check_finite(series, "the series")
        return self.view.shown(series) if self.view else series

    def _advance(self, shown: Array, start: int, memory: Any) -> tuple[Array, Any]:
        states, memory = self.reservoir.run(to_unit_range(shown, self.low, self.high), [self.knobs], start, memory)
        return states[0], memory

    def save(self, path: str | Path) -> None:
        """Store an optical forecaster, with its realization.

        Args:
            path: The file.
        """
        reservoir = self.reservoir
        assert isinstance(reservoir, Reservoir)
        tree = {
            "format": FORMAT,
            "kind": reservoir.kind,
            "rig": self.rig.to_dict(),
            "realization": dict(reservoir.rig.arrays),
            "wiring": reservoir.wiring,
            "seed": reservoir.seed,
            "exposure": reservoir.exposure,
            "knobs": self.knobs,
            "low": self.low,
            "high": self.high,
            "readouts": [readout and asdict(readout) for readout in (self.readout, self.next_step)],
            "view": self.view and asdict(self.view),
            "reach": self.reach,
            "validation_loss": self.validation_loss,
            "is_idle": self.is_idle,
        }
        save_archive(Path(path), tree)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a stored forecaster.

        Args:
            path: Its file, or the folder that `photelm forecast` wrote.
        """
        tree = load_archive(Path(path) if Path(path).is_file() else Path(path) / cls.FILE_NAME, FORMAT)
        if "wiring" not in tree:
            raise PhotelmError(f"{path} holds no forecaster. Give the folder that `photelm forecast` wrote.")
        realization = Rig.from_dict(tree["rig"]).with_arrays(tree["realization"])
        reservoir = RESERVOIRS[tree["kind"]](realization, tree["wiring"], tree["seed"], tree["exposure"])
        readout, next_step = (
            stored and Readout(**stored | {"validation": Validation(**stored["validation"])})
            for stored in tree["readouts"]
        )
        view = View(**tree["view"]) if tree.get("view") else None
        choices = {key: tree[key] for key in ("reach", "validation_loss", "is_idle") if key in tree}
        return cls(reservoir, tree["knobs"], tree["low"], tree["high"], readout, next_step, view, **choices)
