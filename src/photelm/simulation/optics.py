"""A rig's optics as a pure function, from patterns to the light on the sensor."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import NUMPY, Device, to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch
from photelm.common.types import Array, Shape
from photelm.optics.engine.steps import ROW_BLOCK
from photelm.optics.parts.slm import exposures
from photelm.rig import Realization, Rig
from photelm.simulation.compiler import compile_optics
from photelm.simulation.modulator import Source
from photelm.simulation.operator import Operator
from photelm.simulation.reference import Reference

_LEAST_LIGHT = 1e-6
_BUDGET_PATTERNS = 8


def forward(rig: Rig, patterns: Array, seed: int = 0) -> Array:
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
    """

    cells: Shape
    rig: Realization
    modulator: Source
    operator: Operator
    device: Device

    @classmethod
    def compile(
        cls,
        rig: Realization,
        cells: Shape,
        form: str | None = None,
        device: Device = NUMPY,
        reference: Reference | None = None,
    ) -> Self:
        """Reduce a rig's optics to the cheapest products.

        Args:
            rig: A built rig.
            cells: (rows, columns) of the patterns that it will show.
            form: "separable", "dense", "thin" or "staged"; by default the cheapest.
            device: Where the arrays will live.
            reference: Optics to compile in place of the rig's own.
        """
        reference = reference or Reference(rig, cells)
        optics = cls(cells, rig, *compile_optics(reference, form, device), device)
        vars(optics)["reference"] = reference
        return optics

    @cached_property
    def reference(self) -> Reference:
        """The same optics, uncompiled. Optics that comes from a file builds it only when it is asked for."""
        return Reference(self.rig, self.cells)

    @property
    def pixels(self) -> Shape:
        """(rows, columns) of the sensor."""
        return self.rig.camera.pixels

    def __call__(self, patterns: Array) -> Array:
        """(batch, rows, columns) the share of the laser's power on each sensor pixel.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex and of size at most 1.
        """
        return to_numpy(self.map(patterns, self.pixels, lambda power, rows: power))

    def map(self, patterns: Array, shape: tuple[int, ...], finish: Callable[[Array, slice], Array]) -> Array:
        """(batch, *shape) what `finish` makes of the light, which it gets in pieces that are still in the cache.

        Args:
            patterns: As for a call.
            shape: Of what `finish` returns for one pattern.
            finish: Takes the power (piece, rows, columns), which it may overwrite, and the piece's rows in the batch.
        """
        self.check(patterns)
        shown = self.device.put(patterns)
        xp = array_namespace(shown)
        results: Array = xp.empty((len(patterns), *shape), dtype=xp.float32, device=shown.device)

        def simulate(batch: slice) -> None:
            turns = zip(exposures(shown[batch]), exposures(patterns[batch]), strict=True)
            for pieces in zip(*(self.operator(self.modulator(own), data) for own, data in turns), strict=True):
                piece, power = pieces[0]
                if len(pieces) > 1:
                    power = sum((later for _, later in pieces[1:]), power) / len(pieces)
                rows = slice(batch.start + piece.start, batch.start + piece.stop)
                results[rows] = finish(power, rows)

        if len(patterns) <= min(16, self.operator.batch_size):  # a feedback loop's few frames are not worth threads
            simulate(slice(0, len(patterns)))
        else:
            # An even number of like batches keeps two threads busy, and whole blocks of rows need no padding.
            pairs = max(1, round(len(patterns) / (2 * self.operator.batch_size)))
            size = math.ceil(len(patterns) / (2 * pairs))
            size += -size % ROW_BLOCK if size > ROW_BLOCK else 0
            for_each_batch(simulate, len(patterns), size, self.device.is_numpy)
        return results

    def light_budget(self, patterns: Array) -> dict[str, float]:
        """The share of the laser's power that is left after each part. Next to none is an error.

        Args:
            patterns: (batch, *cells), of which the first few are shown.
        """
        few = patterns[:_BUDGET_PATTERNS]
        budget = self.reference.light_budget(np.concatenate(exposures(few)))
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
