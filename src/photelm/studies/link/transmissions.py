"""What is sent through a link: every mode, through every screen, at every strength of turbulence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES, check_seed
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation import Problem, Split
from photelm.optics.atmosphere.channel import Channel
from photelm.optics.atmosphere.propagation import Air, SampledChannel
from photelm.optics.atmosphere.turbulence import cn2_integral, strehl_from_r0
from photelm.readout import soft

_MOST_FRAMES = 2_000_000
_KEPT_VALUES = 5e7  # fields with fewer samples than this in all are made only once


class Arrival(NamedTuple):
    """A block's first screen (y, x) in rad, its fields (screens, modes, y, x), and a Gaussian's (screens, y, x)."""

    screen: Array
    fields: Array
    gaussian: Array


class Labels(NamedTuple):
    """For each frame the number of its strength, of its screen over all strengths, and of its mode."""

    level: Array
    screen: Array
    mode: Array


@dataclass(frozen=True, eq=False)
class Transmissions:
    """The frames of an experiment, ordered by strength, then by screen, then by mode. Their fields are made on demand.

    Attributes:
        channel: The modes and the path.
        wavelength: In m.
        r0s: Fried's parameter at each strength, in m; infinite in still air.
        screens: How many independent screens each strength has. The last fifth is for testing.
        seed: Fixes the screens, the receiver's random parts and the noise.
    """

    channel: Channel
    wavelength: float
    r0s: tuple[float, ...]
    screens: int
    seed: int

    def __post_init__(self) -> None:
        if self.screens < 10:
            raise PhotelmError(f"a link needs at least 10 screens, not {self.screens}.")
        if not self.r0s or not min(self.r0s) > 0:
            raise PhotelmError("a link needs at least one strength, and each must have an r0 above 0.")
        check_seed(self.seed)
        most = _MOST_FRAMES // (len(self.r0s) * len(self.channel.modes))
        if self.screens > most:
            raise PhotelmError(
                f"{self.screens:,} screens are too many: a link takes {_MOST_FRAMES:,} frames, one for each "
                f"strength, screen and mode. Give --screens of at most {most:,}."
            )

    @cached_property
    def path(self) -> SampledChannel:
        """The channel on a grid that suits the strongest turbulence."""
        return SampledChannel(self.channel, self.wavelength, min(self.r0s))

    @property
    def strehls(self) -> list[float]:
        """The Strehl ratio of each strength."""
        return [round(strehl_from_r0(r0, self.channel.waist), 9) for r0 in self.r0s]

    @cached_property
    def labels(self) -> Labels:
        """Of all frames."""
        n_modes = len(self.channel.modes)
        screen, mode = np.divmod(np.arange(len(self.r0s) * self.screens * n_modes), n_modes)
        return Labels(screen // self.screens, screen, mode)

    @cached_property
    def is_test(self) -> Array:
        """(frames,) whether a frame is held out."""
        return np.asarray(self.labels.screen % self.screens >= self.screens - self.screens // 5)

    @property
    def test_labels(self) -> Labels:
        """Of the test frames."""
        return Labels(*(column[self.is_test] for column in self.labels))

    def problem(self, level: int | None = None) -> Problem:
        """The task of naming each frame's mode. Testing and validation hold out whole screens.

        Args:
            level: The number of one strength; by default all are taken together.
        """
        levels, screens, modes = self.labels
        chosen = True if level is None else levels == level
        train, test = np.flatnonzero(chosen & ~self.is_test), np.flatnonzero(chosen & self.is_test)
        frame_numbers = np.arange(len(modes))[:, None]
        dataset = Dataset("link", frame_numbers, modes, "classification")
        return Problem(dataset, Split(train, test, "by screen", ties=screens))

    def arrivals(self, level: int) -> Iterator[Arrival]:
        """What arrives through the screens of one strength, block by block."""
        if level in self._kept:
            yield from self._kept[level]
            return
        rng, blocks = np.random.default_rng([self.seed, level, 0]), []
        keeps = len(self.is_test) * self.path.window.count**2 < _KEPT_VALUES
        for start in range(0, self.screens, self.block_size):
            arrival = self.through(self.path.draw(min(self.block_size, self.screens - start), self.r0s[level], rng))
            blocks += [arrival] if keeps else []
            yield arrival
        if keeps:
            self._kept[level] = blocks

    def through(self, air: Air) -> Arrival:
        """Send the modes, and one Gaussian beam."""
        modes = self.channel.modes
        beams = list(dict.fromkeys([*modes, (0, 0)]))
        fields = self.path.received(air, beams)
        return Arrival(air.screens[0][0].copy(), fields[:, : len(modes)], fields[:, beams.index((0, 0))])

    @cached_property
    def trial(self) -> Array:
        """(screens, modes, y, x) after a few screens that no frame meets. Optics and exposure are set on them."""
        count = max(3, 12 // len(self.r0s))
        rngs = (np.random.default_rng([self.seed, level, 1]) for level in range(len(self.r0s)))
        airs = (self.path.draw(count, r0, rng) for r0, rng in zip(self.r0s, rngs, strict=True))
        return np.concatenate([self.path.received(air) for air in airs])

    @property
    def block_size(self) -> int:
        """How many screens are handled at a time."""
        path = self.path
        values = path.undisturbed.size + sum(grid.count**2 for grid in path.grids)
        return max(1, min(64, BLOCK_VALUES // 2 // values))

    @cached_property
    def _kept(self) -> dict[int, list[Arrival]]:
        return {}

    @property
    def cn2s(self) -> list[float | None]:
        """Each strength's Cn2 in m^(-2/3), at the ground for a slant path; None for one thin screen."""
        if not self.channel.distance:
            return [None] * len(self.r0s)
        air = self.channel.air
        near_ground = (max(cn2_integral(r0, self.wavelength) - air.aloft.sum(), 0) for r0 in self.r0s)
        return [float(f"{integral / air.lengths.sum():.9g}") for integral in near_ground]

    @property
    def names(self) -> list[str]:
        """Each strength in words, such as "Strehl 0.5" or "Cn2 1e-14"."""
        if self.channel.distance:
            return [f"Cn2 {cn2:.3g}" for cn2 in self.cn2s]
        return [f"Strehl {strehl:.3g}" for strehl in self.strehls]

    @property
    def bit_modes(self) -> Array:
        """The numbers of the modes that carry bits: the largest power of two of them, spread evenly."""
        count = len(self.channel.modes)
        return np.rint(np.linspace(0, count - 1, 2 ** int(math.log2(count)))).astype(int)

    def bit_llrs(self, probabilities: Array) -> tuple[Array, Array]:
        """The log-likelihood ratios (frames, bits) of the frames that carry bits, and their symbols (frames,).

        Args:
            probabilities: (frames, modes) for all frames of some screens, in order.
        """
        modes = np.arange(len(probabilities)) % len(self.channel.modes)
        used = np.isin(modes, self.bit_modes)
        return soft.bit_llrs(probabilities[used][:, self.bit_modes]), np.searchsorted(self.bit_modes, modes[used])
