"""Better steps than the plain gradient's. What all patterns share would otherwise rule every one of them."""

from typing import Any, cast

from photelm.common.pytorch import torch
from photelm.common.types import Array
from photelm.optics.engine.convolutions import Convolutions
from photelm.optics.engine.steps import Values
from photelm.simulation import Optics
from photelm.simulation.channels import in_turn
from photelm.simulation.folded_mask import DAMPING

_DAMPED = 32  # directions
_POWER = 1.25  # at 2, they would be whitened; chosen on validation samples


def mask_damping(optics: Optics, patterns: Array) -> dict[str, Any]:
    """For a folded mask, a further value that damps its gradient along the patterns' strongest directions.

    With the true gradient, a dark background would keep the mask a linear filter for many epochs.
    """
    if not optics.modulator.is_open:
        return {}
    amplitudes: Any = optics.modulator(in_turn(patterns))
    _, strengths, directions = torch.linalg.svd(amplitudes.flatten(1), full_matrices=False)
    count = min(_DAMPED, len(strengths) // 4)
    kept = (strengths[count].clamp(min=1e-2 * strengths[0]) / strengths[:count]).clamp(max=1) ** _POWER
    return {DAMPING: (directions[:count].mH * (1 - kept), directions[:count])}


def kernel_shapes(optics: Optics, patterns: Array, values: Values) -> dict[str, Any]:
    """For a fan-out's kernels, by their name, a matrix (taps, taps) that shortens steps along strong directions.

    The mean field is thousands of times stronger than the finest detail. With like steps in every direction, the
    kernels would soon see little else.
    """
    if optics.lattice is None:
        return {}
    with torch.no_grad():
        fields = optics.fields(in_turn(patterns), values, slice(-1))
    recipe = optics.reference.path.recipes[-1]
    step = cast(Convolutions, recipe.made)
    # Only the places at which each square of taps lies wholly on its own tile, if there are any.
    tile = fields.shape[2], fields.shape[3] // step.tiles
    corner = step.size - 1, step.size - 1 + fields.shape[3] - tile[1]
    patches: Any = step.patches(fields, corner, (max(1, tile[0] - step.size + 1), max(1, tile[1] - step.size + 1)))
    powers, directions = torch.linalg.eigh((patches @ patches.mT).double().sum((0, 1)))
    typical = max(4 * float(powers.median()), 1e-5 * float(powers[-1]), 1e-30)
    shape = (directions / (1 + powers.clamp(min=0) / typical).sqrt() @ directions.T).float()
    return {own.name: shape for own in recipe.inputs.values()}
