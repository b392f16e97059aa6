"""The fiber paper's benches, and the values that must be assumed to simulate them."""

from dataclasses import dataclass, replace
from typing import Any

from photelm.rig import Rig

_PRESET_WAVELENGTH = 633e-9
_PRESET_IRIS = 1.2e-3


@dataclass(frozen=True)
class Assumptions:
    """What the paper does not state."""

    offset: float = 0.5
    """Of the launch from the fiber's axis, in core radii. No real launch is centered."""
    mixing: float = 0.03
    """`fiber.mixing` of a loose fiber."""
    pellets: float = 1.0
    """`fiber.mixing` under the weighted pellets."""
    loss: float = 0.5
    """`fiber.mode_dependent_loss` in dB per m."""
    linewidth: float = 0.0
    """In Hz. At 0 the loop's round trips add in field, as in the paper's own model."""
    saturation: float = 0.3
    """The share of the lit pixels that the long exposure saturates."""
    high_attenuation: float = 12.0
    """In dB: the loop's strongest attenuation."""
    wavelength: float = _PRESET_WAVELENGTH
    """In m."""
    features: int | None = None
    """Of the camera; None for all of its 4,096 pixels."""

    def rigs(self) -> dict[str, Rig]:
        """The paper's benches by name."""
        pellets = {"fiber.mixing": self.pellets}
        saturated = {"camera.saturation": self.saturation}
        # Outside the loop, the modes' delays are far too short for such a linewidth to matter.
        loop = {"laser.linewidth": self.linewidth}
        return {
            "25 um": self._rig("fiber-25um", {}),
            "50 um": self._rig("fiber-50um", {}),
            "OM1": self._rig("fiber", {}),
            "2 m": self._rig("fiber", {"fiber.length": 2}),
            "3 m": self._rig("fiber", {"fiber.length": 3}),
            "pellets": self._rig("fiber", pellets),
            "saturated": self._rig("fiber", saturated),
            "pellets, saturated": self._rig("fiber", pellets | saturated),
            "0 dB": self._rig("fiber-loop", loop | {"fiber.attenuation": 0}),
            "6 dB": self._rig("fiber-loop", loop | {"fiber.attenuation": 6}),
            "high dB": self._rig("fiber-loop", loop | {"fiber.attenuation": self.high_attenuation}),
        }

    def alternatives(self) -> dict[str, "Assumptions"]:
        """Other plausible values by name, with one assumption changed in each."""
        return {
            "centered launch": replace(self, offset=0.0),
            "launch at 0.8 radii": replace(self, offset=0.8),
            "loose mixing 0.3": replace(self, mixing=0.3),
            "pellet mixing 0.3": replace(self, pellets=0.3),
            "pellet mixing 3": replace(self, pellets=3.0),
            "loss 3 dB/m": replace(self, loss=3.0),
            "linewidth 150 MHz": replace(self, linewidth=150e6),
            "5% saturated": replace(self, saturation=0.05),
            "60% saturated": replace(self, saturation=0.6),
            "high attenuation 20 dB": replace(self, high_attenuation=20.0),
            "1550 nm": replace(self, wavelength=1550e-9),
            "a quarter of the features": replace(self, features=max(1, (self.features or 4096) // 4)),
        }

    def described(self) -> list[tuple[str, str]]:
        """Rows of a quantity and its assumed value."""
        return [
            ("Launch offset", f"{self.offset:g} core radii"),
            ("Mixing of a loose fiber", f"{self.mixing:g}"),
            ("Mixing under pellets", f"{self.pellets:g}"),
            ("Mode-dependent loss", f"{self.loss:g} dB/m"),
            ("Linewidth", f"{self.linewidth / 1e6:g} MHz"),
            ("Lit pixels saturated by the long exposure", f"{self.saturation:.0%}"),
            ("High attenuation in the loop", f"{self.high_attenuation:g} dB"),
            ("Wavelength", f"{1e9 * self.wavelength:.0f} nm"),
            ("Camera features", f"{self.features or 4096:,}"),
        ]

    def _rig(self, preset: str, own: dict[str, Any]) -> Rig:
        rig = Rig.load(preset)
        radius = next(dict(element)["core_diameter"] / 2 for element in rig.elements if element.name == "fiber")
        common = {
            "fiber.launch_offset": [0, self.offset * radius],
            "fiber.mixing": self.mixing,
            "fiber.mode_dependent_loss": self.loss,
            "laser.wavelength": self.wavelength,
            "iris.diameter": _PRESET_IRIS * self.wavelength / _PRESET_WAVELENGTH,  # passes the same detail
            "camera.pixel_pitch": "8 um",  # the image of the core just fits on the sensor
        }
        return rig.with_settings(common | own).with_features(self.features)
