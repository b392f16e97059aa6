"""Plain propagation, pixel by pixel and element by element. The compiler is tested against it."""

from dataclasses import replace

import numpy as np

from photelm.common.errors import PhotelmError, blamed_on
from photelm.common.types import Array, Shape
from photelm.optics import LightPath
from photelm.optics.elements.fan_out import Convolutions
from photelm.optics.engine.sampling import Axis, Section
from photelm.optics.engine.spectrum import Spectrum
from photelm.optics.engine.steps import propagate
from photelm.rig import Realization
from photelm.simulation.panel import Panel, Window


class Reference:
    """The rig's optics in double precision, with nothing merged or compressed.

    Attributes:
        panel: The SLM.
        path: The light in front of the camera.
        camera: For y and for x, the field (nodes, samples) at the nodes that integrate over the sensor
            pixels, and those nodes' weights (pixels, nodes).
        lands_on_pixels: Whether the path ends in the sensor's own pixels, so that no nodes are needed.
    """

    def __init__(self, rig: Realization, cells: Shape) -> None:

        self.panel = Window.over(rig.slm, cells) if rig.slm.encoding == "field" else Panel(rig, cells)
        y, x = (Section(axis, rig.laser.wavelength, rig.sampling) for axis in self.panel.axes)
        with blamed_on("laser.linewidth"):
            spread = sum(element.delay_spread(rig.arrays_of(element.name)) for element in rig.elements)
            spectrum = Spectrum.sampled(rig.laser.linewidth, spread * rig.sampling)
        path = LightPath(
            (y, x),
            spectrum=spectrum,
            source_size=(rig.slm.active_area[0] * rig.slm.pixel_pitch, rig.slm.active_area[1] * rig.slm.pixel_pitch),
            sensor_size=(rig.camera.pixels[0] * rig.camera.pixel_pitch, rig.camera.pixels[1] * rig.camera.pixel_pitch),
            zero_order=np.array([0.0, x.axis.tilt * rig.laser.wavelength]),
        )
        if isinstance(self.panel, Panel):
            path = replace(path, slm=(*self.panel.axes, self.panel.reflection))
            if (
                (group := rig.slm.macropixel)
                and rig.laser.field_stop
                and (rig.embedding.kind == "none" or rig.embedding.block % group == 0)
            ):
                down, across = (Axis(axis.count // group, axis.pitch * group, fill=1.0) for axis in self.panel.axes)
                path = replace(path, macropixels=(down, across))
        self._last_steps = {}
        for element in rig.elements:
            with blamed_on(element.name):
                path = element.trace(path, rig.arrays_of(element.name))
            self._last_steps[element.name] = len(path.steps)
        self.path = path
        self.camera = []
        self.lands_on_pixels = all(
            replace(section.axis, fill=None) == axis and section.axis.fill == 1 and (section.ray == np.eye(2)).all()
            for section, axis in zip(path.sections, rig.camera.axes, strict=True)
        )
        if any(isinstance(step, Convolutions) for step in path.steps) and not (
            self.lands_on_pixels and isinstance(path.steps[-1], Convolutions)
        ):
            raise PhotelmError(
                "the camera must stand right behind the fan-out, centered, with one pixel per macropixel: "
                f"camera.pixels = {[s.axis.count for s in path.sections]}, camera.pixel_pitch = "
                f"{path.sections[0].axis.pitch:g}."
            )
        for section, axis in zip(path.sections, () if self.lands_on_pixels else rig.camera.axes, strict=False):
            with blamed_on("camera"):
                points, weights = section.nodes(axis.edges)
            self.camera.append((section.at(points) * np.sqrt(axis.pitch), weights / axis.pitch))

    def power(self, patterns: Array) -> Array:
        """(batch, rows, columns) the share of the laser's power on each sensor pixel, for patterns (batch, *cells)."""
        fields = propagate(self.path.steps, self.panel.field(self.panel.hologram(patterns)), patterns)
        if self.lands_on_pixels:
            return np.asarray(np.sum(np.abs(fields) ** 2, axis=1))
        (down, row_weights), (across, column_weights) = self.camera
        return np.array([row_weights @ (np.abs(down @ f @ across.T) ** 2).sum(0) @ column_weights.T for f in fields])

    def light_budget(self, patterns: Array) -> dict[str, float]:
        """The mean share of the laser's power that leaves the SLM and each element."""
        left = np.zeros(len(self.path.steps) + 1)
        for some in np.array_split(
            patterns, min(len(patterns), 1 + len(patterns) * self.panel.axes[0].count ** 2 // 2**20)
        ):
            field = self.panel.field(self.panel.hologram(some)).astype(np.complex64)
            for done in range(len(left)):
                field = propagate(self.path.steps[done - 1 : done], field, some) if done else field
                left[done] += np.vdot(field, field).real / len(patterns)
        return {part: float(left[step]) for part, step in ({"slm": 0} | self._last_steps).items()}
