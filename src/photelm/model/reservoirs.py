"""The optical reservoirs for time series. Inputs are (steps, channels) in [0, 1], and states are (steps, features)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from photelm.common.devices import NUMPY, Device, to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.resources import single_threaded
from photelm.common.types import Array, Arrays
from photelm.encoding.base import GRID
from photelm.rig import Realization, Rig
from photelm.simulation import Detector, Optics, Simulator, choose_exposure
from photelm.simulation.fast_loop import fast_loop

Knobs = dict[str, float]


class Dynamics(ABC):
    """Anything that turns a series into states. `SPANS` holds the range of each knob."""

    kind: ClassVar[str]
    SPANS: ClassVar[dict[str, tuple[float, float]]]
    WHOLE: ClassVar[tuple[str, ...]] = ()
    """The knobs that are whole numbers."""
    LEAST_PENALTY: ClassVar[float] = 1e-7
    """The least ridge penalty worth trying, relative to the states' mean power."""
    TUNING_STEPS: ClassVar[int] = 3000
    """How many of the first training steps serve to tune the knobs."""
    seed: int
    device: Device = NUMPY
    """Where its readouts are solved for, and where its optics is followed if many steps can go at once."""

    @abstractmethod
    def run(
        self, inputs: Array, knobs: Sequence[Knobs], start: int | Array = 0, memory: Array | None = None
    ) -> tuple[Array, Array]:
        """States (runs, steps, features), and the memory (runs, ...) with which to go on.

        Args:
            inputs: (steps, channels) in [0, 1], or (steps, runs, channels) if each run has its own.
            knobs: The settings of each run. The runs go side by side.
            start: The number of the first step, or (runs,) of them. It fixes the noise.
            memory: From the run before; by default empty.
        """

    def memory_after(self, inputs: Array, states: Array) -> Array:
        """What one run that started empty remembers at its end.

        Args:
            inputs: (steps, channels) that it was given.
            states: (steps, features) that it gave.
        """
        return np.asarray(states[-1])


@dataclass(eq=False)
class Reservoir(Dynamics):
    """An optical reservoir.

    Args:
        wiring: How inputs, and any fed-back features, reach the modulator.
        exposure: In s.
    """

    rig: Realization
    wiring: Arrays
    seed: int
    exposure: float | None = None
    device: Device = NUMPY

    @classmethod
    @abstractmethod
    def build(cls, rig: Rig, channels: int, seed: int, device: Device = NUMPY) -> Self:
        """Draw the optics and the wiring, and set the exposure.

        Args:
            rig: Its description. Arrays that it carries are kept.
            seed: Fixes what the rig leaves to chance, the wiring and the noise.
            device: Where to compute.
        """

    @cached_property
    @abstractmethod
    def optics(self) -> Optics:
        """From what is shown to the light on the detector."""

    @property
    def simulator(self) -> Simulator:
        """The optics with its detector."""
        return Simulator(self.optics, self._detector)

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self.rig, self.exposure, self.seed)

    def _expose_for(self, trial: Array) -> None:
        """Check that light arrives for some typical patterns, and set the exposure on them."""
        self.optics.light_budget(trial)
        unexposed = Simulator(self.optics, Detector(self.rig, self.rig.camera.exposure, self.seed))
        self.exposure = choose_exposure(unexposed, trial)[0].exposure

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("optics", "device")}

    def _column(self, knobs: Sequence[Knobs], name: str) -> Array:
        return np.array([[setting[name]] for setting in knobs], np.float32)


class EchoReservoir(Reservoir):
    """The fiber paper's equation 3: h <- (1 - leak) h + leak f(x W_in + h W_loop), with the camera fed back to the SLM.

    Each cell shows one input channel with a random weight, plus one feature. The optics does all the mixing.
    """

    kind = "echo"
    SPANS: ClassVar = {"leak": (0.15, 1.0), "input_gain": (0.05, 1.5), "feedback_gain": (0.3, 1.6)}

    @classmethod
    def build(cls, rig: Rig, channels: int, seed: int, device: Device = NUMPY) -> Self:
        rng, cells = np.random.default_rng(seed), GRID**2
        if channels > cells:
            raise PhotelmError(f"the series has {channels:,} channels, and the limit is {cells}.")
        wiring: Arrays = {
            "channel": rng.permutation(cells) % channels,
            "weight": rng.uniform(-1, 1, cells).astype(np.float32),
            "feature": np.resize(rng.permutation(rig.camera.n_features), cells),
        }
        built = cls(rig.built(seed), wiring, seed, device=device)
        built._expose_for(rng.uniform(0.3, 0.7, (64, GRID, GRID)))
        # The loop works about the state of a blank pattern, and a feedback gain of 1 just keeps a small change alive.
        steps = rng.normal(0, 0.05, (64, cells))
        blank, nudged = (built._seen(0.5 + nudge, np.arange(64)) for nudge in (0 * steps, steps))
        wiring["rest"] = blank.mean(axis=0)
        wiring["unit_gain"] = np.float32(0.05) / np.sqrt(np.mean((nudged - wiring["rest"]) ** 2))
        return built

    @cached_property
    def optics(self) -> Optics:
        return Optics.compile(self.rig, (GRID, GRID))

    def run(
        self, inputs: Array, knobs: Sequence[Knobs], start: int | Array = 0, memory: Array | None = None
    ) -> tuple[Array, Array]:
        leak, input_gain, feedback_gain = (self._column(knobs, name) for name in self.SPANS)
        rest, fed = self.wiring["rest"], self.wiring["feature"]
        state = np.tile(rest, (len(knobs), 1)) if memory is None else memory
        states = np.empty((len(knobs), len(inputs), len(rest)), np.float32)
        with single_threaded():  # a step's products are too small to share
            for step, row in enumerate(inputs.astype(np.float32) - 0.5):
                shown = input_gain * (row[..., self.wiring["channel"]] * self.wiring["weight"])
                shown += feedback_gain * self.wiring["unit_gain"] * (state - rest).take(fed, axis=1)
                seen = self._seen(0.5 + shown, np.full(len(knobs), start + step))
                states[:, step] = state = (1 - leak) * state + leak * seen
        return states, state

    def _seen(self, shown: Array, ids: Array) -> Array:
        return np.sqrt(self.simulator.features(np.clip(shown, 0, 1).reshape(-1, GRID, GRID), ids))


class LoopReservoir(Reservoir):
    """A passive loop with one input per round trip. Fast phase modulators and photodiodes replace SLM and camera.

    The exposure is the round-trip time, so the laser's power sets the photons per step; the gain is set to suit.
    """

    kind = "loop"
    SPANS: ClassVar = {"depth": (0.2, 9.0), "spread": (0.05, 1.0)}

    @classmethod
    def build(cls, rig: Rig, channels: int, seed: int, device: Device = NUMPY) -> Self:
        rng, per_channel = np.random.default_rng(seed), max(1, 4 // channels)
        if channels > 48:
            raise PhotelmError(
                f"the series has {channels:,} channels, and the fast loop takes 48. Use the echo reservoir."
            )
        count = channels * per_channel + 1  # the last one is never modulated, and serves as the reference beam
        wiring = {
            "layout": (rng.permutation(GRID**2) % count).reshape(GRID, GRID),
            "channel": np.arange(count - 1) % channels,
        }
        wiring["rank"] = np.arange(count - 1) // channels
        built = cls(rig.built(seed), wiring, seed, device=device)
        loop = next(element for element in rig.elements if element.has_echoes)
        built.exposure = loop.round_trip_time(built.rig.arrays_of(loop.name))
        trial = np.exp(1j * rng.normal(0, 1, (64, *built.optics.cells)))
        electrons = rig.laser.power * built.exposure * rig.camera.electrons_per_joule(rig.laser.mean_wavelength)
        top = electrons * np.quantile(built.optics(trial), 1 - rig.camera.saturation)
        if top < 1:
            raise PhotelmError("the photodiodes are dark: under one electron per step. Raise laser.power.")
        built.rig = built.rig.with_settings({"camera.full_well": max(float(top), rig.camera.max_count)})
        return built

    @cached_property
    def optics(self) -> Optics:
        return fast_loop(self.rig, self.wiring["layout"], self.device)

    def run(
        self, inputs: Array, knobs: Sequence[Knobs], start: int | Array = 0, memory: Array | None = None
    ) -> tuple[Array, Array]:
        (delays, modulators), steps = self.optics.cells, len(inputs)
        own_inputs = np.broadcast_to(inputs.reshape(steps, -1, inputs.shape[-1]), (steps, len(knobs), inputs.shape[-1]))
        before = np.array([self._empty(inputs)] * len(knobs)) if memory is None else memory
        history = np.concatenate([before, own_inputs.swapaxes(0, 1)], axis=1)
        # Modulators of one channel differ in depth, so that together they give several of its harmonics.
        depths = np.array([own["depth"] * (-own["spread"]) ** self.wiring["rank"] for own in knobs])
        fields = np.ones((*history.shape[:2], modulators), np.complex64)
        fields[..., :-1] = np.exp(1j * depths[:, None] * (history[..., self.wiring["channel"]] - 0.5))
        starts = np.broadcast_to(start, len(knobs))
        states = np.empty((len(knobs) * steps, self.rig.camera.n_features), np.float32)
        for rows in np.array_split(np.arange(len(states)), math.ceil(len(states) / 4096)):
            run, step = np.divmod(rows, steps)
            in_loop = fields[run[:, None], step[:, None] + delays - 1 - np.arange(delays)]
            states[rows] = to_numpy(self.simulator.features(in_loop, starts[run] + step))
        return states.reshape(len(knobs), steps, -1), history[:, steps:]

    def memory_after(self, inputs: Array, states: Array) -> Array:
        return np.vstack([self._empty(inputs), inputs])[len(inputs) :]

    def _empty(self, inputs: Array) -> Array:
        """(delays - 1, channels) the inputs that a loop starts with, which modulate nothing."""
        return np.full((self.optics.cells[0] - 1, inputs.shape[-1]), 0.5)


class DelayReservoir(Reservoir):
    """The next-generation reservoir (Gauthier et al., 2021): the SLM shows the last few steps at once.

    Nothing is fed back, so any rig serves. The optics makes the products of those steps. As in that method, the
    readout also gets the steps themselves.

    Attributes:
        measure: If a bench takes the simulation's place, it gives features (batch, features) for patterns.
    """

    kind = "delay"
    MOST_STEPS = 24
    SPANS: ClassVar = {"steps": (1.5, MOST_STEPS + 0.4), "input_gain": (0.3, 1.5)}
    WHOLE = ("steps",)
    TUNING_STEPS = 2000
    _DIRECT_WEIGHT = 300  # against roots of counts, so that the ridge's penalty leaves the steps themselves alone
    measure: Callable[[Array], Array] | None = None

    @classmethod
    def build(cls, rig: Rig, channels: int, seed: int, device: Device = NUMPY) -> Self:
        rng, cells = np.random.default_rng(seed), rig.slm.most_cells or (GRID, GRID)
        if channels > math.prod(cells):
            raise PhotelmError(f"the series has {channels:,} channels, and the limit is {math.prod(cells)}.")
        wiring = {"place": rng.permutation(math.prod(cells)).reshape(cells), "sign": rng.choice([-1, 1], cells)}
        trial = rng.uniform(0.2, 0.8, (64, *cells)).astype(np.float32)
        built = cls(rig.coded_for(trial).built(seed, trial), wiring, seed, device=device)
        built._expose_for(trial)
        return built

    @cached_property
    def optics(self) -> Optics:
        return Optics.compile(self.rig, self.wiring["place"].shape, device=self.device)

    @property
    def is_measured(self) -> bool:
        """Whether its readout was trained on a bench, and so holds only there."""
        return "reference" in self.wiring

    def run(
        self, inputs: Array, knobs: Sequence[Knobs], start: int | Array = 0, memory: Array | None = None
    ) -> tuple[Array, Array]:
        steps, channels, n_features = len(inputs), inputs.shape[-1], self.rig.camera.n_features
        own_inputs = np.broadcast_to(inputs.reshape(steps, -1, channels), (steps, len(knobs), channels)).swapaxes(0, 1)
        # An empty memory holds the first step, as if the series had stood still before.
        before = own_inputs[:, :1].repeat(self._held(channels) - 1, axis=1) if memory is None else memory
        history = np.concatenate([before, own_inputs], axis=1).astype(np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(history, self._held(channels), axis=1)
        windows = windows[..., ::-1].swapaxes(2, 3).reshape(len(knobs), steps, -1) - np.float32(0.5)  # newest first
        used = np.array([min(round(own["steps"]) * channels, windows.shape[2]) for own in knobs])
        windows *= np.arange(windows.shape[2]) < used[:, None, None]
        gains, starts = self._column(knobs, "input_gain"), np.broadcast_to(start, len(knobs))
        states = np.empty((len(knobs) * steps, n_features + windows.shape[2]), np.float32)
        states[:, n_features:] = self._DIRECT_WEIGHT * windows.reshape(len(states), -1)
        for rows in np.array_split(np.arange(len(states)), math.ceil(len(states) / 4096)):
            run, step = np.divmod(rows, steps)
            shown = np.take_along_axis(windows[run, step], self.wiring["place"].ravel() % used[run, None], axis=1)
            patterns = (0.5 + gains[run] * shown * self.wiring["sign"].ravel().astype(np.float32)).clip(0, 1)
            seen = self._features(patterns.reshape(-1, *self.wiring["place"].shape), starts[run] + step)
            states[rows, :n_features] = np.sqrt(seen.clip(0))
        return states.reshape(len(knobs), steps, -1), history[:, steps:]

    def memory_after(self, inputs: Array, states: Array) -> Array:
        return np.vstack([inputs[:1].repeat(self._held(inputs.shape[1]) - 1, axis=0), inputs])[len(inputs) :]

    def _held(self, channels: int) -> int:
        """The most steps that fit on the SLM."""
        return min(self.MOST_STEPS, self.wiring["place"].size // channels)

    def _features(self, patterns: Array, ids: Array) -> Array:
        if self.measure is not None:
            return self.measure(patterns)
        if self.is_measured:
            raise PhotelmError(
                "this forecaster was trained on a bench. Use it inside `with on_bench(forecaster, BENCH)`, which is in "
                "photelm.studies.forecast.on_bench."
            )
        return to_numpy(self.simulator.features(patterns, ids))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "measure"}


RESERVOIRS: dict[str, type[Reservoir]] = {own.kind: own for own in (EchoReservoir, LoopReservoir, DelayReservoir)}
DEFAULT_RIGS = {"echo": "echo", "loop": "fast-loop", "delay": "delay"}
