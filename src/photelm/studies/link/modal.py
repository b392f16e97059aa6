"""The training screens as small matrices between a few modes, which can be turned by any angle."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from photelm.common.devices import like, phasor
from photelm.common.resources import require_memory
from photelm.common.types import Array, Progress
from photelm.optics.atmosphere.beams import Beams, disk_modes, orthonormal
from photelm.optics.elements.stops import disk_cover
from photelm.studies.link.transmissions import Transmissions

_KEPT_POWER, _MOST_MODES = 0.98, 72
_FINEST = 40  # the radial wavenumber, times the radius, of the disk's modes from which the few are made
_FAITHFUL = 0.995  # the share of an alphabet's power that round modes must hold, to be sent in its place


@dataclass(frozen=True, eq=False)
class ModalChannel:
    """From the transmitter's beams to the modes that hold most of the light behind the tip-tilt mirror.

    Attributes:
        matrices: (screens, beams, modes). Those of the test screens are left at 0.
        modes: (modes, y, x) orthonormal, in the receiver's window, and the brightest first.
        orders: (modes,) how often each one's phase winds around the axis.
        sent_orders: (beams,) likewise; None if the beams have no such number, so that nothing can be turned.
        kept_power: The share of the arriving light that the modes hold.
    """

    matrices: Array
    modes: Array
    orders: Array
    sent_orders: Array | None
    kept_power: float

    @classmethod
    def of(cls, sent: Transmissions, progress: Progress) -> Self:
        """Send the beams through all screens."""
        window, beams, typical = sent.path.window, sent.path.beams, sent.trial.tracked().fields
        rim = np.sqrt(disk_cover(window, window, 2 * window.reach).clip(0))
        modes, orders, kept = round_modes(typical.reshape(-1, *rim.shape), rim, _KEPT_POWER, _MOST_MODES)
        shape = len(sent.r0s), sent.screens, len(beams.fields), len(modes)
        require_memory(8 * math.prod(shape), "holding the screens", "Use fewer screens or strengths.")
        matrices, onto = np.zeros(shape, np.complex64), modes.reshape(len(modes), -1).conj().T
        for level, own in enumerate(matrices):
            done = 0
            for arrival in sent.arrivals(level):
                fields = arrival.tracked().fields
                own[done : done + len(fields)] = fields.reshape(*fields.shape[:2], -1) @ onto
                done += len(fields)
                progress("Screens", level * sent.screens + done, len(sent.r0s) * sent.screens)
        matrices[:, sent.screens - sent.n_tested :] = 0
        return cls(matrices.reshape(-1, *shape[2:]), modes, orders, beams.orders, kept)

    def arriving(self, symbols: Array, screens: Array, rng: np.random.Generator | None) -> Array:
        """(frames, modes) amplitudes. Turbulence has no preferred direction, so a turned screen is as good as new.

        Args:
            symbols: (frames, beams) what is sent, in NumPy or in PyTorch.
            screens: (frames,) their numbers.
            rng: Turns each screen by an angle of its own; None to leave them.
        """
        matrices = like(symbols, self.matrices[screens])
        if rng is None or self.sent_orders is None:
            return (symbols[:, None] @ matrices)[:, 0]
        angles = rng.uniform(0, 2 * np.pi, (len(screens), 1))
        back, forth = (phasor((angles * own).astype(np.float32)) for own in (-self.sent_orders, self.orders))
        amplitudes: Array = ((symbols * like(symbols, back))[:, None] @ matrices)[:, 0] * like(symbols, forth)
        return amplitudes


def round_modes(fields: Array, rim: Array, share: float, most: int) -> tuple[Array, Array, float]:
    """The few modes of definite angular order that best hold some fields, however those are turned or mirrored.

    Args:
        fields: (count, size, size) complex amplitudes within the inscribed disk.
        rim: (size, size) the amplitude that this disk passes.
        share: Of the power, that is enough.

    Returns:
        The orthonormal modes (modes, size, size), their orders, and the share that they hold.
    """
    size = len(rim)
    positions = (np.arange(size) - (size - 1) / 2) / (size / 2)
    disk, orders = disk_modes(positions, min(_FINEST, 1.1 * size), is_dark_rim=False)
    flat = fields.reshape(len(fields), -1)
    found: list[tuple[float, int, Array]] = []
    for order in np.unique(np.abs(orders)):
        own = orthonormal(disk[orders == order] * rim).reshape(-1, size**2)
        amplitudes = np.vstack([flat @ own.conj().T, flat @ own.T])  # the conjugates are the modes of -order
        powers, mixtures = np.linalg.eigh((amplitudes.conj().T @ amplitudes).real / 2)
        for power, mode in zip(powers, mixtures.T @ own, strict=True):
            found += [(power, order, mode), (power, -order, mode.conj())] if order else [(power, 0, mode)]
    found.sort(key=lambda own: -own[0])
    held = np.cumsum([own[0] for own in found]) / np.vdot(flat, flat).real
    count = min(int(np.searchsorted(held, share)) + 1, most, len(found))
    _, kept_orders, modes = map(np.array, zip(*found[:count], strict=True))
    return orthonormal(modes.reshape(count, size, size)).astype(np.complex64), kept_orders, float(held[count - 1])


def turnable(sent: Transmissions) -> Transmissions:
    """The same experiment, with its symbols made of round modes if a few of those can stand for them."""
    beams = sent.path.beams
    if beams.orders is not None:
        return sent
    fields = sent.transmitted
    rim = np.sqrt(disk_cover(beams.grid, beams.grid, 2 * beams.grid.reach).clip(0))
    modes, orders, kept = round_modes(fields, rim, 1 - (1 - _FAITHFUL) / 5, _MOST_MODES)
    if kept < _FAITHFUL:
        return sent
    mixing = fields.reshape(len(fields), -1) @ modes.reshape(len(modes), -1).conj().T
    return replace(sent, beams=Beams(modes, beams.pitch, orders), symbols=replace(sent.alphabet, mixing=mixing))
