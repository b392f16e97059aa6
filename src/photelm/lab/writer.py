"""From a rig's gray levels to the values that a real panel is sent."""

from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Shape
from photelm.data.image_files import read_image
from photelm.lab.bench_file import BenchFile
from photelm.lab.devices import Display
from photelm.optics.parts.slm import exposures
from photelm.rig import Realization
from photelm.simulation.panel import LitPixels
from photelm.simulation.tiles import Tiles


class Writer:
    """Keeps mask and carrier on the whole panel, and rewrites only the active area.

    Args:
        rig: With the mask to show.
        bench: Names the look-up table and the flatness map.

    Attributes:
        blank: The active area's levels for a pattern of zeros.
        levels: What it shows now, before the flatness map and the look-up table. Writing them again changes nothing.
        corner: The row and column of the active area's first pixel.
        table: (gray levels,) the value sent for each level.
    """

    def __init__(self, display: Display, rig: Realization, bench: BenchFile) -> None:
        settings = bench.slm
        self._display, self._slm, count = display, rig.slm, rig.slm.gray_levels
        if tuple(display.shape) != rig.slm.pixels:
            raise PhotelmError(
                f"the SLM has {list(display.shape)} pixels (height, width), and the rig {list(rig.slm.pixels)}. "
                "Correct the rig's slm.pixels."
            )
        self.sign = settings.sign or getattr(display, "phase_sign", 1)
        self.top = 2**display.bit_depth - 1
        if rig.slm.has_mirrors and (settings.lut or settings.flatness):
            raise PhotelmError("mirrors are only on or off. Take slm.lut and slm.flatness out of the bench file.")
        if display.bit_depth == 1 and count > 2 and not rig.slm.has_mirrors:
            raise PhotelmError("the SLM takes one bit per pixel. Use a rig with mirrors, such as dmd.")
        steps = np.arange(count)
        if settings.lut is not None:
            steps = read_number_table(bench.folder / settings.lut)
        elif (turns := getattr(display, "turns", None)) is not None:
            # The driver knows its uneven levels: take the nearest for each even step.
            steps = np.argmax(np.cos(2 * np.pi * (turns - steps[:, None] / count)), axis=1)
        table = steps[np.rint(self.sign * np.arange(count) * len(steps) / count).astype(int) % len(steps)]
        if not rig.slm.has_mirrors and (table.min() < 0 or table.max() > self.top + (settings.lut is not None)):
            raise PhotelmError(
                f"the SLM takes values up to {self.top}, and {settings.lut or 'slm.gray_levels'} needs "
                f"{table.max():g}. "
                "A vendor's table of voltages belongs in the driver's options."
            )
        table = table[rig.slm.straightening()]
        if rig.slm.has_mirrors:  # on a display, a mirror stays on only if it is on in every bit plane
            table = np.array([0, self.top])
        self.table = np.minimum(np.rint(table), self.top).astype(np.min_scalar_type(self.top))

        flatness = np.zeros(rig.slm.pixels, np.int32)
        if settings.flatness is not None:
            correction = _read_flatness(bench.folder / settings.flatness, rig.slm.pixels, display.bit_depth)
            flatness = self.sign * np.rint(correction * count).astype(np.int32)
        starts = [(whole - active) // 2 for whole, active in zip(rig.slm.pixels, rig.slm.active_area, strict=True)]
        self.corner = starts[0], starts[1]
        self._active = tuple(
            slice(start, start + size) for start, size in zip(starts, rig.slm.active_area, strict=True)
        )
        blank = rig.blank_hologram()
        self._flatness, self._sent = flatness[self._active] % count, self.table[(blank + flatness) % count]
        self.levels = self.blank = blank[self._active]
        self._stopped = rig.with_settings({"laser.field_stop": True})
        self._tilings: dict[Shape, Tiles] = {}

    def hologram(self, pattern: Array) -> Array:
        """(rows, columns) the active area's levels for one pattern.

        Args:
            pattern: (cell rows, cell columns) from 0 to 1, or complex.
        """
        tiles = self._tiles(pattern[None])
        return np.asarray(tiles.on_pixels(tiles.levels(pattern[None]))[0])

    def values_for(self, patterns: Array) -> Array:
        """(count, rows, columns) the `values` of each pattern's `hologram`.

        Args:
            patterns: (count, cell rows, cell columns).
        """
        tiles = self._tiles(patterns)
        if self._flatness.any():
            return np.array([self.values(self.hologram(pattern)) for pattern in patterns])
        pieces = np.split(patterns, range(64, len(patterns), 64))
        return np.concatenate([tiles.on_pixels(self.table.take(tiles.levels(some), mode="wrap")) for some in pieces])

    def _tiles(self, patterns: Array) -> Tiles:
        cells = patterns.shape[1], patterns.shape[2]
        if cells not in self._tilings:
            self._tilings[cells] = Tiles(LitPixels(self._stopped, cells))
        return self._tilings[cells]

    def preload(self, patterns: Array) -> None:
        """Hand a device that has a memory the patterns that will be shown next.

        Args:
            patterns: (count, cell rows, cell columns), perhaps by colors.
        """
        if not hasattr(self._display, "preload"):
            return
        frames = []
        for pattern in np.concatenate(exposures(patterns)):
            frames.append(self._sent.copy())
            frames[-1][self._active] = self.values(self.hologram(pattern))
        self._display.preload(frames)

    def values(self, levels: Array) -> Array:
        """(rows, columns) what to send to the active area, so that it shows some levels.

        Args:
            levels: (rows, columns) the rig's gray levels, which are linear in phase.
        """
        return np.asarray(self.table.take(levels + self._flatness, mode="wrap"))

    def write(self, levels: Array) -> None:
        """Show levels on the active area, through the flatness map and the look-up table.

        Args:
            levels: (rows, columns) the rig's gray levels, which are linear in phase.
        """
        self.send(self.values(levels))
        self.levels = levels

    def send(self, values: Array) -> None:
        """Put values on the active area, without any correction.

        Args:
            values: (rows, columns) as the device takes them.
        """
        self._sent[self._active] = values
        self._display.show(self._sent.copy())


def read_number_table(path: Path) -> Array:
    """The last column of a table of numbers, such as a look-up table or a power against gray level.

    Args:
        path: A file with one column, or whose first column counts the rows from 0.
    """
    from photelm.data.tables.reading import read_table

    table = read_table(path)
    columns = [table.typed(name) for name in table.names]
    if any(column.dtype.kind != "f" or column.isna().any() for column in columns) or len(columns[0]) < 8:
        raise PhotelmError(f"{path} must hold at least 8 rows of numbers: a gray level, and its value.")
    if len(columns) > 1 and not np.array_equal(columns[0], np.arange(len(columns[0]))):
        raise PhotelmError(f"the first column of {path} must count the gray levels from 0, with none left out.")
    return np.asarray(columns[-1])


def _read_flatness(path: Path, shape: Shape, bit_depth: int) -> Array:
    """(height, width) the correction, in turns of 2 pi."""
    if path.suffix.lower() == ".csv":
        return np.asarray(_read_gray_levels(path, shape, 2**bit_depth) / 2**bit_depth)
    image = read_image(path)
    image = image[..., 0] if image.ndim == 3 else image
    if image.shape != shape or image.dtype.kind != "u":
        raise PhotelmError(f"{path} is {image.dtype} of shape {image.shape}. Give an 8- or 16-bit image of {shape}.")
    return np.asarray(image / 256**image.itemsize)


def _read_gray_levels(path: Path, shape: Shape, count: int) -> Array:
    """A CSV file with one level for each pixel. Santec's has a first row and column that number the pixels."""
    try:
        lines = [line.rstrip(", ") for line in path.read_text(encoding="utf-8-sig").strip().splitlines()]
        numbered = int(len(lines) == shape[0] + 1)
        levels = np.loadtxt(lines[numbered:] or ["0"], delimiter=",", ndmin=2)[:, numbered:]
    except (OSError, ValueError) as cause:
        raise PhotelmError(f"cannot read the flatness file {path} ({cause}).") from None
    if levels.shape != shape or not (levels.min() >= 0 and levels.max() < count):
        raise PhotelmError(f"{path} must hold a gray level from 0 to {count - 1} for each of {list(shape)} pixels.")
    return levels
