"""Which values of a rig can be trained, and the rig with other values in their place."""

import math
from collections.abc import Mapping

import numpy as np

from photelm.common.types import Array, Shape
from photelm.optics import Embedding, Trainable
from photelm.optics.parts.mirrors import threshold_table
from photelm.rig import Realization, Rig
from photelm.simulation import Reference
from photelm.simulation.panel import MASK, LitPixels


def offered(rig: Realization, reference: Reference) -> dict[str, Trainable]:
    """By name, all that the elements mark as trainable, and the SLM's mask if it is marked as trained."""
    return {name: own for name, own in reference.trainables.items() if name != MASK or rig.embedding.kind == "trained"}


def with_trainable_mask(rig: Realization, cells: Shape, may_shift: bool = False) -> Realization:
    """The rig with its embedding marked as trained. One that has none gets a flat one, if nothing else can learn.

    Args:
        may_shift: Whether that flat mask may start at half its depth, which changes the light a little. It then has
            room on both sides, and the phase need never wrap.
    """
    if not rig.slm.shows_phase or rig.slm.encoding == "field":
        return rig
    if rig.embedding.kind != "none":
        return rig.model_copy(update={"embedding": rig.embedding.model_copy(update={"kind": "trained"})})
    if offered(rig, Reference(rig, cells)):
        return rig
    spare = 1.98 * math.pi - rig.slm.phase_depth
    wraps_cleanly = rig.slm.phase_scale == 1 and not rig.slm.crosstalk
    depth = spare if (may_shift or not wraps_cleanly) and spare > 0.9 * math.pi else 2 * math.pi
    embedding = Embedding(kind="noise", depth=depth, block=rig.slm.macropixel or 1)
    flat = np.full_like(embedding.realize(rig.slm.pixels, np.random.default_rng(0)), 0.5 * may_shift)
    return with_trainable_mask(rig.model_copy(update={"embedding": embedding}).with_arrays({MASK: flat}), cells)


def with_settled_code(rig: Rig, examples: Array | None) -> Rig:
    """The rig with its mirrors' code chosen, so that no later study chooses another. Without examples it is even."""
    slm = rig.slm
    if examples is not None:
        return rig.coded_for(examples)
    if not slm.has_mirrors or slm.thresholds or slm.code in ("dither", "lee"):
        return rig
    code = "thermometer" if slm.code == "auto" else slm.code
    thresholds = tuple(threshold_table(slm.code, slm.subcells, ()).ravel().tolist())
    return rig.model_copy(update={"slm": slm.model_copy(update={"code": code, "thresholds": thresholds})})


def with_values(rig: Realization, cells: Shape, values: Mapping[str, Array]) -> Realization:
    """The rig with trained values, by the names in `offered`, in place of its own."""
    arrays = {name: value for name, value in values.items() if name in rig.arrays}
    if MASK in arrays:
        panel, mask = LitPixels(rig, cells), np.zeros_like(rig.arrays[MASK])
        mask[panel.lit_blocks] = arrays[MASK] if math.isfinite(panel.trainable_mask.high) else arrays[MASK] % 1
        arrays[MASK] = mask
    fields = {name: value.tolist() for name, value in values.items() if name not in arrays}
    return rig.without_arrays().with_settings(fields).with_arrays({**rig.arrays, **arrays})
