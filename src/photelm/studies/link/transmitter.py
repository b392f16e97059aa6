"""All that a transmitter can send through its aperture, and the simple alphabets among that."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics import Channel
from photelm.optics.atmosphere.beams import Beams, disk_modes, hermite_gauss, laguerre_gauss, orthonormal
from photelm.optics.drawing import rounded
from photelm.optics.engine.sampling import Axis
from photelm.studies.link.alphabets import Alphabet, hermite_orders, oam_orders

WAISTS_ACROSS = 5.1  # the aperture that passes 99% of the mode l = 5
_BEYOND_REACH = 3  # modes a little finer than the receiver's aperture still help to shape the others
_USUAL_MODES, _MOST_SAMPLES = 45, 256
_LEAST_KEPT = 0.5  # of a field's power. If less of it can be sent, it is not made up to full power


@dataclass(frozen=True, eq=False)
class Transmitter:
    """An SLM behind a round aperture, which shapes amplitude and phase.

    Attributes:
        diameter: In m.
        wavelength: In m.
    """

    diameter: float
    channel: Channel
    wavelength: float
    n_symbols: int

    @cached_property
    def beams(self) -> Beams:
        """Orthonormal modes that are dark at the rim, and are focused as far as it takes to meet the receiver."""
        band = self._finest / (math.pi * self.diameter) + self.diameter / 2 * self._focus / self.wavelength
        count = 2 * math.ceil(2 * band * self.diameter) + 4
        if count > _MOST_SAMPLES:
            raise PhotelmError("so wide a transmitter must be focused too sharply for so near a receiver. Narrow it.")
        grid = Axis(count, self.diameter / (count - 4))
        modes, orders = disk_modes(2 * grid.positions / self.diameter, self._finest, is_dark_rim=True)
        return Beams((orthonormal(modes) * self._lens(grid.positions, 1)).astype(np.complex64), grid.pitch, orders)

    def sending(self, title: str, fields: Array, recipe: str = "") -> Alphabet:
        """The nearest that it can send to some fields (symbols, y, x) of unit power on its own grid."""
        mixing = fields.reshape(len(fields), -1) @ self.beams.fields.reshape(len(self.beams.fields), -1).conj().T
        mixing /= np.linalg.norm(mixing, axis=1, keepdims=True).clip(math.sqrt(_LEAST_KEPT))
        return replace(Alphabet.numbered(title, len(fields), mixing.astype(np.complex64)), recipe=recipe)

    def oam(self, step: int, size: float, focus: float) -> Alphabet:
        """Modes of one ring, whose l are a step apart.

        Args:
            size: The widest ring's radius, over the aperture's.
            focus: The wavefront's curvature, over that of `beams`.
        """
        orders, x = oam_orders(self.n_symbols, step), self.beams.grid.positions
        waist = size * self.diameter / 2 / math.sqrt(max(map(abs, orders)) + 1)
        fields = np.array([laguerre_gauss(order, 0, waist, x, x) for order in orders])
        title = "OAM modes" + f" in steps of {step}" * (step > 1)
        return self.sending(title, fields * self.beams.pitch * self._lens(x, focus), self._recipe(waist, focus))

    def hermite(self, size: float, focus: float) -> Alphabet:
        """The lowest Hermite-Gauss modes, with `size` and `focus` as for `oam`."""
        modes, x = hermite_orders(self.n_symbols), self.beams.grid.positions
        waist = size * self.diameter / 2 / math.sqrt(max(map(sum, modes)) + 1)
        fields = np.array([hermite_gauss(*mode, waist, x, x) for mode in modes])
        return self.sending(
            "Hermite-Gauss modes", fields * self.beams.pitch * self._lens(x, focus), self._recipe(waist, focus)
        )

    def gaussians(self, layout: str, spread: float, lean: float, size: float) -> Alphabet:
        """Gaussian beams that are shifted and tilted in proportion to their places in a layout.

        Args:
            layout: "rings", "spiral" or "square".
            spread: Of the outermost, as a share of what the two apertures allow.
            lean: In degrees. At 0 they leave apart and arrive together, and at 90 the reverse.
            size: Their waist, over that of the beam which is equally at ease in both apertures.
        """
        x, radius = self.beams.grid.positions, self.diameter / 2
        band = min(self._reachable, self._finest) / (2 * math.pi * radius)  # cycles/m
        waist = size * math.sqrt(radius / (math.pi * band))
        places, angle = spread * _layout(layout, self.n_symbols), math.radians(lean)
        down, across = (
            np.exp(
                -(((x - own * radius * math.cos(angle)) / waist) ** 2) + 2j * np.pi * own * band * math.sin(angle) * x
            )
            for own in (places.imag[:, None], places.real[:, None])
        )
        fields = down[:, :, None] * across[:, None] * (math.sqrt(2 / math.pi) / waist * self.beams.pitch)
        shift, tilt = spread * radius * math.cos(angle), spread * band * self.wavelength * math.sin(angle)
        outermost = f"the outermost {rounded(shift)} off the axis, and tilted outward by {1e6 * tilt:.3g} µrad"
        return self.sending(
            "Gaussian beams", fields * self._lens(x, 1), f"{self._recipe(waist, 1)}; {layout}, {outermost}"
        )

    def _recipe(self, waist: float, focus: float) -> str:
        lens = f"behind a lens of {1 / (focus * self._focus):,.0f} m" if focus * self._focus else "collimated"
        return f"waist {rounded(waist)}, {lens}"

    @property
    def _reachable(self) -> float:
        """The radial wavenumber, times the radius, of the finest mode whose focus falls within the receiver."""
        if not (self.channel.distance and self.channel.aperture):
            return math.inf
        return math.pi * self.diameter * self.channel.aperture / (2 * self.wavelength * self.channel.distance)

    @property
    def _finest(self) -> float:
        """Likewise of the finest mode that is used. About a (a - 2) / 4 modes lie below a."""
        enough = 1 + math.sqrt(1 + 4 * max(_USUAL_MODES, 1.2 * self.n_symbols))
        return max(min(self._reachable + _BEYOND_REACH, enough), 2 * _BEYOND_REACH)

    @property
    def _focus(self) -> float:
        """In 1/m: the least curvature at which geometry and diffraction together stay within the receiver."""
        if self._reachable == math.inf:
            return 0.0
        assert self.channel.aperture
        room = math.sqrt(max(0, 1 - (self._finest / self._reachable) ** 2))
        return max(0, 1 - room * self.channel.aperture / self.diameter) / self.channel.distance

    def _lens(self, positions: Array, share: float) -> Array:
        line = np.exp(-1j * np.pi * share * self._focus / self.wavelength * positions**2)
        return np.outer(line, line)


def _layout(kind: str, count: int) -> Array:
    """(count,) well separated points as complex numbers, of which the outermost has the size 1."""
    if kind == "spiral":  # as a sunflower's seeds
        number = np.arange(count)
        points = np.sqrt(number + 0.5) * np.exp(1j * np.pi * (3 - math.sqrt(5)) * number)
    elif kind == "square":
        side = 2 * math.ceil(math.sqrt(count)) - 2 + math.ceil(math.sqrt(count)) % 2
        line = np.arange(side) - (side - 1) / 2
        points = (line + 1j * line[:, None]).ravel()
        points = points[np.argsort(np.abs(points), kind="stable")[:count]]
    else:  # each ring holds about 2 pi more than the last, and the rings are as far apart as their points
        rings: list[int] = []
        while (left := count - sum(rings)) > 0:
            rings.append(left if left <= 5 else min(left, round(math.sqrt(4 * math.pi * left) - math.pi - 0.4)))
        points = np.concatenate([own * (own > 1) * np.exp(2j * np.pi * (np.arange(own) + 0.5) / own) for own in rings])
    return np.asarray(points / np.abs(points).max())
