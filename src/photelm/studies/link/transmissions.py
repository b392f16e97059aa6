"""What is sent through a link: every symbol, through every screen, at every strength of turbulence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import psutil

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES, check_seed
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation import Problem, Split
from photelm.optics.atmosphere.beams import Beams
from photelm.optics.atmosphere.channel import Channel
from photelm.optics.atmosphere.correction import without_tilt
from photelm.optics.atmosphere.propagation import Air, SampledChannel
from photelm.optics.atmosphere.turbulence import cn2_integral, strehl_from_r0
from photelm.readout import soft
from photelm.studies.link.alphabets import Alphabet

TRACKER_PASSES = 0.95  # assumed: a beacon takes the rest of the light, for a tip-tilt or wavefront sensor
_MOST_FRAMES = 2_000_000
_KEPT_SHARE = 0.25  # of the free memory. Fields that need no more are made only once


class Arrival(NamedTuple):
    """A block's first screen (y, x) in rad, its beams (screens, beams, y, x), and the beacon (screens, y, x)."""

    screen: Array
    fields: Array
    gaussian: Array

    def tracked(self, is_tracked: bool = True) -> "Arrival":
        """Behind a tip-tilt mirror, and less the light that its beacon takes."""
        if not is_tracked:
            return self
        return self._replace(fields=without_tilt(self.fields, self.gaussian) * np.float32(math.sqrt(TRACKER_PASSES)))

    def frames(self, alphabet: Alphabet) -> Array:
        """(screens * symbols, y, x) the symbols' fields."""
        return alphabet.of(self.fields).reshape(-1, *self.fields.shape[2:])


class Labels(NamedTuple):
    """For each frame the number of its strength, of its screen over all strengths, and of its symbol."""

    level: Array
    screen: Array
    mode: Array


@dataclass(frozen=True, eq=False)
class Transmissions:
    """The frames of an experiment, ordered by strength, screen and symbol. Their fields are made on demand.

    Attributes:
        channel: The path, and the modes unless `beams` are given.
        wavelength: In m.
        r0s: Fried's parameter at each strength, in m; infinite in still air.
        screens: How many independent screens each strength has.
        seed: Fixes the screens, the receiver's random parts and the noise.
        test_screens: How many of those, the last ones, are for testing; by default a fifth.
        beams: What crosses the air. Every alphabet is made of these.
        symbols: The receiver's alphabet, if it is not the channel's modes.
        is_retrial: Whether the optics or the alphabet was trained in an earlier run. The screens are then other ones
            than any training meets.
    """

    channel: Channel
    wavelength: float
    r0s: tuple[float, ...]
    screens: int
    seed: int
    test_screens: int | None = None
    beams: Beams | None = None
    symbols: Alphabet | None = None
    is_retrial: bool = False

    def __post_init__(self) -> None:
        if self.screens < 10:
            raise PhotelmError(f"a link needs at least 10 screens, not {self.screens}.")
        if not 2 <= self.n_tested <= self.screens - 8:
            raise PhotelmError(f"of {self.screens:,} screens, from 2 to {self.screens - 8:,} can be for testing.")
        if not self.r0s or not min(self.r0s) > 0:
            raise PhotelmError("a link needs at least one strength, and each must have an r0 above 0.")
        check_seed(self.seed)
        most = _MOST_FRAMES // (len(self.r0s) * self.n_symbols)
        if self.screens > most:
            raise PhotelmError(
                f"{self.screens:,} screens are too many: a link takes {_MOST_FRAMES:,} frames, one for each "
                f"strength, screen and symbol. Give --screens of at most {most:,}."
            )

    @cached_property
    def alphabet(self) -> Alphabet:
        """The receiver's."""
        names = tuple(f"l{azimuthal} p{radial}" for azimuthal, radial in self.channel.modes)
        return self.symbols or Alphabet("OAM modes", names)

    @property
    def n_symbols(self) -> int:
        """In every alphabet of the experiment."""
        return len(self.alphabet.names)

    @property
    def n_tested(self) -> int:
        """The test screens of one strength."""
        return self.screens // 5 if self.test_screens is None else self.test_screens

    def sending(self, alphabet: Alphabet) -> Self:
        """The same screens with another alphabet of the same beams. No field is made again."""
        other = replace(self, symbols=alphabet)
        vars(other).update(path=self.path, _kept=self._kept)
        return other

    @cached_property
    def path(self) -> SampledChannel:
        """The channel on a grid that suits the strongest turbulence."""
        return SampledChannel(self.channel, self.wavelength, min(self.r0s), self.beams)

    @property
    def transmitted(self) -> Array:
        """(symbols, y, x) the fields at the transmitter, on the grid of `path.beams`."""
        return self.alphabet.of(self.path.beams.fields)

    @property
    def undisturbed(self) -> Array:
        """(symbols, y, x) the fields in front of the receiver's aperture, without any turbulence."""
        return self.alphabet.of(self.path.undisturbed)

    @property
    def strehls(self) -> list[float]:
        """The Strehl ratio of each strength."""
        return [round(strehl_from_r0(r0, self.channel.waist), 9) for r0 in self.r0s]

    @cached_property
    def labels(self) -> Labels:
        """Of all frames."""
        screen, mode = np.divmod(np.arange(len(self.r0s) * self.screens * self.n_symbols), self.n_symbols)
        return Labels(screen // self.screens, screen, mode)

    @cached_property
    def is_test(self) -> Array:
        """(frames,) whether a frame is held out."""
        return np.asarray(self.labels.screen % self.screens >= self.screens - self.n_tested)

    @property
    def test_labels(self) -> Labels:
        """Of the test frames."""
        return Labels(*(column[self.is_test] for column in self.labels))

    def problem(self, level: int | None = None) -> Problem:
        """The task of naming each frame's symbol. Testing and validation hold out whole screens.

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
        rng, blocks = np.random.default_rng([self.seed, level, 5 if self.is_retrial else 0]), []
        n_bytes = len(self.r0s) * self.screens * self.path.undisturbed.nbytes
        keeps = n_bytes < _KEPT_SHARE * psutil.virtual_memory().available
        for start in range(0, self.screens, self.block_size):
            arrival = self.through(self.path.draw(min(self.block_size, self.screens - start), self.r0s[level], rng))
            blocks += [arrival] if keeps else []
            yield arrival
        if keeps:
            self._kept[level] = blocks

    def through(self, air: Air) -> Arrival:
        """Send the beams, and the beacon."""
        fields = self.path.received(air, self.path.beams, self.path.beacon)
        return Arrival(air.screens[0][0].copy(), fields[:, :-1], fields[:, -1])

    @cached_property
    def calm(self) -> Arrival:
        """Through still air."""
        return self.through(self.path.still_air())

    @cached_property
    def trial(self) -> Arrival:
        """Through a few screens that no frame meets. Optics and exposure are set on them."""
        count = max(3, 12 // len(self.r0s))
        rngs = (np.random.default_rng([self.seed, level, 1]) for level in range(len(self.r0s)))
        screens, *light = zip(
            *(self.through(self.path.draw(count, *own)) for own in zip(self.r0s, rngs, strict=True)), strict=True
        )
        return Arrival(screens[0], *map(np.concatenate, light))

    @property
    def block_size(self) -> int:
        """How many screens are handled at a time."""
        path = self.path
        fields = max(len(path.undisturbed), self.n_symbols) * path.window.count**2
        return max(1, min(64, BLOCK_VALUES // 2 // (fields + sum(grid.count**2 for grid in path.grids))))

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


def bit_llrs(probabilities: Array, carriers: Array) -> tuple[Array, Array]:
    """The log-likelihood ratios (frames, bits) of the frames that carry bits, and their labels' numbers (frames,).

    Args:
        probabilities: (frames, symbols) for all frames of some screens, in order.
        carriers: The symbol for each Gray label.
    """
    label_of = np.full(probabilities.shape[1], -1)
    label_of[carriers] = np.arange(len(carriers))
    labels = np.resize(label_of, len(probabilities))
    return soft.bit_llrs(probabilities[labels >= 0][:, carriers]), labels[labels >= 0]
