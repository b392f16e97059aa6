"""A rig's optics as a pure function, from patterns to the light on the sensor."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import NUMPY, Device, has_gradient, to_numpy, with_slope_of
from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch
from photelm.common.types import Array, Shape
from photelm.optics.engine.products import ROW_BLOCK
from photelm.optics.engine.steps import Step, Values, propagate
from photelm.optics.table import Table
from photelm.simulation.channels import gathered, in_turn, mean_of_colors
from photelm.simulation.checks import check_compiled, check_steps
from photelm.simulation.compiler import FRAMES, Goal, compile_optics
from photelm.simulation.emitters import Emitters
from photelm.simulation.lattice import Lattice
from photelm.simulation.modulator import Source
from photelm.simulation.moments import MOMENTS, Moments
from photelm.simulation.operator import Operator
from photelm.simulation.panel import NO_VALUES
from photelm.simulation.reference import Reference
from photelm.simulation.sensors import Features

_LEAST_LIGHT = 1e-6
_BUDGET_PATTERNS = 8
_ALL = slice(None)


def forward(rig: Table, patterns: Array, seed: int = 0) -> Array:
    """(batch, rows, columns) the share of the laser's power on each sensor pixel, without any noise.

    This compiles the optics at every call. For many calls, keep `Optics.compile(...)` and call that.

    Args:
        rig: The description, with any arrays that it carries.
        patterns: (batch, rows, columns) of cells, from 0 to 1 or complex.
        seed: Draws what the rig leaves to chance.
    """
    cells = patterns.shape[1], patterns.shape[2]
    return Optics.compile(rig.built(seed), cells)(patterns)


@dataclass(frozen=True, eq=False, repr=False)
class Optics:
    """Compiled optics. It knows nothing of exposure or noise, and calling it changes nothing.

    Attributes:
        cells: (rows, columns) of a pattern.
        rig: The built rig that it was compiled from.
        modulator: Turns patterns into amplitudes.
        operator: Turns those into power on the sensor.
        device: Where the arrays live.
        others: The same for each further wave of the laser. Their light adds to that of the first.
    """

    cells: Shape
    rig: Table
    modulator: Source
    operator: Operator
    device: Device
    others: tuple["Optics", ...] = ()

    @classmethod
    def compile(
        cls,
        rig: Table,
        cells: Shape,
        form: str | None = None,
        device: Device = NUMPY,
        reference: Reference | None = None,
        goal: Goal = FRAMES,
    ) -> Self:
        """Reduce a rig's optics to the cheapest products.

        Args:
            rig: A built rig.
            cells: (rows, columns) of the patterns that it will show.
            form: "separable", "dense", "thin" or "staged"; by default the cheapest.
            device: Where the arrays will live.
            reference: Optics to compile in place of the rig's own.
            goal: For training: what is read, and what stays open.

        Raises:
            PhotelmError: If an element of the user's own is not what it declares.
        """
        reference = reference or Reference(rig, cells)
        if not goal.is_rough:
            check_steps(reference, device)
        others = (cls(cells, rig, *compile_optics(rig, own, form, device, goal), device) for own in reference.others)
        optics = cls(cells, rig, *compile_optics(rig, reference, form, device, goal), device, tuple(others))
        if rig.laser.incoherent:
            optics = cast(
                Self, IncoherentOptics.of([optics, *optics.others], goal, [own.share for own in reference.waves])
            )
        vars(optics)["reference"] = reference
        if goal == FRAMES:
            check_compiled(reference, optics, lambda frames: frames)
        elif goal == Goal(features=True) and not rig.camera.is_askew:  # there the squares are only about right
            check_compiled(reference, lambda patterns: to_numpy(optics.light(device.put(patterns))), rig.pooling)
        return optics

    @cached_property
    def reference(self) -> Reference:
        """The same optics, uncompiled. Optics that comes from a file builds it only when it is asked for."""
        return Reference(self.rig, self.cells)

    @property
    def pixels(self) -> Shape:
        """(rows, columns) of the sensor."""
        return self.rig.camera.pixels

    def __call__(self, patterns: Array, moments: Moments | None = None) -> Array:
        """(batch, rows, columns) the share of the laser's power on each sensor pixel.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex and of size at most 1.
            moments: Of each pattern, if the bench is unsteady.
        """
        return to_numpy(self.map(patterns, self.pixels, lambda power, rows: power, moments))

    def map(
        self,
        patterns: Array,
        shape: tuple[int, ...],
        finish: Callable[[Array, slice], Array],
        moments: Moments | None = None,
    ) -> Array:
        """(batch, *shape) what `finish` makes of the light, which it gets in pieces that are still in the cache.

        Args:
            patterns: As for a call.
            shape: Of what `finish` returns for one pattern.
            finish: Takes the power (piece, rows, columns), which it may overwrite, and the piece's rows in the batch.
            moments: As for a call.
        """
        self.check(patterns[:1])
        shown = self.device.put(patterns)
        xp = array_namespace(shown)
        results: Array = xp.empty((len(patterns), *shape), dtype=xp.float32, device=shown.device)

        def simulate(batch: slice) -> None:
            self.check(patterns[batch])
            some = shown[batch], moments and moments[batch]
            others: Any = sum(xp.concat([power for _, power in other._sensed(*some)]) for other in self.others)
            for piece, power in self._sensed(*some):
                rows = slice(batch.start + piece.start, batch.start + piece.stop)
                if self.others:
                    power += others[piece]
                results[rows] = finish(power, rows)

        batch_size = max(1, self.operator.batch_size // math.prod(patterns.shape[3:]))  # a color is a pattern too
        if len(patterns) <= min(16, batch_size):  # a feedback loop's few frames are not worth threads
            simulate(slice(0, len(patterns)))
        else:
            # An even number of like batches keeps two threads busy, and whole blocks of rows need no padding.
            pairs = max(1, round(len(patterns) / (2 * batch_size)))
            size = math.ceil(len(patterns) / (2 * pairs))
            size += -size % ROW_BLOCK if size > ROW_BLOCK else 0
            for_each_batch(simulate, len(patterns), size, self.device.is_numpy)
        return results

    def _sensed(self, patterns: Array, moments: Moments | None) -> Iterator[tuple[slice, Array]]:
        shown = in_turn(patterns)
        frames = np.arange(len(patterns)).repeat(len(shown) // len(patterns))  # the colors of one share its moment
        values = {MOMENTS: moments[frames]} if moments else NO_VALUES
        return self.operator.sensed(gathered(self.fields(shown, values), len(patterns)))

    def fields(self, patterns: Array, values: Values = NO_VALUES, steps: slice = _ALL) -> Array:
        """(batch, channels, rows, columns) the first wave behind the compiled steps, on the device.

        Args:
            patterns: (batch, *cells) on the device.
            values: Of all that the goal left open, by name.
            steps: Only these steps are taken.
        """
        taken = [step.given(values) for step in self.operator.steps[steps]]
        return propagate(taken, self.modulator(patterns, values), patterns)

    def light(self, patterns: Array, values: Values = NO_VALUES, ceiling: float = math.inf) -> Array:
        """As a call, or (batch, features) if that was the goal, but in one piece, on the device and with gradients.

        Args:
            patterns: As for a call, but on the device.
            values: As for `fields`.
            ceiling: Behind a fan-out, the share of the laser's power at which a pixel saturates.
        """
        shown = in_turn(patterns)
        if self.lattice is None:
            own = self.operator.sensor(gathered(self.fields(shown, values), len(patterns)))
            return sum((other.light(patterns, values) for other in self.others), own)
        fan_out, colors = self.operator.steps[-1].given(values), len(shown) // len(patterns)
        arriving = self.fields(shown, values, slice(-1))
        sums = self.lattice.saturated_sums(fan_out, arriving, ceiling if colors == 1 else math.inf)
        mean: Array = sums.reshape(len(patterns), colors, -1).mean(1)
        return mean

    @cached_property
    def lattice(self) -> Lattice | None:
        """The squares on a fan-out's copies, if `light` sums only those."""
        gives_features = isinstance(self.operator.sensor, Features) and not self.device.is_numpy
        return Lattice.of(self.rig, self.operator.steps) if gives_features else None

    def light_budget(self, patterns: Array) -> dict[str, float]:
        """The share of the laser's power that is left after each part. Next to none is an error.

        Args:
            patterns: (batch, *cells), of which the first few are shown.
        """
        few = patterns[:_BUDGET_PATTERNS]
        budget = self.reference.light_budget(few)
        budget["camera"] = float(self(few).sum(dtype=float) / len(few))
        for part, share in budget.items():
            if share < _LEAST_LIGHT:
                raise PhotelmError(
                    f"the camera is dark: {part} {'catches' if part == 'camera' else 'passes'} only {share:.1e} "
                    "of the laser's power. Check its size, position and angle against the beam."
                )
        return budget

    def check(self, patterns: Array) -> None:
        """Refuse patterns of another shape or range.

        Args:
            patterns: As for a call.
        """
        sizes = np.abs(patterns) if np.iscomplexobj(patterns) else patterns
        if patterns.shape[1:] not in (self.cells, (*self.cells, 3)) or not (
            sizes.min() >= 0 and sizes.max() <= 1 + 1e-6
        ):
            raise PhotelmError(
                f"patterns must have the shape (batch, {self.cells[0]}, {self.cells[1]}), and values in [0, 1] or "
                "complex ones of size at most 1."
            )


@dataclass(frozen=True, eq=False, repr=False)
class IncoherentOptics(Optics):
    """Optics whose light is linear in the tiles' intensities. The responses of all waves add up to one real matrix.

    Attributes:
        waves: The usual compiled optics of each, which takes the modes of `Emitters`.
        is_rough: Whether each call draws its responses from one wave and one mixture of the modes, for training.
    """

    waves: tuple[Optics, ...] = ()
    shares: tuple[float, ...] = ()
    is_rough: bool = False
    _known: dict[bytes, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, waves: list[Optics], goal: Goal, shares: list[float]) -> Self:
        """From the optics of each wave, and its share of the light."""
        first = waves[0]
        batch_size = 256 * first.device.batch_factor
        # A step of training sends one field for each tile through the optics, however many patterns it has.
        tiles = first.modulator(first.device.put(np.zeros((1, *first.cells), np.float32))).shape[1]
        operator = replace(first.operator, batch_size=batch_size, cost=first.operator.cost * tiles / 256)
        return cls(
            first.cells,
            first.rig,
            first.modulator,
            operator,
            first.device,
            (),
            tuple(waves),
            tuple(shares),
            goal.is_rough,
        )

    def map(
        self,
        patterns: Array,
        shape: tuple[int, ...],
        finish: Callable[[Array, slice], Array],
        moments: Moments | None = None,
    ) -> Array:
        self._responses(NO_VALUES)  # once, before the threads ask for them
        return super().map(patterns, shape, finish, moments)

    def _sensed(self, patterns: Array, moments: Moments | None) -> Iterator[tuple[slice, Array]]:
        yield slice(0, len(patterns)), self.light(patterns)

    def light(self, patterns: Array, values: Values = NO_VALUES, ceiling: float = math.inf) -> Array:
        shining = mean_of_colors(self.modulator(in_turn(patterns)), len(patterns))
        if self.is_rough:
            responses = self._drawn_responses(patterns, values)
        else:
            responses = self._responses(values)
            if any(map(has_gradient, values.values())):  # the gradient of all modes would not fit into memory
                responses = with_slope_of(self._drawn_responses(patterns, values), responses)
        power: Array = shining @ responses
        return power if isinstance(self.operator.sensor, Features) else power.reshape(-1, *self.pixels)

    def _responses(self, values: Values) -> Array:
        """(tiles, outputs) for intensities in units of the first wave's. Those of the last values are kept."""
        fixed = {name: self.device.put(to_numpy(value)) for name, value in values.items()}
        key = b"".join(to_numpy(value).tobytes() for value in fixed.values())
        if key not in self._known:
            total = sum(
                share / self.shares[0] * emitters.responses(steps, sensor, self.device)
                for share, (emitters, steps, sensor) in zip(self.shares, self._parts(fixed), strict=True)
            )
            self._known.clear()
            self._known[key] = cast(Array, total)
        return self._known[key]

    def _drawn_responses(self, patterns: Array, values: Values) -> Array:
        """The patterns fix the draw, so that a call stays a pure function."""
        rng = np.random.default_rng(zlib.crc32(to_numpy(patterns[:4]).tobytes()))
        wave = self.waves[rng.choice(len(self.waves), p=np.divide(self.shares, sum(self.shares)))]
        emitters, steps, sensor = next(replace(self, waves=(wave,))._parts(values))
        return emitters.drawn_responses(steps, sensor, rng, self.device) / self.shares[0]

    def _parts(self, values: Values) -> Iterator[tuple[Emitters, list[Step], Callable[[Array], Array]]]:
        for wave in self.waves:
            yield (
                cast(Emitters, wave.modulator),
                [step.given(values) for step in wave.operator.steps],
                wave.operator.sensor,
            )
