"""Many patterns in one burst, with a cable from the SLM that triggers the camera.

A lost or an extra trigger would give every later frame to the wrong pattern. So a burst counts only if

1. the camera took as many frames as there were patterns, and numbered them without a gap;
2. the marker, a known pattern before and after each pass, is seen in its places;
3. each pass, which shows the same patterns in another order, gives each pattern the same frame.

The third finds a lost and an extra trigger that make up for each other between two markers.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab.comparing import Comparer
from photelm.lab.devices import PlayingDisplay, TriggeredSensor

LONGEST_BURST = 512
"""Patterns, each of which is shown once in every pass."""
_MOST_BYTES = 2**28
_MARGIN = 1.02  # the two devices have a clock each
_SLOWER, _SLOWEST, _TRIES = 1.5, 20, 3
_SURE = 5.5  # standard deviations


@dataclass(eq=False)
class Sequencer:
    """Plays bursts, and takes again those that cannot be trusted. After each fault the bursts are shorter.

    Attributes:
        line: The camera's input at which the cable ends.
        corner: (row, column) of the active area on the panel.
        shortest: In s: no pattern is shown for less.
        read: Turns the camera's frames (frames, height, width) into the counts of the rig's region.
        retries: Counts each fault.
        slowdown: By which the period had to exceed what the devices claim.
        failed: How many bursts have.
    """

    display: PlayingDisplay
    sensor: TriggeredSensor
    line: str
    corner: tuple[int, int]
    shortest: float
    read: Callable[[Array], Array]
    retries: Counter[str]
    slowdown: float = 1.0
    failed: int = 0
    _size: int = LONGEST_BURST
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def period(self) -> float:
        """In s, from one pattern to the next."""
        return self.slowdown * max(self.shortest, self.display.least_period, _MARGIN * self.sensor.least_period)

    def take(
        self, values: Array, marker: Array, see: Callable[[Array], Array], passes: int, comparer: Comparer
    ) -> Iterator[Array]:
        """The mean frames (some, rows, columns) of all patterns in their order, burst by burst.

        Args:
            values: (patterns, rows, columns) what the active area is sent.
            marker: (rows, columns) likewise.
            see: Takes the frame of one pattern without the cable.
            passes: How many frames are averaged; at least 2.
        """
        most = max(1, _MOST_BYTES // (passes * (values[0].nbytes + 4 * math.prod(self.sensor.shape))))
        done = failures = 0
        while done < len(values):
            some = values[done : done + min(self._size, most)]
            found = self._burst(some, marker, comparer.probe(see(marker)), passes, comparer)
            if not isinstance(found, str):
                done, failures, self._size = done + len(some), 0, min(math.ceil(1.25 * self._size), LONGEST_BURST)
                yield found
                continue
            self.failed += 1
            self.retries[f"bursts with {found}"] += 1
            failures, self._size = failures + (len(some) == 1), max(len(some) // 2, 1)
            if failures and failures % _TRIES == 0:  # even the shortest fails, so perhaps a device cannot keep up
                self.slowdown *= _SLOWER
            if self.slowdown > _SLOWEST:
                raise PhotelmError(
                    f"every triggered burst had {found}, even at {1e3 * self.period:.3g} ms a pattern. Check that the "
                    f"cable leads from the SLM's sync output to the camera's {self.line}, or leave camera.trigger out."
                )

    def _burst(self, values: Array, marker: Array, known: Array, passes: int, comparer: Comparer) -> Array | str:
        """The mean frames, or what was wrong."""
        count = len(values)
        orders = [np.arange(count), *(self._rng.permutation(count) for _ in range(passes - 1))]
        script = np.concatenate([[count], *(np.append(order, count) for order in orders)])  # the marker is the last
        try:
            self.display.load(np.concatenate([values, marker[None]]).take(script, axis=0), self.corner, self.period)
            self.sensor.arm(len(script), self.line)
            self.display.play()
            frames, numbers = self.sensor.collect()
        except PhotelmError:
            raise
        except Exception as cause:  # a vendor's library may raise anything
            return f"an error ({type(cause).__name__}: {cause})"
        if len(frames) != len(script):
            return "too few frames" if len(frames) < len(script) else "too many frames"
        if np.any(np.diff(np.array(numbers, np.uint64).astype(np.int64)) > 1):  # a counter may wrap, or stand still
            return "a gap in the camera's counter"
        counts = self.read(np.asarray(frames))
        if not all(comparer.alike(comparer.probe(own), known) for own in counts[script == count]):
            return "a marker out of place"
        starts = 1 + (count + 1) * np.arange(passes)
        first, *others = (counts[start + np.argsort(order)] for start, order in zip(starts, orders, strict=True))
        if not all(_match(comparer.probe(first), comparer.probe(other), comparer) for other in others):
            return "frames that disagreed"
        return np.asarray(sum(others, first.astype(np.float32)) / np.float32(passes))


def _match(first: Array, second: Array, comparer: Comparer) -> bool:
    """Whether each probe (patterns, pixels) of one pass is like its partner in the other, and none is more so.

    The second half matters for patterns whose frames differ by less than the noise of a single pixel.
    """
    if not all(comparer.alike(first[rows : rows + 32], second[rows : rows + 32]) for rows in range(0, len(first), 32)):
        return False
    roots, others = (np.sqrt(own[:, :: 1 + own.shape[1] // 1500].clip(0)) for own in (first, second))
    roots, others = roots - roots.mean(axis=0), others - roots.mean(axis=0)
    nearest = np.argmax(roots @ others.T - np.sum(others**2, axis=1) / 2, axis=1)
    doubted = np.flatnonzero(nearest != np.arange(len(first)))
    gain = comparer.squares(first[doubted], second[doubted]) - comparer.squares(
        first[doubted], second[nearest[doubted]]
    )
    return not np.any(gain.mean(axis=1) * math.sqrt(gain.shape[1]) > _SURE * gain.std(axis=1))
