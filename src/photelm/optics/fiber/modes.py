"""The guided modes of a round fiber in the scalar (LP) approximation.

The solvers work in units of the core radius. With V the normalized frequency, a mode has the
transverse wavenumber u on the axis and the decay constant w in the cladding, and u^2 + w^2 = V^2.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.special import jn_zeros, jv, kve

from photelm.common.types import Array

_CUTOFF_MARGIN = 1.0  # rad/m; closer to cutoff, a mode's tail is wider than any real cladding
_CELLS_PER_V = 24  # radial cells in the core, per unit of V


@dataclass(frozen=True, eq=False, repr=False)
class FiberModes:
    """The modes of one polarization, in order of falling propagation constant."""

    beta: Array
    """(modes,) propagation constants in rad/m."""
    azimuthal: Array
    """(modes,) the order l: the mode varies as cos(l phi) for l >= 0, and as sin(|l| phi) otherwise."""
    radial: Array
    """(modes,) the radial order, counted from 1."""
    radii: Array
    """(radii,) where `profiles` is tabulated, in m."""
    _tabulate: Callable[[], Array]

    def __len__(self) -> int:
        return len(self.beta)

    def __repr__(self) -> str:
        return f"FiberModes({len(self):,} modes)"

    @cached_property
    def profiles(self) -> Array:
        """(modes, radii) radial fields R in 1/m, with the integral of R^2 2 pi r dr equal to 1."""
        return self._tabulate()

    def fields(self, y: Array, x: Array) -> Array:
        """(modes, y, x) real fields of unit power, in 1/m, at the given coordinates in m.

        Args:
            y: (y,) positions in m.
            x: (x,) positions in m.
        """
        return mode_fields(self.radii, self.profiles, self.azimuthal, y, x)


def mode_fields(radii: Array, profiles: Array, azimuthal: Array, y: Array, x: Array) -> Array:
    """(modes, y, x) fields from tabulated radial profiles and azimuthal orders.

    Args:
        radii: (radii,) in m.
        profiles: (modes, radii) in 1/m.
        azimuthal: (modes,) the orders l, negative for a sine.
        y: (y,) positions in m.
        x: (x,) positions in m.
    """
    radius, angle = np.hypot(y[:, None], x), np.arctan2(y[:, None], x)
    fields = np.empty((len(profiles), *radius.shape), np.float32)
    for order in np.unique(azimuthal):
        around = math.sqrt(2) * (np.cos if order > 0 else np.sin)(abs(order) * angle) if order else 1.0
        for mode in np.flatnonzero(azimuthal == order):
            fields[mode] = np.interp(radius, radii, profiles[mode], right=0) * around
    return fields


@lru_cache(maxsize=8)
def solve_modes(graded: bool, core_radius: float, na: float, n_core: float, wavelength: float) -> FiberModes:
    """All guided modes of a step-index fiber, or of a parabolic one with a uniform cladding.

    Args:
        core_radius: In m.
        wavelength: In vacuum, in m.
    """
    k = 2 * math.pi / wavelength
    v, cutoff = k * core_radius * na, k * math.sqrt(n_core**2 - na**2)
    least_w = core_radius * math.sqrt(_CUTOFF_MARGIN * (2 * cutoff + _CUTOFF_MARGIN))
    edges = _radial_cells(v, least_w)
    order, w, tabulate = (_solve_parabolic if graded else _solve_step)(v, least_w, edges)
    radial = np.arange(len(order)) - np.searchsorted(order, order) + 1
    beta = np.sqrt(cutoff**2 + (w / core_radius) ** 2)
    # Every order above zero gives a cosine and a sine mode.
    row = np.concatenate([np.arange(len(order)), np.flatnonzero(order)])
    azimuthal = np.concatenate([order, -order[order > 0]])
    ranking = np.argsort(-beta[row], kind="stable")
    row = row[ranking]
    radii = core_radius * (edges[1:] + edges[:-1]) / 2
    return FiberModes(
        beta[row], azimuthal[ranking], radial[row], radii, lambda: tabulate().astype(np.float32)[row] / core_radius
    )


Solution = tuple[Array, Array, Callable[[], Array]]
"""Azimuthal orders (ascending), decay constants w (falling within an order), and a maker of profiles."""


def _radial_cells(v: float, least_w: float) -> Array:
    """Cell edges: even in the core, whose rim is one of them, then growing out to the longest tail."""
    cells = max(1000, math.ceil(_CELLS_PER_V * v))
    growth = 1.02
    outer = math.ceil(math.log1p(10 / least_w * cells * (growth - 1)) / math.log(growth))
    return np.concatenate([np.linspace(0, 1, cells + 1), 1 + np.cumsum(growth ** np.arange(outer)) / cells])


def _solve_step(v: float, least_w: float, edges: Array) -> Solution:
    """Roots of u J_{l-1}(u) / J_l(u) = -w K_{l-1}(w) / K_l(w), one between the zeros of J_{l-1} and J_l."""
    most_u = math.sqrt(max(v**2 - least_w**2, 0))
    orders: list[Array] = []
    lows, highs = [], []
    cutoffs = np.concatenate([[0.0], jn_zeros(1, int(v / math.pi) + 1)])
    while not orders or cutoffs[0] < most_u:
        cutoffs = cutoffs[cutoffs < most_u]
        zeros = jn_zeros(len(orders), len(cutoffs) + 1)
        orders.append(np.full(len(cutoffs), len(orders)))
        lows.append(cutoffs)
        highs.append(np.minimum(zeros[:-1], most_u))
        cutoffs = zeros
    order, low, high = map(np.concatenate, (orders, lows, highs))

    def past_root(u: Array) -> Array:
        w = np.sqrt(v**2 - u**2)
        return np.asarray(u * jv(order - 1, u) / jv(order, u) + w * _bessel_k(order, w)[1] < 0)

    guided = (high < most_u) | past_root(np.where(high < most_u, (low + high) / 2, high))
    order, low, high = order[guided], low[guided], high[guided]
    for _ in range(40):
        middle = (low + high) / 2
        past = past_root(middle)
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    u = (low + high) / 2
    w = np.sqrt(v**2 - u**2)

    def tabulate() -> Array:
        radii = (edges[1:] + edges[:-1]) / 2
        log_rim, ratio = _bessel_k(order, w)
        core = jv(order[:, None], np.outer(u, radii[radii < 1])) / jv(order, u)[:, None]
        cladding = np.exp(_bessel_k(order, np.outer(w, radii[radii > 1]))[0] - log_rim[:, None])
        power = math.pi * (v / u) ** 2 * ratio * (ratio + 2 * order / w)
        return np.asarray(np.hstack([core, cladding]) / np.sqrt(power)[:, None])

    return order, w, tabulate


def _bessel_k(order: Array, x: Array) -> tuple[Array, Array]:
    """log K_l(x) and K_{l-1}(x) / K_l(x) for ascending orders, by a recurrence that cannot overflow."""
    log_k, ratio = np.log(kve(0, x)) - x, kve(1, x) / kve(0, x)
    for step in range(order.max(initial=0)):
        rest = slice(np.searchsorted(order, step, side="right"), None)
        ratio[rest] = 1 / (ratio[rest] + 2 * step / x[rest])
        log_k[rest] -= np.log(ratio[rest])
    return log_k, ratio


def _solve_parabolic(v: float, least_w: float, edges: Array) -> Solution:
    """One symmetric tridiagonal eigenproblem for w^2 per azimuthal order, by finite volumes."""
    radii = (edges[1:] + edges[:-1]) / 2
    area = radii * np.diff(edges)
    flux = edges[1:-1] / np.diff(radii)
    diagonal = v**2 * np.maximum(1 - radii**2, 0) - (np.append(flux, 0) + np.append(0, flux)) / area
    coupling = flux / np.sqrt(area[1:] * area[:-1])
    orders: list[Array] = []
    decays, vectors = [], []
    while not orders or len(orders[-1]):
        order = len(orders)
        squares, shapes = eigh_tridiagonal(
            diagonal - (order / radii) ** 2, coupling, select="v", select_range=(least_w**2, v**2 + least_w**2 + 1)
        )
        orders.append(np.full(len(squares), order))
        decays.append(np.sqrt(squares[::-1]))
        vectors.append(shapes.T[::-1].astype(np.float32))
    profiles = np.concatenate(vectors) / np.sqrt(2 * math.pi * area)
    return np.concatenate(orders), np.concatenate(decays), lambda: profiles
