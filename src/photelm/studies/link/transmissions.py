"""What is sent through a link: every mode, through every screen, at every strength of turbulence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation import Problem, Split
from photelm.optics.atmosphere.channel import Channel, SampledChannel
from photelm.optics.atmosphere.turbulence import strehl_from_r0
from photelm.readout import soft

_MOST_FRAMES = 2_000_000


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
        if self.screens < 10 or not self.r0s or not min(self.r0s) > 0:
            raise PhotelmError("a link needs at least 10 screens, and at least one strength with r0 above 0.")
        if not 0 <= self.seed < 2**63:
            raise PhotelmError(f"the seed must be a whole number of at least 0, not {self.seed}.")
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

    def fields(self, level: int, count: int | None = None, stream: int = 0) -> Iterator[tuple[Array, Array]]:
        """Blocks of screens (n, layers, y, x) in rad, each with its received fields (n * modes, y, x).

        Args:
            level: The number of the strength.
            count: How many screens to draw; by default `screens`.
            stream: Any number but 0 gives other screens than those of the frames.
        """
        rng = np.random.default_rng([self.seed, level, stream])
        count = count or self.screens
        size = max(1, BLOCK_VALUES // 2 // self.path.sent.size)
        for start in range(0, count, size):
            screens = self.path.screens(min(size, count - start), self.r0s[level], rng)
            received = self.path.received(screens, rng)
            yield screens, received.reshape(-1, *received.shape[2:])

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
        modes = self.labels.mode[: len(probabilities)]
        used = np.isin(modes, self.bit_modes)
        return soft.bit_llrs(probabilities[used][:, self.bit_modes]), np.searchsorted(self.bit_modes, modes[used])
