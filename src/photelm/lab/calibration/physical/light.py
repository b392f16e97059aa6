"""The simulator's own steps for whole holograms, arranged so that a small change of the rig is quick to follow."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from photelm.common.devices import NUMPY, phasor
from photelm.common.types import Array
from photelm.optics import SLM, Camera, Element, Embedding
from photelm.optics.engine.products import Screen, Separable
from photelm.optics.engine.sampling import Section
from photelm.optics.engine.steps import propagate
from photelm.rig import Realization
from photelm.simulation import Reference
from photelm.simulation.askew import UprightGrid, on_pixels
from photelm.simulation.channels import power_of
from photelm.simulation.merging import merged_steps

_MARGIN = 10  # a camera may move by this many of its samples without leaving the grid


def has_small_model(rig: Realization) -> bool:
    """Whether the optics is only lenses, gaps, stops and known plates, which a few numbers describe."""
    if any(type(own).realize is not Element.realize and not own.made_to_order for own in rig.elements):
        return False
    if rig.copies != (1, 1) or rig.slm.has_mirrors or rig.embedding.on_plate or not rig.laser.is_plain:
        return False
    structures = [(step.factors, step.pointwise, step.jones_matrix) for step in bare_optics(rig).path.steps]
    return all(any(part is not None for part in own) for own in structures)


def bare_optics(rig: Realization) -> Reference:
    """The rig's optics up to the sensor's plane, without its mask and its pixels."""
    point = Camera(pixels=(1, 1), pixel_pitch=rig.camera.pixel_pitch, defocus=rig.camera.defocus)
    bare = rig.model_copy(update={"camera": point, "embedding": Embedding()})
    return Reference(bare.with_arrays({"embedding/mask": np.zeros((1, 1), np.float32)}), (1, 1))


def sample_pitch(camera: Camera) -> float:
    """The distance in m between the pixels that are read.

    Args:
        camera: One that reads every pixel, or single pixels `region_step` apart.
    """
    return camera.pixel_pitch * max(camera.region_step, 1)


class Light:
    """Predicts the frames of fixed holograms, for rigs near a given one.

    Args:
        rig: With its mask, which the SLM shows outside the active area.
        levels: (holograms, rows, columns) the gray levels of the active area.
    """

    def __init__(self, rig: Realization, levels: Array) -> None:
        sections = bare_optics(rig).path.sections
        self._grid = UprightGrid.under(rig.camera, sections, _MARGIN * sample_pitch(rig.camera))
        self._levels, self._blank = levels, None if rig.laser.field_stop else rig.blank_hologram()
        # Each stage is remembered for the rig at hand and for the last trial.
        self._reflections = lru_cache(2)(self._reflect)
        self._to_pixels = lru_cache(2)(self._grid.to_pixels)
        self._intensities: dict[Any, Array] = {}
        self._last_stretches: dict[Any, Array] = {}

    def __call__(self, rig: Realization) -> Array:
        """(holograms, rows, columns) the share of the laser's power on each pixel."""
        key = rig.laser, rig.slm, rig.elements, rig.camera.defocus
        if key not in self._intensities:
            self._intensities = {key: self._intensity(rig)}
        to_pixels = self._to_pixels(rig.camera.model_copy(update={"defocus": 0.0}))
        return on_pixels(to_pixels, self._intensities[key], rig.camera.pixels)

    def _intensity(self, rig: Realization) -> Array:
        optics = bare_optics(rig)
        illumination = optics.panel.illumination  # type: ignore[union-attr]
        last = Separable(*(self._last_stretch(section, n) for n, section in enumerate(optics.path.sections)))
        steps = merged_steps([Screen(illumination), *optics.path.steps, last])
        fields = propagate((step.on(NUMPY) for step in steps), self._reflections(rig.slm, illumination.shape))
        return power_of(fields)

    def _last_stretch(self, section: Section, axis: int) -> Array:
        key = section.axis, section.ray.tobytes(), axis
        if key not in self._last_stretches:
            self._last_stretches[key] = self._grid.fields(section, axis).astype(np.complex64)
        return self._last_stretches[key]

    def _reflect(self, slm: SLM, lit: tuple[int, int]) -> Array:
        levels = self._levels
        if self._blank is not None:
            starts = (np.subtract(slm.pixels, slm.active_area)) // 2 - np.subtract(lit, slm.active_area) // 2
            around = self._blank[starts[0] : starts[0] + lit[0], starts[1] : starts[1] + lit[1]]
            levels = np.tile(around, (len(levels), 1, 1))
            middle(levels, slm.active_area)[:] = self._levels
        reflections = np.empty((len(levels), 1, *lit), np.complex64)
        for reflection, own in zip(reflections, levels, strict=True):  # one at a time stays in the cache
            reflection[0] = slm.reflect(own, lambda phase: slm.blurred(phase.astype(np.float32)))
        return reflections


def middle(array: Array, shape: tuple[int, int]) -> Array:
    """A view of the central part.

    Args:
        array: (..., rows, columns).
        shape: (rows, columns) of the part.
    """
    row, column = np.subtract(array.shape[-2:], shape) // 2
    return array[..., row : row + shape[0], column : column + shape[1]]


def focusing_phase(rig: Realization, y: Array, x: Array, rng: np.random.Generator) -> Array:
    """(rows, columns) the phase on the active area that focuses on some points: their light, sent back to the SLM.

    Args:
        y: (points,) in m on the sensor's plane.
    """
    path = bare_optics(rig).path
    down, across = path.sections[0].at(y), path.sections[1].at(x)
    field = (down.T * phasor(2 * math.pi * rng.random(len(y)))) @ across
    for step in reversed(path.steps):
        if step.factors is not None:
            field = step.factors[0].T @ field @ step.factors[1]
        elif step.pointwise is not None:
            field = field * step.pointwise
    return middle(-np.angle(field), rig.slm.active_area)
