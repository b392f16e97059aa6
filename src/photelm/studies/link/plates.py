"""A receiver of smooth phase plates before it is trained, with its sizes taken from the light that arrives."""

import math
from typing import Any

import numpy as np

from photelm.common.types import Array
from photelm.rig import Rig
from photelm.studies.link.light import encircling


def with_plates(
    rig: Rig, fields: Array, n_plates: int, n_detectors: int, gap: float, room: float, detail: float, field: float
) -> Rig:
    """The rig's laser and detectors behind plates, which start as a row of lenses that keeps the beam's width.

    Args:
        fields: (count, y, x) typical ones in the receiver's window.
        gap: Between plates, over the distance in which the beam's area would double.
        room: A plate's width, over the beam's.
        detail: The plates' control points, for each of the finest ripples that the beam holds.
        field: The width of the array of detectors, over the beam's.
    """
    wavelength, width, size = rig.laser.wavelength, rig.slm.active_area[1] * rig.slm.pixel_pitch, fields.shape[-1]
    radius = encircling(fields, (np.arange(size) - (size - 1) / 2) * width / size)
    band = max(encircling(np.fft.fft2(fields), np.fft.fftfreq(size, width / size)), 1 / width)  # cycles/m
    reach = radius / (wavelength * band)
    distance, side = float(f"{gap * reach:.2g}"), 2 * radius * room
    count = int(np.clip(round(detail * band * side), 8, 48))
    plate = {"kind": "phase-plate", "smooth": True, "pixels": [count] * 2, "pixel_pitch": float(f"{side / count:.3g}")}
    elements: list[Any] = []
    for number in range(1, n_plates + 1):
        elements.append(plate | {"name": f"plate-{number}"})
        elements.append({"kind": "free-space", "name": f"after-plate-{number}", "distance": distance})

    across = math.ceil(math.sqrt(n_detectors))
    camera = {"pixels": [across] * 2, "pixel_pitch": float(f"{2 * radius * field / across:.3g}"), "binning": 1}
    camera |= {"layout": "grid", "offset": [0, 0], "regions": [1, 1], "region_step": 0}
    camera |= {"features": n_detectors}
    description = "A receiver: the arriving beam, narrowed by a telescope, passes trained phase plates."
    settings: dict[str, Any] = {"name": "plates", "description": description, "elements": elements}
    settings |= {f"camera.{key}": value for key, value in camera.items()}

    x = (np.arange(count) - (count - 1) / 2) * side / count
    lens = -np.pi * (x[:, None] ** 2 + x**2) * distance / (wavelength * (distance**2 / 4 + reach**2))
    phases = {f"plate-{number}/phase": lens for number in range(2, n_plates + 1)}
    # The first is astigmatic too, since round optics cannot tell l from -l.
    phases["plate-1/phase"] = lens / 2 + np.pi * band / (2 * radius) * (x[:, None] ** 2 - x**2)
    arrays = {name: phase.astype(np.float32) for name, phase in phases.items()}
    return rig.without_arrays().with_settings(settings).with_arrays(arrays)
