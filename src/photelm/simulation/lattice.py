"""The sums behind a fan-out, from only those pixels of each copy that the camera reads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import like
from photelm.common.types import Array, Shape
from photelm.optics.engine.convolutions import Convolutions
from photelm.optics.engine.steps import Step
from photelm.optics.table import Table
from photelm.simulation.reading import bands_over

_CACHED_VALUES = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """The squares that the camera sums, which lie at the same places on every copy.

    Attributes:
        rows: The rows of a copy at which squares start; `columns` likewise.
        side: Of a square, in pixels.
        chosen: (features,) each feature's place in an array of (copies, rows, columns).
    """

    rows: Array
    columns: Array
    side: int
    chosen: Array

    @classmethod
    def of(cls, rig: Table, steps: Sequence[Step]) -> Self | None:
        """None unless the steps end in a fan-out, and the camera has the layout "copies"."""
        if rig.camera.layout != "copies" or not any(step.makes_copies for step in steps[-1:]):
            return None
        copy, within = np.divmod(rig.pooling.positions, np.floor_divide(rig.camera.pixels, rig.copies))
        (rows, row_of), (columns, column_of) = (np.unique(starts, return_inverse=True) for starts in within.T)
        chosen = np.ravel_multi_index((*copy.T, row_of, column_of), (*rig.copies, len(rows), len(columns)))
        return cls(rows, columns, rig.camera.binning, chosen)

    @cached_property
    def _bands(self) -> list[Array]:
        """For the rows and for the columns, (squares, lines of the rectangle): 1 where a square covers a line."""
        return [bands_over(np.arange(own[0], own[-1] + self.side), own, self.side) for own in (self.rows, self.columns)]

    @property
    def _rectangle(self) -> tuple[Shape, Shape]:
        """The corner and the extent of the part of a copy that holds all squares."""
        down, across = self._bands
        return (int(self.rows[0]), int(self.columns[0])), (down.shape[1], across.shape[1])

    def cost(self, fan_out: Step) -> int:
        """Of `saturated_sums` for one pattern, as so many complex multiplications in a plain matrix product."""
        return math.prod(cast(Convolutions, fan_out).taps.shape) * math.prod(self._rectangle[1]) // 6

    def sums(self, fan_out: Step, fields: Array, read: Callable[[Array, slice], Array]) -> Array:
        """(batch, features) the sums of what `read` makes of some fields (frames, 2, pixels), given their rows."""
        xp, (down, across) = array_namespace(fields), self._bands
        down, across = like(fields, down), like(fields, across.T.copy())
        chosen = like(fields, self.chosen)
        sums: Array = xp.empty((len(fields), len(chosen)), dtype=xp.float32, device=fields.device)
        for rows, parts in cast(Convolutions, fan_out).parts_in(fields, *self._rectangle):
            strips = down @ read(parts, rows).reshape(-1, down.shape[1], len(across))
            sums[rows] = (strips.reshape(-1, len(across)) @ across).reshape(len(parts), -1)[:, chosen]
        return sums

    def saturated_sums(self, fan_out: Step, fields: Array, ceiling: float) -> Any:
        """As `sums` in PyTorch and with gradients, where each pixel's power counts only up to a ceiling.

        Saturation is the one nonlinearity between the kernels and the sums that is not a square. Kernels that are
        trained without it gain less than half as much.
        """
        import torch

        step, squares = cast(Convolutions, fan_out), like(fields, np.kron(*self._bands))
        parts: Any = step.under(fields, *self._rectangle)
        taps: Any = step.taps.reshape(len(step.taps), -1, step.tiles, step.size, step.size)

        def slid(part: Any, kernels: Any) -> Any:
            """(batch, pixels, copies). PyTorch is quickest with the copies side by side in memory."""
            copies = torch.nn.functional.conv2d(part.contiguous(memory_format=torch.channels_last), kernels)
            return copies.permute(0, 2, 3, 1).flatten(1, 2)

        sums = []
        for some in parts.split(max(1, _CACHED_VALUES // (taps.shape[1] * squares.shape[1]))):
            if len(taps) == 1:
                real, imaginary = slid(some[:, 0], taps[0]), slid(some[:, 1], taps[0])
            else:  # (a + ib)(u + iv) = au - bv + i(bu + av)
                (a, b), both = taps, some.flatten(1, 2)
                real, imaginary = slid(both, torch.cat([a, -b], 1)), slid(both, torch.cat([b, a], 1))
            sums.append(squares @ torch.nn.functional.hardtanh(real.square() + imaginary.square(), -1, ceiling))
        return torch.cat(sums).mT.flatten(1)[:, like(fields, self.chosen)]
