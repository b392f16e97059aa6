"""One transverse direction of the light: its basis, and the grid that holds it further on."""

import math
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics.engine.fresnel import pixel_response, sample_response

MAX_SAMPLES = 4096
MAX_NODES = 40_000
_MIN_SAMPLES = 48  # across an opening, however small, so that its diffraction pattern is kept


@dataclass(frozen=True)
class Axis:
    """An orthonormal basis along one direction, so that a squared coefficient is a power.

    Attributes:
        count: The number of basis functions.
        pitch: Their spacing, in m.
        center: The middle of the grid, in m from the optical axis.
        fill: For pixels, the share of the pitch that is open. None for the sinc functions of a band-limited field.
        tilt: A phase ramp across the grid, in cycles/m.
    """

    count: int
    pitch: float
    center: float = 0.0
    fill: float | None = None
    tilt: float = 0.0

    @property
    def positions(self) -> Array:
        """(count,) the center of each basis function, in m."""
        return self.center + self.pitch * (np.arange(self.count) - (self.count - 1) / 2)

    @property
    def edges(self) -> Array:
        """(count + 1,) the borders between them, in m."""
        return self.center + self.pitch * (np.arange(self.count + 1) - self.count / 2)

    @property
    def reach(self) -> float:
        """The greatest distance from the optical axis."""
        return abs(self.center) + self.count * self.pitch / 2


@dataclass(frozen=True, eq=False, repr=False)
class Section:
    """The light along one direction: sampled some way back, and propagated exactly from there.

    Attributes:
        axis: The basis on which it was last sampled.
        wavelength: In m.
        sampling: Makes every grid this many times finer.
        ray: (2, 2) the ray matrix of the lenses and distances that it has passed since.
    """

    axis: Axis
    wavelength: float
    sampling: float = 1.0
    ray: Array = field(default_factory=lambda: np.eye(2))

    def through(self, ray: Array) -> Self:
        """The light after more lenses or distances.

        Args:
            ray: (2, 2) their ray matrix.
        """
        return replace(self, ray=ray @ self.ray)

    def is_like(self, other: "Section") -> bool:
        """Whether the light is the same in both, as it is along y and x in a round rig. Then one needs working out."""
        return self.axis == other.axis and np.array_equal(self.ray, other.ray)

    def at(self, points: Array) -> Array:
        """The field of each basis function at `points`: (points, axis.count), in m^-1/2.

        Args:
            points: (points,) positions in m.
        """
        axis = self.axis
        if axis.fill is None:
            return sample_response(points, axis.positions, axis.pitch, self.ray, self.wavelength)
        width = axis.fill * axis.pitch
        return pixel_response(points, axis.positions, width, axis.tilt, self.ray, self.wavelength)

    @property
    def reach(self) -> float:
        """How far from the optical axis the light extends here, in m."""
        (a, b), _ = np.abs(self.ray)
        return float(a * self.axis.reach + b * self.wavelength * self._source_band)

    @property
    def finest_detail(self) -> float:
        """The spacing in m at which samples hold the field here, apart from its curvature (Nyquist's limit)."""
        return float(0.5 / self._narrowest()[1])

    def nodes(self, edges: Array, band: float | None = None) -> tuple[Array, Array]:
        """Points (n,) and weights (intervals, n) of a Gauss-Legendre rule for each interval.

        Args:
            edges: (intervals + 1,) the intervals' borders, in m.
            band: None to integrate the intensity. Otherwise the integrand is the field times a function of this
                band, in cycles/m.
        """
        curvature, own_band = self._narrowest(orders=3)
        breaks = edges
        if self._shows_pixels(orders=3):
            opening = (self.axis.fill or 1) * self.axis.pitch / 2
            images = self.ray[0, 0] * np.concatenate([self.axis.positions - opening, self.axis.positions + opening])
            breaks = np.union1d(edges, images[(images > edges[0]) & (images < edges[-1])])
            breaks = breaks[np.diff(breaks, prepend=-np.inf) > 1e-9 * self.axis.pitch]
        chirp = abs(curvature) * np.abs(edges).max() / self.wavelength
        frequency = 2 * own_band if band is None else own_band + chirp + band
        widths = np.diff(breaks)
        orders = np.ceil((np.pi * frequency * widths / 2 + 2) * self.sampling)
        _check_size(orders.sum(), MAX_NODES)
        rules = [_gauss(int(order)) for order in orders]
        points = np.concatenate([x0 + w * t for x0, w, (t, _) in zip(breaks, widths, rules, strict=False)])
        weights = np.zeros((len(edges) - 1, len(points)))
        interval = np.clip(np.searchsorted(edges, points) - 1, 0, len(edges) - 2)
        weights[interval, np.arange(len(points))] = np.concatenate(
            [width * rule for width, (_, rule) in zip(widths, rules, strict=True)]
        )
        return points, weights

    def onto(self, axis: Axis) -> Array:
        """The overlap (axis.count, self.axis.count) of the light with another basis in this plane."""
        if axis.fill is not None:
            width = axis.fill * axis.pitch
            if axis.fill == 1:
                points, weights = self.nodes(axis.edges, band=0.0)
                return np.asarray(weights @ self.at(points) / np.sqrt(width))
            points, weights = self.nodes((axis.positions[:, None] + [-width / 2, width / 2]).ravel(), band=0.0)
            return np.asarray(weights[::2] @ self.at(points) / np.sqrt(width))
        # A sinc has long tails, so light just outside the grid overlaps it too.
        band = 0.5 / axis.pitch + abs(axis.tilt)
        points, weights = self.nodes(replace(axis, count=axis.count + 16).edges, band=band)
        sincs = np.sinc((points - axis.positions[:, None]) / axis.pitch) / np.sqrt(axis.pitch)
        return np.asarray((sincs * (weights.sum(0) * np.exp(-2j * np.pi * axis.tilt * points))) @ self.at(points))

    def sampled(self, center: float, half_width: float, added_band: float | None) -> tuple[Self, Array]:
        """The light on a grid over an opening, and the matrix (new count, old count) that takes it there.

        The grid leaves room for the spatial frequencies that the opening adds: `added_band` cycles/m,
        or by default those of a hard edge. The wavefront's curvature stays in `ray`, unsampled.

        Args:
            center: Of the opening, in m.
            half_width: Of the opening, in m.
            added_band: In cycles/m, or None for a hard edge.
        """
        curvature, band = self._narrowest()
        low, high = max(center - half_width, -self.reach), min(center + half_width, self.reach)
        if low >= high:
            raise PhotelmError("the opening lies outside the beam. Reduce its offset.")
        band = 2 * band if added_band is None else band + added_band
        pitch = min(0.5 / band, (high - low) / _MIN_SAMPLES) / self.sampling
        _check_size((high - low) / pitch, MAX_SAMPLES)
        axis = Axis(math.ceil((high - low) / pitch) + 2, pitch, (low + high) / 2)
        flat = self.through(np.array([[1, 0], [-curvature, 1]]))
        matrix = flat.onto(axis) if self._shows_pixels() else flat.at(axis.positions) * np.sqrt(pitch)
        return replace(self, axis=axis, ray=np.array([[1, 0], [curvature, 1]])), matrix

    @property
    def _source_band(self) -> float:
        """Cycles/m either side of the axis: all of a sampled field, the main lobe of a pixel."""
        return (0.5 if self.axis.fill is None else 1.0) / self.axis.pitch

    def _is_far(self, orders: float) -> bool:
        """Whether the source's width, rather than its finest detail, limits the detail here."""
        (a, b), _ = np.abs(self.ray)
        return bool(a * self.axis.reach < b * self.wavelength * self._source_band * orders)

    def _shows_pixels(self, orders: float = 1) -> bool:
        return self.axis.fill is not None and not self._is_far(orders)

    def _narrowest(self, orders: float = 1) -> tuple[float, float]:
        """The curvature (1/m) that leaves the least band (cycles/m) when removed, and that band."""
        (a, b), (c, d) = self.ray
        orders = 1 if self.axis.fill is None else orders
        if self._is_far(orders):
            return d / b, self.axis.reach / abs(self.wavelength * b)
        return c / a, orders * self._source_band / abs(a)


@cache
def _gauss(order: int) -> tuple[Array, Array]:
    """Gauss-Legendre points and weights on [0, 1], in panels where one rule would be very long."""
    panels = math.ceil(order / 64)
    points, weights = np.polynomial.legendre.leggauss(order if panels == 1 else 72)
    return ((np.arange(panels)[:, None] + (points + 1) / 2) / panels).ravel(), np.tile(weights / 2 / panels, panels)


def _check_size(count: float, limit: int) -> None:
    if count > limit:
        raise PhotelmError(
            f"the light here needs {count:,.0f} samples across, and the limit is {limit:,}. "
            "Narrow the beam or the opening, or put an iris in front of it."
        )
