"""A rig's own steps under PyTorch, from its trainable values to the light on each feature's pixels."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, phasor
from photelm.common.types import Array, Shape
from photelm.optics import Trainable
from photelm.optics.engine.steps import Separable, Step, propagate
from photelm.optics.engine.trainable import Recipe
from photelm.rig import Realization
from photelm.simulation import Reference
from photelm.simulation.compiler import camera_modes, merged_steps, single_precision
from photelm.simulation.modulator import exact_modulators
from photelm.simulation.operator import PixelPlane, SensorPlane
from photelm.simulation.panel import LitPixels, spread
from photelm.simulation.responses import shapes_along
from photelm.training.pytorch import torch

MASK = "embedding/mask"
Values = Mapping[str, Array]


class DifferentiableOptics:
    """The optics as a function of the patterns and of its trainable values.

    Args:
        rig: A built rig. Its SLM's mask is trainable if its embedding is of the kind "trained".
        cells: (rows, columns) of the patterns.
        device: One of PyTorch's.
        faintest: The share of the field that may be dropped, to save time.

    Attributes:
        trainables: What can be trained, by names of the form "PART/ARRAY" or "PART.FIELD".
        cost: Of one pattern, in complex multiplications.
    """

    def __init__(self, rig: Realization, cells: Shape, device: Device, faintest: float = 1e-3) -> None:
        self.reference = reference = Reference(rig, cells)
        self._device, panel = device, reference.panel
        self.trainables: dict[str, Trainable] = {
            own.name: own for recipe in reference.path.recipes for own in recipe.inputs.values() if own.name != MASK
        }
        steps = list(reference.path.steps)
        self._set_detectors(rig, steps, faintest)
        recipes = {id(steps[recipe.position]): recipe for recipe in reference.path.recipes}

        self._launch: Callable[[Array, Values], Array]
        if isinstance(panel, LitPixels) and rig.embedding.kind == "trained":
            self.trainables[MASK] = panel.trainable_mask
            steps = _merged_around(steps, recipes)
            shape, first = (1, *panel.illumination.shape), steps[0]
            self._launch, self.cost = partial(self._pixel_by_pixel, panel), 200 * math.prod(shape)
            if panel.slm.adds_gray_levels and isinstance(first, Separable) and id(first) not in recipes:
                folded = math.prod(cells) * math.prod(first.shape(shape))
                if folded < self.cost + first.cost(shape):
                    self._launch, self.cost = FoldedMask(panel, first, device), folded
                    steps, shape = steps[1:], first.shape(shape)
        else:
            source = min(exact_modulators(panel), key=lambda source: math.prod(source.shape))
            steps, shape = _merged_around([*source.steps, *steps], recipes), (1, *source.shape)
            self._launch, self.cost = lambda patterns, values: source(patterns), 0
        self.cost += sum(step.cost(before) for step, before in zip(steps, shapes_along(steps, shape), strict=False))
        self._steps = [recipes.get(id(step)) or device.holding(single_precision(step)) for step in steps]

    def __call__(self, patterns: Array, values: Values) -> Array:
        """(batch, features) the share of the laser's power on each feature's pixels.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
            values: A tensor for each name in `trainables`.
        """
        patterns = self._device.put(patterns)
        steps = [self._made(step, values) if isinstance(step, Recipe) else step for step in self._steps]
        bands = self._sensor(propagate(steps, self._launch(patterns, values), patterns))
        return bands.reshape(len(bands), -1)[:, self._band_of]

    def _made(self, recipe: Recipe, values: Values) -> Step:
        given = {key: values.get(own.name, own.value) for key, own in recipe.inputs.items()}
        return self._device.holding(single_precision(recipe.make(**given)))

    def _pixel_by_pixel(self, panel: LitPixels, patterns: Array, values: Values) -> Array:
        illumination = self._device.put(panel.illumination.astype(np.float32))
        return (illumination * panel.reflection(patterns, values[MASK]))[:, None]

    def _set_detectors(self, rig: Realization, steps: list[Step], faintest: float) -> None:
        """A feature is where a band of rows crosses a band of columns. This adds the way there to `steps`."""
        bands, band_of = [], []
        for count, starts in zip(rig.camera.pixels, rig.pooling.positions.T, strict=True):
            firsts, own = np.unique(starts, return_inverse=True)
            behind = np.arange(count) - firsts[:, None]
            bands.append(((behind >= 0) & (behind < rig.camera.binning)).astype(np.float32))
            band_of.append(own)
        self._band_of = self._device.put(band_of[0] * len(bands[1]) + band_of[1])
        self._sensor: Callable[[Array], Array]
        if self.reference.lands_on_pixels:
            pixels, (down, across) = PixelPlane(rig.camera.pixels), map(self._device.put, bands)
            self._sensor = lambda fields: down @ pixels(fields) @ across.T
            return
        to_modes, nodes, weights = [], [], []
        for band, (at_nodes, rule) in zip(bands, self.reference.camera, strict=True):
            is_read = (band @ rule).any(axis=0)
            rule = (band @ rule)[:, is_read]
            from_modes, matrix = camera_modes(at_nodes[is_read], rule, faintest)
            to_modes.append(matrix)
            # A band's power is the sum over a few modes of its own, which take the place of nodes.
            seen = [camera_modes(from_modes[own > 0], own[None, own > 0], faintest)[1] for own in rule]
            nodes.append(np.concatenate(seen))
            weights.append(np.repeat(np.eye(len(seen)), [len(own) for own in seen], axis=1))
        steps.append(Separable(*to_modes))
        self._sensor = SensorPlane(nodes[0], nodes[1], weights[0], weights[1], self._device)


class FoldedMask:
    """The SLM and the step behind it as one small matrix, since the field there is linear in the cells' phasors.

    The mask's crosstalk is exact. That of the data, and wraps of the sum on a panel that is not ideal, are left out.

    Args:
        panel: The SLM's lit pixels.
        after: The first step behind the SLM.
        device: One of PyTorch's.
    """

    def __init__(self, panel: LitPixels, after: Separable, device: Device) -> None:
        self._panel, slm = panel, panel.slm
        (rows, down), (columns, across) = map(_by_cell, panel.cell_of, (after.rows, after.columns))
        self._rows, self._columns = device.put(rows.ravel()), device.put(columns.ravel())
        self._light = device.put((panel.illumination * (1 - slm.cover_glass))[rows].astype(np.float32))
        self._glass = device.put(after(panel.illumination * slm.cover_glass).astype(np.complex64))
        # PyTorch is several times quicker with real arrays, so real and imaginary parts are stacked.
        self._down = device.put(np.block([[down.real, -down.imag], [down.imag, down.real]]))
        self._across = device.put(np.concatenate([across.real, across.imag], axis=1))
        # Pixels outside the active area are one more row and column of cells, which show zero.
        self._cells = [np.unique(cell_of) for cell_of in panel.cell_of]

    def __call__(self, patterns: Array, values: Values) -> Array:
        """(batch, 1, rows, columns) the field behind the first step.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
            values: They hold the mask.
        """
        slm, shown = self._panel.slm, spread(patterns, *self._cells)
        phasors = phasor(slm.phase(slm.hologram(shown, array_namespace(shown).zeros_like(shown[0].real))))
        fields = phasors.reshape(len(patterns), -1) @ self._matrix(values[MASK])
        lit: Array = fields.reshape(len(patterns), 1, *self._glass.shape) + self._glass
        return lit

    def _matrix(self, mask: Array) -> Array:
        """(cells, modes) what each cell sends into each mode."""
        slm, xp = self._panel.slm, array_namespace(mask)
        (n_rows, n_columns), (n_down, n_across) = map(len, self._cells), self._glass.shape
        phase = slm.blurred(slm.phase(self._panel.background(mask)))
        phase = xp.take(phase, self._rows, axis=0).reshape(self._light.shape)
        parts = self._down @ xp.concat([self._light * xp.cos(phase), self._light * xp.sin(phase)], axis=1)
        parts = xp.take(parts.reshape(-1, parts.shape[-1]).T.contiguous(), self._columns, axis=0)
        parts = self._across @ parts.reshape(n_columns, -1, parts.shape[-1])
        by_real, by_imaginary = parts.reshape(n_columns, 2, n_across, n_rows, 2, n_down).unbind(1)
        (a, b), (c, d) = by_real.unbind(3), by_imaginary.unbind(3)
        matrix: Array = torch.complex(a - d, b + c).permute(2, 0, 3, 1).reshape(n_rows * n_columns, -1)
        return matrix


def _by_cell(cell_of: Array, matrix: Array) -> tuple[Array, Array]:
    """Each cell's pixels (cells, most), and the columns (cells, modes, most) of `matrix` for them, padded with 0."""
    groups = [np.flatnonzero(cell_of == cell) for cell in np.unique(cell_of)]
    members = np.zeros((len(groups), max(map(len, groups))), int)
    columns = np.zeros((len(groups), len(matrix), members.shape[1]), np.complex64)
    for cell, pixels in enumerate(groups):
        members[cell, : len(pixels)] = pixels
        columns[cell, :, : len(pixels)] = matrix[:, pixels]
    return members, columns


def _merged_around(steps: list[Step], recipes: Mapping[int, Recipe]) -> list[Step]:
    """The same map, with the fixed steps between the trainable ones multiplied together."""
    merged: list[Step] = []
    fixed: list[Step] = []
    for step in steps:
        if id(step) in recipes:
            merged += [*merged_steps(fixed), step]
            fixed = []
        else:
            fixed.append(step)
    return merged + merged_steps(fixed)
