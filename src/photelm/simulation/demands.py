"""What a rig asks of the hardware that would build it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.types import Shape
from photelm.optics.drawing import with_unit
from photelm.optics.table import Table
from photelm.simulation.reference import Reference

_CELLS = 28


@dataclass(frozen=True)
class Demands:
    """The figures by which to judge whether a rig can be bought.

    Attributes:
        slm_pixels: (rows, columns) that show the data; None without an SLM.
        sensor_pixels: (rows, columns) of the part of the sensor that is needed.
        mask_feature: The side in m of the smallest pixel of any mask that must be made; None without one.
        light: The share of the laser's power that reaches the pixels that are read, if that is known.
        rates: The most frames a second that each device, and the exposure, allow, as far as they are known.
        of_elements: What else the elements need, as for `lines`.
    """

    slm_pixels: Shape | None
    sensor_pixels: Shape
    mask_feature: float | None
    light: float | None
    rates: dict[str, float]
    frames: int
    of_elements: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, rig: Table, light: float | None = None, exposure: float | None = None) -> Self:
        """Read the demands off a rig.

        Args:
            light: The share of the laser's power on the camera, if it is known.
            exposure: In s; by default the rig's own, if it has one.
        """
        slm, camera, exposure = rig.slm, rig.camera, exposure or rig.camera.exposure
        features = [element.finest_feature(rig.laser.wavelength, slm) for element in rig.elements]
        features.append(rig.embedding.block * slm.pixel_pitch if rig.embedding.on_plate else None)
        rates = {slm.device or "the SLM": slm.frame_rate, camera.device or "the camera": camera.frame_rate}
        if exposure and any(rates.values()):
            rates["the exposure"] = 1 / exposure
        return cls(
            slm_pixels=None if slm.encoding in ("field", "scene") else slm.active_area,
            sensor_pixels=camera.extent,
            mask_feature=min(filter(None, features), default=None),
            light=light,
            rates={name: rate for name, rate in rates.items() if rate},
            frames=camera.frames,
            of_elements=tuple(line for element in rig.elements for line in element.demands(slm)),
        )

    @property
    def frames_per_second(self) -> float | None:
        """The lowest of the `rates`. It is a bound, since settling and transfers come on top."""
        return min(self.rates.values(), default=None)

    def lines(self) -> list[tuple[str, str]]:
        """Titles, each with a demand in words."""
        lines = [] if self.slm_pixels is None else [("SLM pixels", _count(self.slm_pixels))]
        lines.append(("Sensor pixels", _count(self.sensor_pixels)))
        feature = (
            with_unit(float(f"{self.mask_feature:.3g}"))
            if self.mask_feature
            else "no mask with fixed pixels has to be made"
        )
        lines += [("Finest mask feature", feature), *self.of_elements]
        if self.light is not None:
            lines.append(("Light efficiency", f"{100 * self.light:.3g}% of the laser's power is read (simulated)"))
        speed = "not known for real parts, until slm.frame_rate and camera.frame_rate are set"
        if self.frames_per_second is not None:
            each = ", ".join(f"{name} allows {rate:,.5g}" for name, rate in self.rates.items())
            speed = f"at most {self.frames_per_second:,.5g} ({each})"
            if self.frames > 1:
                speed += f", with {self.frames} to a sample"
        return [*lines, ("Frames a second", speed)]


def light_efficiency(rig: Table) -> float:
    """The share of the laser's power on the pixels that are read, for two patterns of evenly random values.

    Args:
        rig: What it leaves to chance is drawn from seed 0.
    """
    cells = min(rig.slm.most_cells or (), default=0) or max(
        1, min(_CELLS, min(rig.slm.tile_size) // rig.slm.least_cell)
    )
    patterns = np.random.default_rng(0).random((2, cells, cells))
    shown = np.exp(1j * patterns) if rig.slm.encoding == "field" else patterns
    return float(Reference(rig.built(0), (cells, cells)).power(shown).sum() / len(patterns))


def _count(pixels: Shape) -> str:
    return f"{pixels[0]:,} by {pixels[1]:,} ({math.prod(pixels):,})"
