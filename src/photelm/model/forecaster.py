"""A reservoir with its readout: it forecasts, saves and loads. `photelm.training` makes one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from photelm.common import migrations
from photelm.common.archive import has_part, load_archive, save_archive
from photelm.common.errors import PhotelmError
from photelm.common.own_files import check_savable
from photelm.common.samples import check_finite
from photelm.common.types import Array
from photelm.encoding.base import to_unit_range
from photelm.model.reservoirs import RESERVOIRS, Dynamics, Knobs, Reservoir
from photelm.model.series_view import View
from photelm.readout import Readout, Validation
from photelm.rig import Rig

FORMAT = 3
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

    def states(self, series: Array) -> Array:
        """(steps, features) what the reservoir makes of a series. They take most of the time of any forecast.

        Args:
            series: (steps, channels) inputs, which meet an empty memory.
        """
        return np.asarray(self.reservoir.run(self._inputs(series), [self.knobs])[0][0])

    def predict(self, series: Array, states: Array | None = None) -> Array:
        """(steps, outputs): row t is the forecast that is made once step t is known.

        Args:
            series: (steps, channels) inputs, which meet an empty memory.
            states: The series' `states`, if you have them already.
        """
        answers = self.readout.scores(self.states(series) if states is None else states)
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

    def run_free(self, series: Array, steps: int, states: Array | None = None) -> Array:
        """(steps, channels) that follow the series, each forecast serving as the next input.

        Args:
            series: (known steps, channels).
            steps: How many to add.
            states: As for `predict`.
        """
        return np.asarray(self.free_runs(series, [len(series)], steps, states)[0])

    def free_runs(self, series: Array, starts: Sequence[int], steps: int, states: Array | None = None) -> Array:
        """(starts, steps, channels): free runs that each know only the steps before their start.

        Args:
            series: (known steps, channels).
            starts: The number of each run's first step.
            steps: The length of each run.
            states: As for `predict`.
        """
        if self.next_step is None:
            raise PhotelmError("a forecaster with its own targets needs its inputs, and cannot run free.")
        inputs, firsts = self._inputs(series), np.array(starts)
        states = self.states(series[: firsts.max()]) if states is None else states
        runs = np.repeat(series[firsts - 1, None].astype(float), steps, axis=1)
        moving = np.flatnonzero(~self.stands_aside(series)[firsts - 1])  # the others stay at their last value
        if not len(moving):
            return runs
        firsts = firsts[moving]
        last, latest = series[firsts - 1], states[firsts - 1]
        memory = np.array([self.reservoir.memory_after(inputs[:first], states[:first]) for first in firsts])
        for step in range(steps):
            # One step ahead, what the readout answers is just what the reservoir is shown next.
            answer = np.clip(self.next_step.scores(latest), self.low, self.high)
            base, unit = self.view.base_and_unit(last) if self.view else (0, 1)
            runs[moving, step] = last = base + unit * answer
            shown = to_unit_range(answer, self.low, self.high)[None]
            new, memory = self.reservoir.run(shown, [self.knobs] * len(firsts), firsts + step, memory)
            latest = new[:, 0]
        return runs

    def _inputs(self, series: Array) -> Array:
        """(steps, channels) from 0 to 1, as the reservoir gets them."""
        if series.shape[1:] != self.low.shape:
            raise PhotelmError(f"the forecaster takes a series of shape (steps, {len(self.low)}), not {series.shape}.")
        check_finite(series, "the series")
        return to_unit_range(self.view.shown(series) if self.view else series, self.low, self.high)

    def save(self, path: str | Path) -> None:
        """Store an optical forecaster, with its realization.

        Args:
            path: The file. It replaces an earlier forecaster, and no other file.
        """
        check_savable(Path(path), "forecaster", lambda file: has_part(file, "wiring"))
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
        tree = load_archive(Path(path) / cls.FILE_NAME if Path(path).is_dir() else Path(path), FORMAT)
        if "wiring" not in tree:
            raise PhotelmError(f"{path} holds no forecaster. Give the folder that `photelm forecast` wrote.")
        tree = migrations.forecaster(tree)
        realization = Rig.from_stored(tree["rig"]).with_arrays(tree["realization"])
        reservoir = RESERVOIRS[tree["kind"]](realization, tree["wiring"], tree["seed"], tree["exposure"])
        readout, next_step = (
            stored and Readout(**stored | {"validation": Validation(**stored["validation"])})
            for stored in tree["readouts"]
        )
        view = View(**tree["view"]) if tree["view"] else None
        choices = {key: tree[key] for key in ("reach", "validation_loss", "is_idle")}
        return cls(reservoir, tree["knobs"], tree["low"], tree["high"], readout, next_step, view, **choices)
