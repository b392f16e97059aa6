"""The light at each plane of a rig, for one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from photelm.common.errors import PhotelmError, suggest
from photelm.common.types import Array
from photelm.optics import SLM, LightPath
from photelm.optics.engine.sampling import Section
from photelm.optics.plane import Plane as Plane
from photelm.optics.table import Table
from photelm.simulation.reference import Reference

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEFT_OUT = 0.002  # share of the light that may lie beyond each edge of a plane's grid
_FEWEST_POINTS, _SHARED_POINTS, _MOST_POINTS = 129, 385, 1025
_MOST_LISTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Planes(Sequence[Plane]):
    """The planes in the order of the beam. Take one by its number or its name, as in `planes["iris"]`.

    Attributes:
        planes: The SLM, the plane behind each element, and the camera.
    """

    planes: tuple[Plane, ...]

    @cached_property
    def names(self) -> list[str]:
        """The planes' names, in order."""
        return [plane.name for plane in self.planes]

    def __len__(self) -> int:
        return len(self.planes)

    @overload
    def __getitem__(self, key: int | str) -> Plane: ...
    @overload
    def __getitem__(self, key: slice) -> "Planes": ...
    def __getitem__(self, key: int | str | slice) -> "Plane | Planes":
        if isinstance(key, slice):
            return Planes(self.planes[key])
        if not isinstance(key, str):
            return self.planes[key]
        if key not in self.names:
            raise PhotelmError(f"there is no plane {key!r}. {suggest(key, self.names)}")
        return self.planes[self.names.index(key)]

    def __contains__(self, item: object) -> bool:
        return item in self.names or item in self.planes

    def figure(self) -> "Figure":
        """A Matplotlib figure of the intensity in every plane, and of the phase on the SLM."""
        from photelm.report.notebook import draw_planes

        return draw_planes(self)

    def __repr__(self) -> str:
        lines = [f"{len(self)} planes", *(f"  {plane}" for plane in self.planes[:_MOST_LISTED])]
        if len(self) > _MOST_LISTED:
            lines.append("  ...")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from photelm.report.notebook import figure_html

        return figure_html(self.figure(), "The light at each plane")


def trace(rig: Table, image: ArrayLike) -> Planes:
    """Follow one image through a built rig whose camera is upright and has one region."""
    patterns = _as_pattern(image, rig.slm)[None]
    reference = Reference(rig, patterns.shape[1:])
    waves, watts = [reference, *reference.others], rig.laser.power
    # A wave's share is of the photons, and a shorter one carries more power in each.
    energies = [rig.laser.mean_wavelength / wave.wavelength for wave in reference.waves]
    lights = [_lights(own, patterns, energy) for own, energy in zip(waves, energies, strict=True)]
    lengths = {element.name: element.bench_length for element in rig.elements}
    planes, distance = [], 0.0
    for name in reference.path_after:
        distance += lengths.get(name, 0.0)
        planes.append(_plane(name, distance, [light[name] for light in lights], watts))
    y, x = (axis.positions for axis in rig.camera.axes)
    if reference.lands_on_pixels:
        components = planes[-1].components
    else:
        arriving = [(own.path, light[name][1]) for own, light in zip(waves, lights, strict=True)]
        components = _at(y, x, arriving) * math.sqrt(watts)
    shares = np.tensordot(energies, [own.own_power(patterns)[0] for own in waves], 1)
    intensity = shares * watts / rig.camera.pixel_pitch**2
    return Planes((*planes, Plane("camera", distance, y, x, components, intensity, float(shares.sum()))))


def _lights(reference: Reference, patterns: Array, energy: float) -> dict[str, tuple[LightPath, Array]]:
    """Behind each part: one wave's path, and its light (components, rows, columns) on that path's bases."""
    fields, lights = list(reference.fields(patterns)), {}
    for name, path in reference.path_after.items():
        light = fields[len(path.steps)][0]
        if not np.iscomplexobj(light):  # a step may hand on the real and imaginary parts as two channels
            light = light[:1] + 1j * light[1:]
        lights[name] = path, light * math.sqrt(energy)
    return lights


def _at(y: Array, x: Array, lights: Sequence[tuple[LightPath, Array]]) -> Array:
    """(components, rows, columns) the fields of several waves at these positions."""
    return np.concatenate([path.sections[0].at(y) @ light @ path.sections[1].at(x).T for path, light in lights])


def _as_pattern(image: ArrayLike, slm: SLM) -> Array:
    """(rows, columns) values of size at most 1, on no more cells than the SLM can show."""
    values = np.asarray(image)
    is_color = values.ndim == 3 and values.shape[2] in (1, 3, 4)
    if values.dtype.kind not in "biufc" or not values.size or not (values.ndim == 2 or is_color):
        raise PhotelmError(
            f"an image is numbers of shape (rows, columns) or (rows, columns, 3), not {values.dtype} of shape "
            f"{values.shape}. Give one image, and reshape a flattened one, as in image.reshape(28, 28)."
        )
    if not np.isfinite(values).all():
        raise PhotelmError("the image holds NaN or infinity. Replace those values with numbers.")
    if is_color:
        values = values[..., :3]
    if np.iscomplexobj(values):
        pattern = values / max(np.abs(values).max(), 1)
    else:
        low, high = min(float(values.min()), 0), max(float(values.max()), 1)
        if values.dtype == np.uint8 and high > 1:
            high = 255
        pattern = (values.astype(float) - low) / (high - low)
    if is_color:
        pattern = pattern.mean(axis=2)
    for active in slm.tile_size:  # rows first; the transposes bring the columns up, and then back
        count = min(len(pattern), active // (slm.macropixel or 1))
        edges = np.arange(count + 1) * len(pattern) // count
        pattern = np.add.reduceat(pattern, edges[:-1]).T / np.diff(edges)
    return np.asarray(pattern, complex if slm.encoding == "field" else None)


def _plane(name: str, distance: float, lights: Sequence[tuple[LightPath, Array]], watts: float) -> Plane:
    """The plane at the end of each wave's path, on a grid that shows them all."""
    grids = [
        (*_grid(path.sections[0], np.hstack(list(light))), *_grid(path.sections[1], np.vstack(list(light)).T))
        for path, light in lights
    ]
    y, _, x, _ = grids[0]
    if all(np.array_equal(own[0], y) and np.array_equal(own[2], x) for own in grids):
        components = np.concatenate([own[1] @ light @ own[3].T for own, (_, light) in zip(grids, lights, strict=True)])
    else:
        y, x = (
            np.linspace(min(own[n][0] for own in grids), max(own[n][-1] for own in grids), _SHARED_POINTS)
            for n in (0, 2)
        )
        components = _at(y, x, lights)
    components = components * math.sqrt(watts)
    intensity = np.sum(np.abs(components) ** 2, axis=0)
    # Lenses and distances lose nothing, so the power is that of the last sampled field.
    return Plane(name, distance, y, x, components, intensity, sum(float(np.vdot(own, own).real) for _, own in lights))


def _grid(section: Section, light: Array) -> tuple[Array, Array]:
    """Positions (points,) that show `light` (basis, anything), and each basis function's field (points, basis)."""
    axis, wavelength = section.axis, section.wavelength
    (a, b), (c, _) = section.ray
    if abs(wavelength * b) < 1e-9 * abs(a) * axis.pitch**2:
        # An image of the sampled plane, magnified by A and curved by C/A (Collins's integral as B goes to 0).
        points = a * axis.positions
        phase = np.pi * c * points**2 / (wavelength * a) + 2 * np.pi * axis.tilt * axis.positions
        order = np.argsort(points)
        return points[order], np.diag(np.exp(1j * phase) / np.sqrt(complex(a * axis.pitch)))[order]

    # Survey all the way that the light can reach, and then look closely at where it is.
    detail = section.finest_detail
    steps = math.ceil(section.reach / detail)
    survey = detail * np.arange(-steps, steps + 1)
    passed = np.cumsum(np.sum(np.abs(section.at(survey) @ light) ** 2, axis=1))
    low, high = survey[np.searchsorted(passed, np.array([_LEFT_OUT, 1 - _LEFT_OUT]) * passed[-1])]
    margin = 0.05 * (high - low) + 2 * detail
    count = np.clip(math.ceil((high - low + 2 * margin) / detail) + 1, _FEWEST_POINTS, _MOST_POINTS)
    points = np.linspace(low - margin, high + margin, count | 1)  # odd, so that a centered focus is hit
    return points, section.at(points)
