"""What a reservoir is shown of a series, and what it is asked for.

A modulator has a fixed range, so a series that wanders off must be shown by its changes.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from photelm.common.types import Array

Kind = Literal["level", "change", "growth"]


@dataclass(frozen=True, eq=False)
class View:
    """A forecast is a base plus the readout's answer times a unit.

    Args:
        kind: 'level' shows the values, and has no base. 'change' shows the differences of steps,
            and builds on the anchor. 'growth' takes those differences as shares of the value.
        slope: (channels, outputs) from the latest inputs to the anchor, a forecast without any optics.
        offset: (outputs,) added to the anchor.
        floor: (channels,) the least size in training of each channel that keeps its sign, and else 0.
    """

    kind: Kind
    slope: Array
    offset: Array
    floor: Array

    @property
    def persists(self) -> bool:
        """Whether the anchor is persistence for every output."""
        return bool(np.isin(self.slope, (0, 1)).all() and (self.slope.sum(axis=0) == 1).all() and not self.offset.any())

    @property
    def can_grow(self) -> bool:
        """Whether 'growth' means anything: the outputs are among the inputs, and some channel keeps its sign."""
        return self.persists and bool(self.floor.any())

    def shown(self, series: Array) -> Array:
        """(steps, channels) for the reservoir. The first step has no change.

        Args:
            series: (steps, channels) inputs.
        """
        if self.kind == "level":
            return series
        before = np.vstack([series[:1], series[:-1]])
        return np.asarray((series - before) / self._sizes(before))

    def anchor(self, series: Array) -> Array:
        """(steps, outputs) the forecast without any optics.

        Args:
            series: (steps, channels) inputs.
        """
        return np.asarray(series @ self.slope + self.offset)

    def base_and_unit(self, series: Array) -> tuple[Array, Array]:
        """Each (steps, outputs).

        Args:
            series: (steps, channels) inputs.
        """
        anchor = self.anchor(series)
        base = np.zeros_like(anchor) if self.kind == "level" else anchor
        unit = self._sizes(series) @ self.slope if self.kind == "growth" else np.ones_like(anchor)
        return base, unit

    def asked(self, series: Array, targets: Array, horizon: int) -> Array:
        """(steps - horizon, outputs) what the readout should answer at each step.

        Args:
            series: (steps, channels) inputs.
            targets: (steps, outputs) at the same steps, or more.
        """
        base, unit = self.base_and_unit(series[: len(series) - horizon])
        return np.asarray((targets[horizon : len(series)] - base) / unit)

    def _sizes(self, series: Array) -> Array:
        if self.kind != "growth":
            return np.ones_like(series)
        return np.where(self.floor > 0, np.maximum(np.abs(series), 0.01 * self.floor), 1)
