"""A rig's own steps under PyTorch, from its trainable values to the light on each feature's pixels."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg import block_diag

from photelm.common.devices import Device, has_gradient, phasor
from photelm.common.types import Array, Shape
from photelm.optics import Trainable
from photelm.optics.engine.convolutions import Convolutions
from photelm.optics.engine.steps import Screen, Separable, Step, propagate
from photelm.optics.engine.trainable import Recipe
from photelm.optics.parts.slm import exposures
from photelm.rig import Realization
from photelm.simulation import Reference
from photelm.simulation.compiler import camera_modes, merged_steps, single_precision
from photelm.simulation.copies import Lattice, reads_copies
from photelm.simulation.modulator import exact_modulators
from photelm.simulation.operator import PixelPlane, SensorPlane
from photelm.simulation.panel import LitPixels, spread
from photelm.simulation.responses import shapes_along
from photelm.training.copies import cost_of, pooled_power, step_shape
from photelm.training.pytorch import torch

MASK = "embedding/mask"
_DAMPED = 32  # directions
_POWER = 1.25  # at 2, they would be whitened; chosen on validation samples
Values = Mapping[str, Array]


class DifferentiableOptics:
    """The optics as a function of the patterns and of its trainable values.

    Args:
        rig: A built rig. Its SLM's mask is trainable if its embedding is of the kind "trained".
        cells: (rows, columns) of the patterns.
        faintest: The share of the field that may be dropped, to save time.

    Attributes:
        trainables: What can be trained, by names of the form "PART/ARRAY" or "PART.FIELD".
        launch: Takes the patterns and the values, and gives the field in front of the remaining steps.
        cost: Of one pattern, in complex multiplications.
        saturates: Whether each pixel is followed, so that it can saturate. That is so behind a fan-out.
    """

    def __init__(self, rig: Realization, cells: Shape, device: Device, faintest: float = 1e-3) -> None:
        self.reference = reference = Reference(rig, cells)
        self._device, panel = device, reference.panel
        self.trainables: dict[str, Trainable] = {
            own.name: own for recipe in reference.path.recipes for own in recipe.inputs.values() if own.name != MASK
        }
        steps = list(reference.path.steps)
        self._lattice = Lattice.of(rig) if reads_copies(rig.camera, steps) else None
        self._set_detectors(rig, steps, faintest)
        recipes = {id(steps[recipe.position]): recipe for recipe in reference.path.recipes}

        self.launch: Callable[[Array, Values], Array]
        if isinstance(panel, LitPixels) and rig.embedding.kind == "trained":
            self.trainables[MASK] = panel.trainable_mask
            steps = _merged_around(steps, recipes)
            # A fixed screen on the SLM's own pixels, such as its aberration, can be folded in too.
            screens = [own for own in steps[:1] if isinstance(own, Screen) and id(own) not in recipes]
            shape, first = (1, panel.axes[0].count, panel.axes[1].count), steps[len(screens)]
            self.launch, self.cost = partial(self._pixel_by_pixel, panel), 200 * math.prod(shape)
            is_additive = panel.slm.adds_gray_levels and not panel.slm.bends
            if is_additive and isinstance(first, Separable) and id(first) not in recipes:
                folded = math.prod(cells) * math.prod(first.shape(shape))
                if folded < self.cost + first.cost(shape):
                    self.launch, self.cost = FoldedMask(panel, first, device, *screens), folded
                    steps, shape = steps[1 + len(screens) :], first.shape(shape)
        else:
            source = min(exact_modulators(panel), key=lambda source: math.prod(source.shape))
            steps, shape = _merged_around([*source.steps, *steps], recipes), (1, *source.shape)
            self.launch, self.cost = lambda patterns, values: source(patterns), 0
        self.cost += sum(step.cost(before) for step, before in zip(steps, shapes_along(steps, shape), strict=False))
        if self._lattice is not None and isinstance(last := steps[-1], Convolutions):
            self.cost += cost_of(last, self._lattice) - last.cost(shapes_along(steps, shape)[-2])
        self.saturates = self._lattice is not None
        self._steps = [recipes.get(id(step)) or device.holding(single_precision(step)) for step in steps]

    def __call__(self, patterns: Array, values: Values, ceiling: float = math.inf) -> Array:
        """(batch, features) the share of the laser's power on each feature's pixels.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
            values: A tensor for each name in `trainables`.
            ceiling: The share at which a pixel saturates. It counts only where `saturates`, and for one exposure.
        """
        if patterns.ndim == 4:
            mean: Array = torch.stack([self(own, values) for own in exposures(patterns)]).mean(0)
            return mean
        patterns = self._device.put(patterns)
        steps = [self._made(step, values) if isinstance(step, Recipe) else step for step in self._steps]
        if self._lattice is not None:
            *before, last = steps
            assert isinstance(last, Convolutions)
            fields = propagate(before, self.launch(patterns, values), patterns)
            pooled: Array = pooled_power(last, fields, self._lattice, ceiling)
            return pooled
        return self._read(propagate(steps, self.launch(patterns, values), patterns))

    def step_shapes(self, patterns: Array) -> dict[str, Array]:
        """For trainable kernels, by their name, the matrix that shapes their steps.

        Args:
            patterns: (batch, *cells) some training patterns.
        """
        if self._lattice is None or not isinstance(recipe := self._steps[-1], Recipe):
            return {}
        *before, last = [self._made(step, {}) if isinstance(step, Recipe) else step for step in self._steps]
        assert isinstance(last, Convolutions)
        shown = self._device.put(np.concatenate(exposures(patterns)))
        start = {name: self._device.put(np.array(own.value, np.float32)) for name, own in self.trainables.items()}
        fields = propagate(before, self.launch(shown, start), shown)
        return {own.name: step_shape(last, fields) for own in recipe.inputs.values()}

    def superposed(self, basis: Array, coefficients: Array, values: Values) -> Array:
        """(batch, features) as from a call, for sums of a few fields. Only those few are propagated.

        Args:
            basis: (fields, *cells) complex patterns, for a rig that has no SLM and so is linear in them.
            coefficients: (batch, fields) how much of each is in a pattern.
            values: A tensor for each name in `trainables`.
        """
        basis = self._device.put(basis)
        steps = [self._made(step, values) if isinstance(step, Recipe) else step for step in self._steps]
        fields = propagate(steps, self.launch(basis, values), basis)
        sums = self._device.put(coefficients) @ fields.reshape(len(fields), -1)
        return self._read(sums.reshape(len(sums), *fields.shape[1:]))

    def _read(self, fields: Array) -> Array:
        bands = self._sensor(fields)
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
        sides = self.reference.camera
        if rig.camera.is_askew:
            bands, band_of, sides = _upright_squares(rig, self.reference)
        self._band_of = self._device.put(band_of[0] * len(bands[1]) + band_of[1])
        self._sensor: Callable[[Array], Array]
        if self.reference.lands_on_pixels:
            pixels, (down, across) = PixelPlane(rig.camera.pixels), map(self._device.put, bands)
            self._sensor = lambda fields: down @ pixels(fields) @ across.T
            return
        to_modes, nodes, weights = [], [], []
        for band, (at_nodes, rule) in zip(bands, sides, strict=True):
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


def even_out(benches: Sequence[DifferentiableOptics], patterns: Array) -> None:
    """Make the gradient of a folded mask a better step, and no longer the true gradient.

    What all patterns share, such as a dark background, would rule every step, and the mask would stay a linear
    filter for many epochs. So the gradient is damped along the patterns' strongest directions.

    Args:
        benches: Variants of one rig. Those whose mask is not folded stay as they are.
        patterns: (samples, *cells) training patterns, on the benches' device.
    """
    folded = [bench.launch for bench in benches if isinstance(bench.launch, FoldedMask)]
    damping = folded[0].damping(patterns) if folded else None
    for mask in folded:
        mask.damped = damping


def _upright_squares(
    rig: Realization, reference: Reference
) -> tuple[list[Array], list[Array], list[tuple[Array, Array]]]:
    """Bands, each feature's band, and their nodes, with each square of an askew sensor upright about its center."""
    camera, corners = rig.camera, rig.pooling.positions
    pitch = camera.pixel_pitch / camera.magnification
    centers = np.mean([camera.places(*corners.T), camera.places(*(corners.T + camera.binning - 1))], axis=0)
    bands, band_of, sides = [], [], []
    for section, places in zip(reference.path.sections, centers, strict=True):
        quarters, own = np.unique(np.rint(4 * places / pitch), return_inverse=True)
        edges = pitch * (quarters[:, None] / 4 + np.array([-0.5, 0.5]) * camera.binning)
        points, rules = zip(*map(section.nodes, edges), strict=True)
        bands.append(np.eye(len(quarters)))
        band_of.append(own)
        sides.append((section.at(np.concatenate(points)) * math.sqrt(pitch), block_diag(*rules) / pitch))
    return bands, band_of, sides


class FoldedMask:
    """The SLM and the step behind it as one small matrix, since the field there is linear in the cells' phasors.

    The mask's crosstalk is exact. That of the data, and wraps of the sum on a panel that is not ideal, are left out.

    Args:
        after: The first step behind the SLM.
        screen: A screen on the SLM's pixels, if there is one before that step.
    """

    def __init__(self, panel: LitPixels, after: Separable, device: Device, screen: Screen | None = None) -> None:
        self._panel, slm = panel, panel.slm
        light = panel.illumination if screen is None else screen(panel.illumination)
        self._wavefront = None if screen is None else device.put(np.angle(light).astype(np.float32))
        (rows, down), (columns, across) = map(_by_cell, panel.cell_of, (after.rows, after.columns))
        self._rows, self._columns = device.put(rows.ravel()), device.put(columns.ravel())
        self._light = device.put((np.abs(light) * slm.modulated_amplitude)[rows].astype(np.float32))
        self._glass = device.put(after(light * slm.glass_field).astype(np.complex64))
        # PyTorch is several times quicker with real arrays, so real and imaginary parts are stacked.
        self._down = device.put(np.block([[down.real, -down.imag], [down.imag, down.real]]))
        self._across = device.put(np.concatenate([across.real, across.imag], axis=1))
        # Pixels outside the active area are one more row and column of cells, which show zero.
        self._cells = [np.unique(cell_of) for cell_of in panel.cell_of]
        self.damped: tuple[Array, Array] | None = None

    def damping(self, patterns: Array) -> tuple[Array, Array]:
        """Two thin factors that take most of the patterns' strongest directions out of a gradient.

        Args:
            patterns: (samples, *cells) training patterns.
        """
        _, strengths, directions = torch.linalg.svd(self._phasors(patterns), full_matrices=False)
        count = min(_DAMPED, len(strengths) // 4)
        kept = (strengths[count].clamp(min=1e-2 * strengths[0]) / strengths[:count]).clamp(max=1) ** _POWER
        return directions[:count].mH * (1 - kept), directions[:count]

    def __call__(self, patterns: Array, values: Values) -> Array:
        """(batch, 1, rows, columns) the field behind the first step.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
        """
        matrix: Any = self._matrix(values[MASK])
        if self.damped is not None and has_gradient(matrix):
            left, right = self.damped
            matrix.register_hook(lambda gradient: gradient - left @ (right @ gradient))
        fields = self._phasors(patterns) @ matrix
        lit: Array = fields.reshape(len(patterns), 1, *self._glass.shape) + self._glass
        return lit

    def _phasors(self, patterns: Array) -> Array:
        slm, shown = self._panel.slm, spread(patterns, *self._cells)
        levels = slm.hologram(shown, array_namespace(shown).zeros_like(shown[0].real))
        return phasor(slm.phase(levels)).reshape(len(patterns), -1)

    def _matrix(self, mask: Array) -> Array:
        """(cells, modes) what each cell sends into each mode."""
        slm, xp = self._panel.slm, array_namespace(mask)
        (n_rows, n_columns), (n_down, n_across) = map(len, self._cells), self._glass.shape
        phase = slm.blurred(slm.phase(self._panel.background(mask)))
        if self._wavefront is not None:
            phase = phase + self._wavefront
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
