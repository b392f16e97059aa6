"""The light on the copies behind a fan-out, with gradients."""

import math
from typing import Any

import numpy as np

from photelm.common.devices import like
from photelm.common.types import Array
from photelm.optics.engine.convolutions import Convolutions
from photelm.simulation.copies import Lattice
from photelm.training.pytorch import torch

_CACHED_VALUES = 2**20


def pooled_power(step: Convolutions, fields: Array, lattice: Lattice, ceiling: float = math.inf) -> Any:
    """(batch, features) the power on each feature's pixels, of which each counts only up to a ceiling.

    Saturation is the one nonlinearity between the kernels and the sums that is not a square. Kernels that are
    trained without it gain less than half as much.

    Args:
        fields: (batch, 1, rows, columns) in front of them.
        ceiling: The power at which a pixel saturates, as a share of the laser's.
    """
    down, across = lattice.bands()
    squares = like(fields, np.kron(down, across))
    parts: Any = step.under(fields, lattice.corner, (down.shape[1], across.shape[1]))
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
    return torch.cat(sums).mT.flatten(1)[:, like(fields, lattice.chosen)]


def step_shape(step: Convolutions, fields: Array) -> Any:
    """(taps, taps) a matrix that shortens a kernel's steps along the patches' strong directions.

    The mean field is thousands of times stronger than the finest detail. With like steps in every direction, the
    kernels would soon see little else.

    Args:
        fields: (batch, 1, rows, columns) some training fields in front of them.
    """
    # Only the places at which each square of taps lies wholly on its own tile, if there are any.
    tile = fields.shape[2], fields.shape[3] // step.tiles
    corner = step.size - 1, step.size - 1 + fields.shape[3] - tile[1]
    patches: Any = step.patches(fields, corner, (max(1, tile[0] - step.size + 1), max(1, tile[1] - step.size + 1)))
    powers, directions = torch.linalg.eigh((patches @ patches.mT).double().sum((0, 1)))
    typical = max(4 * float(powers.median()), 1e-5 * float(powers[-1]), 1e-30)
    return (directions / (1 + powers.clamp(min=0) / typical).sqrt() @ directions.T).float()


def cost_of(step: Convolutions, lattice: Lattice) -> int:
    """Of `pooled_power` for one pattern, as so many complex multiplications in a plain matrix product."""
    return math.prod(step.taps.shape) * math.prod(band.shape[1] for band in lattice.bands()) // 6
