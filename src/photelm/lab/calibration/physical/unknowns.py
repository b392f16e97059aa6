"""The numbers of a rig that a calibration fits, and the rig that they describe."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from photelm.lab.calibration.physical.light import bare_optics, sample_pitch
from photelm.optics import Aberration, Element, Laser
from photelm.rig import Realization

TERMS = (
    *("defocus", "oblique astigmatism", "astigmatism", "coma along y", "coma along x", "trefoil along y"),
    *("trefoil along x", "spherical", "second astigmatism", "second oblique astigmatism", "tetrafoil"),
    "oblique tetrafoil",
)
ON_SLM, IN_PUPIL = "slm-aberration", "pupil-aberration"
_CURVE_TERMS = 4
_FLAT = 0.02  # a beam that falls off less than this counts as flat
_SHARP = 0.27  # pixels. Less crosstalk reaches no neighbor


@dataclass(frozen=True)
class Unknown:
    """One number that is fitted.

    Attributes:
        name: For people, and as its key.
        value: At the start or, after a fit, as it was found; in `unit`.
        spread: How far off it may plausibly be before a fit; after one, its standard error.
        is_coarse: Whether it is fitted from the start, while the frames are still blurred.
        low: The least that it may become.
    """

    name: str
    value: float
    spread: float
    unit: str = ""
    is_coarse: bool = False
    low: float = -math.inf
    high: float = math.inf


class Unknowns:
    """All that is fitted of one rig. The camera's placement comes first, since it changes no light.

    Args:
        rig: The start. Its camera is the window.

    Attributes:
        depth_of_focus: In m: the defocus that delays the steepest ray by pi.
    """

    def __init__(self, rig: Realization) -> None:
        self._rig, camera, slm, laser = rig, rig.camera, rig.slm, rig.laser
        optics, step = bare_optics(rig), sample_pitch(camera)
        grain = min(section.finest_detail for section in optics.path.sections)
        self.depth_of_focus = min(4 * grain**2 / laser.wavelength, 0.1)
        self._diagonal = diagonal = math.hypot(*slm.active_area) * slm.pixel_pitch
        tilt = 4 / max(camera.pixels)  # moves the window's edge by two samples
        self.all = [
            Unknown("camera offset along y", camera.offset[0], 2 * step, "m", True),
            Unknown("camera offset along x", camera.offset[1], 2 * step, "m", True),
            Unknown("camera rotation", camera.rotation, tilt, "rad", True),
            Unknown("magnification", camera.magnification, tilt, "", True, 0.1, 10),
            Unknown("camera defocus", camera.defocus, self.depth_of_focus, "m", True, -1, 1),
        ]

        # The pupil is the last opening that cuts into the light, or else the SLM itself.
        counts = [len(path.steps) for path in optics.path_after.values()]
        cutting = [own for own, added in zip(rig.elements, np.diff(counts), strict=True) if added]
        self._stop = next((own for own in reversed(cutting) if own.pupil_diameter), None)
        self._plates = {ON_SLM: Aberration(name=ON_SLM, diameter=diagonal)}
        stop = dict(self._stop or {})
        if self._stop is not None:
            center = stop.get("offset", (0.0, 0.0))
            self._plates[IN_PUPIL] = Aberration(name=IN_PUPIL, diameter=self._stop.pupil_diameter, offset=center)
        self._stop_moves = {"diameter", "offset"} <= stop.keys()  # as an iris does, and a lens's rim does not
        if self._stop_moves:
            size = stop["diameter"]
            self.all += [
                Unknown("iris diameter", size, 0.1 * size, "m", low=0.5 * size),
                Unknown("iris offset along y", stop["offset"][0], 0.1 * size, "m"),
                Unknown("iris offset along x", stop["offset"][1], 0.1 * size, "m"),
            ]
        self._plates |= {own.name: Aberration(**dict(own)) for own in rig.elements if own.name in self._plates}
        for name, plate in self._plates.items():
            for number, value in enumerate(_padded(plate.zernike, len(TERMS))):
                if number or name != list(self._plates)[-1]:  # in the pupil, defocus is the camera's
                    self.all.append(Unknown(_term(name, number), value, 1.0 if number < 3 else 0.4, "rad", number < 3))

        # A flat beam that covers the active area is a Gaussian one that does not fall off.
        covers = laser.field_stop and (laser.diameter or diagonal) >= diagonal
        self._is_gaussian = laser.profile == "gaussian" or covers
        size = laser.diameter or diagonal
        falloff = (diagonal / size) ** 2 if laser.profile == "gaussian" or not covers else 0.3
        self.all += [
            Unknown("beam falloff", falloff, max(1.0, falloff / 2), low=_FLAT / 2, high=400),
            Unknown("beam offset along y", laser.offset[0], 0.3 * diagonal, "m", low=-diagonal, high=diagonal),
            Unknown("beam offset along x", laser.offset[1], 0.3 * diagonal, "m", low=-diagonal, high=diagonal),
            Unknown("phase scale", slm.phase_scale, 0.15, "", True, 0.25, 2),
            Unknown("crosstalk", max(slm.crosstalk, 0.5), 0.4, "px", True, _SHARP, 3.9),
            Unknown("unmodulated field, real", slm.glass_field.real, 0.15, low=-0.65, high=0.65),
            Unknown("unmodulated field, imaginary", slm.glass_field.imag, 0.15, low=-0.65, high=0.65),
        ]
        for k, value in enumerate(_padded(slm.phase_curve if slm.bends else (), _CURVE_TERMS), start=1):
            self.all.append(Unknown(f"phase curve {k}", value, 0.6 / k, "rad", k == 1))

    def rig(self, values: Mapping[str, float]) -> Realization:
        """The rig with these values."""
        rig = self._rig

        def offset(part: str) -> tuple[float, float]:
            return values[f"{part} offset along y"], values[f"{part} offset along x"]

        camera = {"offset": offset("camera"), "rotation": values["camera rotation"]}
        camera |= {"magnification": values["magnification"], "defocus": values["camera defocus"]}
        laser = {"diameter": min(self._diagonal / math.sqrt(values["beam falloff"]), 0.5), "offset": offset("beam")}
        glass = complex(values["unmodulated field, real"], values["unmodulated field, imaginary"])
        slm = {
            "phase_scale": values["phase scale"],
            "phase_curve": tuple(values[f"phase curve {k + 1}"] for k in range(_CURVE_TERMS)),
            "straightened": False,
            "crosstalk": values["crosstalk"],
            "unmodulated": abs(glass) ** 2,
            "unmodulated_phase": cmath.phase(glass),
        }
        plates = {
            name: plate.model_copy(
                update={"zernike": tuple(values.get(_term(name, n), 0.0) for n in range(len(TERMS)))}
            )
            for name, plate in self._plates.items()
        }
        elements: list[Element] = [plates[ON_SLM]]
        for element in rig.elements:
            if element is self._stop and self._stop_moves:
                elements.append(
                    element.model_copy(update={"diameter": values["iris diameter"], "offset": offset("iris")})
                )
            elif element.name not in plates:
                elements.append(element)
            if element is self._stop:
                elements.append(plates[IN_PUPIL])
        parts = {
            "camera": rig.camera.model_copy(update=camera),
            "laser": rig.laser.model_copy(update=laser | {"profile": "gaussian" if self._is_gaussian else "flat"}),
            "slm": rig.slm.model_copy(update=slm),
        }
        return rig.model_copy(update=parts | {"elements": tuple(elements)})

    def simplified(self, rig: Realization) -> Realization:
        """A fitted rig without the effects that are too small to matter."""
        slm, laser = rig.slm, rig.laser
        if slm.crosstalk <= _SHARP:
            slm = slm.model_copy(update={"crosstalk": 0.0})
        if laser.field_stop and (self._diagonal / (laser.diameter or self._diagonal)) ** 2 < _FLAT:
            laser = Laser(**laser.model_dump(exclude={"profile", "diameter", "offset"}))
        return rig.model_copy(update={"slm": slm, "laser": laser})


def _term(plate: str, number: int) -> str:
    return f"{TERMS[number]} {'on the SLM' if plate == ON_SLM else 'in the pupil'}"


def _padded(values: tuple[float, ...], count: int) -> list[float]:
    return [*values, *[0.0] * count][:count]
