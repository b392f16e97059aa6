"""Plain propagation, pixel by pixel and element by element. The compiler is tested against it."""

import copy
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg import block_diag

from photelm.common.devices import Device, like, phasor, to_numpy
from photelm.common.errors import PhotelmError, blamed_on
from photelm.common.types import Array, Shape
from photelm.optics import Camera, Element, LightPath
from photelm.optics.engine.products import Separable
from photelm.optics.engine.sampling import Axis, Section
from photelm.optics.engine.spectrum import Spectrum
from photelm.optics.engine.steps import Step, Values, require_linear
from photelm.optics.engine.trainable import Recipe
from photelm.optics.parts.waves import Wave
from photelm.optics.table import Table
from photelm.simulation.askew import UprightGrid, on_pixels, sparse_on
from photelm.simulation.channels import gathered, in_turn, mean_of_colors, power_of
from photelm.simulation.emitters import Emitters
from photelm.simulation.enough_waves import enough_waves
from photelm.simulation.merging import merged_steps
from photelm.simulation.panel import MASK, NO_VALUES, LitPixels, Window

_INSTANTS = 16  # random fields that stand for incoherent light on its way
_WIDEST_ANGLE = 0.5  # of the angle between a pixel grid's diffraction orders; the grids behind it hold no more


class Reference:
    """The rig's optics with nothing merged or compressed: in double precision in NumPy, and in single in PyTorch.

    Args:
        rig: A built rig.
        cells: (rows, columns) of the patterns that it will show.
        waves: The parts of the light to follow; by default as many as `laser.accuracy` asks for.

    Attributes:
        others: The same optics for each further wave. `power` and `light_budget` add those, and all else
            describes the first wave alone.
        waves: This one's, and those of the others.
        panel: The SLM.
        path: The light in front of the camera.
        path_after: The light behind the SLM and behind each element, by their names.
        camera: For y and for x, the field (nodes, samples) at the nodes that integrate over the sensor
            pixels, and those nodes' weights (pixels, nodes).
        lands_on_pixels: Whether the path ends in the sensor's own pixels, so that no nodes are needed.
        to_pixels: For a sensor that is askew, `camera` leads to an upright grid, and this leads on to the pixels.
        pixels: (rows, columns) of a frame.
        trainables: What the elements and the SLM offer to training, by names such as "PART/ARRAY" or "PART.FIELD".
    """

    def __init__(self, rig: Table, cells: Shape, waves: Sequence[Wave] | None = None) -> None:
        self.cells, self.elements, self._laser = cells, rig.elements, rig.laser
        if rig.slm.encoding == "field" and (rig.laser.spreads or not rig.laser.is_plain):
            raise PhotelmError("a rig that takes fields needs one plain wave, without the slices of a pulse.")
        self.waves = waves or enough_waves(rig.laser, lambda own: Reference(rig, cells, [own])._trial())
        wave, *other_waves = self.waves
        self.others = [Reference(rig, cells, [other]) for other in other_waves]
        self.panel: LitPixels | Window
        if rig.slm.encoding == "field":
            self.panel = Window.over(rig.slm, cells)
        else:
            self.panel = LitPixels(rig, cells, wave)
        y, x = (_leaving(rig, wave, *side) for side in zip(self.panel.axes, wave.direction, strict=True))
        with blamed_on("laser.linewidth"):
            spread = sum(element.delay_spread(rig.arrays_of(element.name)) for element in rig.elements)
            spectrum = Spectrum.sampled(rig.laser.linewidth, spread * rig.sampling)
        path = LightPath(
            (y, x),
            spectrum=spectrum,
            # A slice of a pulse carries its share of the energy, but has all the power of its own instant.
            power=wave.level * (rig.laser.peak_power or rig.laser.power) / wave.share,
            probes=self._probe_fields,
            source_size=(rig.slm.active_area[0] * rig.slm.pixel_pitch, rig.slm.active_area[1] * rig.slm.pixel_pitch),
            sensor_size=(rig.camera.extent[0] * rig.camera.pixel_pitch, rig.camera.extent[1] * rig.camera.pixel_pitch),
            sensor_reach=_reach_of(rig.camera),
            zero_order=np.array([0.0, self.panel.axes[1].tilt * rig.laser.wavelength]),
            phase_ratio=rig.laser.wavelength / wave.wavelength,
        )
        if isinstance(self.panel, LitPixels):
            path = replace(path, slm=(*self.panel.axes, self.panel.reflection, self.panel.trainable_mask))
            group = rig.slm.macropixel
            is_coarse = (
                rig.laser.field_stop and rig.laser.is_plain and not (rig.slm.has_mirrors and rig.slm.grating_period)
            )
            if group and is_coarse and (rig.embedding.kind == "none" or rig.embedding.block % group == 0):
                down, across = (Axis(axis.count // group, axis.pitch * group, fill=1.0) for axis in self.panel.axes)
                path = replace(path, macropixels=(down, across))
        self.path_after = {"slm": path}
        for element in rig.elements:
            with blamed_on(element.name):
                path = element.trace(path, rig.arrays_of(element.name))
                path = replace(path, recipes=tuple(_named(recipe, element, rig) for recipe in path.recipes))
            self.path_after[element.name] = path
        self.path = path = path.through(1, rig.camera.defocus, 0, 1)
        if any(step.takes_watts for step in path.steps):
            rig.laser.require_plain("an element that is nonlinear in the light")
        if rig.laser.incoherent:
            require_linear(path.steps, "incoherent light")
        self.trainables = {own.name: own for recipe in path.recipes for own in recipe.inputs.values()}
        if path.slm is not None and rig.slm.shows_phase:
            self.trainables[MASK] = path.slm[3]
        self.camera = []
        self.to_pixels, self.pixels = None, rig.camera.pixels
        is_plain = rig.camera.extent == rig.camera.pixels and not rig.camera.is_askew
        self.lands_on_pixels = is_plain and all(
            replace(section.axis, fill=None) == axis and section.axis.fill == 1 and (section.ray == np.eye(2)).all()
            for section, axis in zip(path.sections, rig.camera.axes, strict=True)
        )
        for element in rig.elements:
            element.check_end(path, self.lands_on_pixels)
        if rig.camera.is_askew:
            grid = UprightGrid.under(rig.camera, path.sections)
            self.to_pixels = grid.to_pixels(rig.camera)
            self.camera = [(grid.fields(path.sections[n], n), np.eye(len(grid.lines[n]))) for n in (0, 1)]
        elif not self.lands_on_pixels:
            with blamed_on("camera"):
                sides = zip(path.sections, rig.camera.axes, rig.camera.sensor_lines, strict=True)
                self.camera = [_at_nodes(*side) for side in sides]

    def probes(self) -> Array:
        """(3, *cells) a blank pattern, which makes the brightest focus, and two random ones."""
        patterns = np.random.default_rng(0).random((3, *self.cells), np.float32)
        patterns[0] = 0
        return np.exp(2j * np.pi * patterns) if self.panel.takes_fields else patterns

    def _probe_fields(self) -> tuple[Array, Array]:
        patterns = self.probes()
        return patterns, self.panel.field(self.panel.hologram(patterns))

    def _trial(self) -> Array:
        """The frames on which the waves are counted. In incoherent light each lit cell takes time, so few are lit."""
        patterns = self.probes()[:2]
        if self._laser.incoherent:
            patterns = patterns[1:] * (patterns[1] >= np.sort(patterns[1], axis=None)[-4:][0])
        return self.power(patterns)

    @cached_property
    def emitters(self) -> Emitters | None:
        """If the light is incoherent, its modes."""
        if not self._laser.incoherent:
            return None
        assert isinstance(self.panel, LitPixels)
        steps = merged_steps(self.path.steps)
        passing = steps[0].factors if steps else [np.sqrt(rule.sum(axis=0))[:, None] * at for at, rule in self.camera]
        return Emitters(self.panel, passing or [np.eye(count) for count in self.panel.shape], self._laser.accuracy)

    def fields(self, patterns: Array, values: Values = NO_VALUES) -> Iterator[Array]:
        """The light (batch, channels, rows, columns) that leaves the SLM, and then that behind each step.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex; in NumPy or in PyTorch.
            values: Some of the `trainables`, in place of the rig's own.
        """
        device, shown = Device.of(patterns), in_turn(patterns)
        fields = self.panel.field(self.panel.hologram(shown, values.get(MASK)), values.get(MASK))
        if self._laser.incoherent:  # a few instants, each with a random phase in every pixel
            phases = 2 * np.pi * np.random.default_rng(0).random((_INSTANTS, *fields.shape[1:]), np.float32)
            fields = (fields[:, None] * like(fields, phasor(phases))).reshape(-1, *fields.shape[1:])
        yield gathered(fields, len(patterns))
        for own in self.path.open_steps(values):
            step = (own if device.is_numpy else own.on(device)).given(values)
            fields = step.apply(1 * fields, shown)  # a copy, which the step may overwrite
            yield gathered(fields, len(patterns))

    def power(self, patterns: Array, values: Values = NO_VALUES) -> Array:
        """(batch, rows, columns) the share of the laser's power on each sensor pixel.

        Args:
            patterns: As for `fields`.
            values: Likewise.
        """
        return sum((other.power(patterns, values) for other in self.others), self.own_power(patterns, values))

    def own_power(self, patterns: Array, values: Values = NO_VALUES) -> Array:
        """As `power`, for the first wave alone.

        Args:
            patterns: As for `fields`.
            values: Likewise.
        """
        if self.emitters is None:
            return self._sensed(deque(self.fields(patterns, values), maxlen=1)[0])
        device, shining = Device.of(patterns), mean_of_colors(self.emitters(in_turn(patterns)), len(patterns))
        lit = np.flatnonzero(to_numpy(shining).any(axis=0) | (np.arange(shining.shape[1]) == 0))
        steps = merged_steps([*self.emitters.steps, *self.path.open_steps(values)])
        responses = self.emitters.responses(
            [step.on(device).given(values) for step in steps], self._sensed, device, lit
        )
        power: Array = (shining[:, device.put(lit)] @ responses).reshape(-1, *self.pixels)
        return power

    def _sensed(self, fields: Array) -> Array:
        device = Device.of(fields)
        if self.lands_on_pixels:
            return power_of(fields)
        (down, row_weights), (across, column_weights) = self.camera
        to_nodes, integral = Separable(down, across), Separable(row_weights, column_weights)
        if not device.is_numpy:
            to_nodes = to_nodes.on(device)
            integral = Separable(*(device.put(weights.astype(np.float32)) for weights in integral.factors))
        power: Array = array_namespace(fields).concat([integral(power_of(to_nodes(own[None]))) for own in fields])
        return power if self.to_pixels is None else on_pixels(sparse_on(device, self.to_pixels), power, self.pixels)

    def light_budget(self, patterns: Array) -> dict[str, float]:
        """The mean share of the laser's power that leaves the SLM and each element.

        Args:
            patterns: (batch, *cells) over which the mean is taken.
        """
        left = np.zeros(len(self.path.steps) + 1)
        patterns = patterns[:1] if self._laser.incoherent else patterns  # each is many fields already
        pieces = min(len(patterns), 1 + len(patterns) * self.panel.axes[0].count ** 2 // 2**20)
        for some in np.array_split(patterns, pieces):
            left += [np.vdot(fields, fields).real / len(patterns) for fields in self.fields(some)]
        others = [other.light_budget(patterns) for other in self.others]
        return {
            part: float(left[len(path.steps)] + sum(other[part] for other in others))
            for part, path in self.path_after.items()
        }

    def starting_with(self, window: Window, steps: Sequence[Step]) -> Self:
        """The same camera, behind other fields and steps.

        Args:
            window: Takes the place of the SLM.
            steps: All that follow it.
        """
        other = copy.copy(self)
        other.panel, other.cells, other.path = window, window.shape, replace(self.path, steps=tuple(steps), recipes=())
        other.path_after = {"slm": other.path}
        return other


def _leaving(rig: Table, wave: Wave, axis: Axis, angle: float) -> Section:
    """One wave's light along one side of the SLM. The optical axis stays where `laser.wavelength` is diffracted to."""
    stated = rig.laser.wavelength
    angle += rig.slm.order_angle(wave.wavelength) - rig.slm.order_angle(stated)
    widest = _WIDEST_ANGLE * wave.wavelength / axis.pitch
    if abs(angle) > widest:
        raise PhotelmError(
            f"a part of the light leaves the SLM {1e3 * abs(angle):.3g} mrad off the axis, and the limit for its "
            f"pixels is {1e3 * widest:.3g} mrad. Narrow the source or, for mirrors, the spectrum."
        )
    tilt = axis.tilt * (stated / wave.wavelength) + angle / wave.wavelength
    return Section(replace(axis, tilt=tilt), wave.wavelength, rig.sampling)


def _reach_of(camera: Camera) -> tuple[float, float]:
    """How far the sensor's corners lie from the optical axis, along y and x, in m."""
    rows, columns = camera.extent
    y, x = camera.turned(np.array([rows, rows]) / 2, np.array([columns, -columns]) / 2)
    return float(abs(camera.offset[0]) + np.abs(y).max()), float(abs(camera.offset[1]) + np.abs(x).max())


def _at_nodes(section: Section, axis: Axis, lines: Array) -> tuple[Array, Array]:
    """The field (nodes, samples) and the weights (lines, nodes) that integrate it over some lines of pixels."""
    regions = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    points, weights = zip(*(section.nodes(axis.edges[own[0] : own[-1] + 2]) for own in regions), strict=True)
    return section.at(np.concatenate(points)) * np.sqrt(axis.pitch), block_diag(*weights) / axis.pitch


def _named(recipe: Recipe, element: Element, rig: Table) -> Recipe:
    """The recipe, with whatever has no name yet named as one of the element's arrays or fields."""
    inputs = dict(recipe.inputs)
    for key, own in inputs.items():
        if own.name:
            continue
        is_array = key in rig.arrays_of(element.name)
        if not is_array and key not in type(element).model_fields:
            raise PhotelmError(f"it marks {key!r} as trainable, which is none of its arrays or fields.")
        inputs[key] = replace(own, name=f"{element.name}{'/' if is_array else '.'}{key}")
    return replace(recipe, inputs=inputs)
