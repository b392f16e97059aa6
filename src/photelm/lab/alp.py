"""ViALUX's mirror arrays as a `PlayingDisplay`, through the library ALP4lib."""

import ctypes
import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

# Of a packed row, by the array's width: its length in bytes, and the byte at which the mirrors start.
_PACKED_ROWS = {1024: (128, 0), 1400: (176, 1), 1920: (256, 0), 2560: (320, 0)}
_UPLOAD_BYTES = 2**24


class AlpDisplay:
    """Keeps patterns in the controller's memory as single bit planes, and holds one without a dark phase.

    Args:
        version: Of the ALP interface that is installed, such as 4.3.
        folder: The folder of its library, if that is not in the usual place. On Windows it ends in x64, or holds that.
        serial: Of the device; by default the first.
    """

    bit_depth = 1

    def __init__(self, version: str | float = "4.3", folder: str | None = None, serial: int | None = None) -> None:
        try:
            import ALP4
        except ImportError:
            raise PhotelmError("the driver alp needs ViALUX's ALP software, and: pip install ALP4lib") from None
        self._names: Any = ALP4
        if folder is not None and Path(folder).name.lower() == "x64":
            folder = str(Path(folder).parent)  # ALP4lib appends it
        self._device = ALP4.ALP4(version=f"{float(version):.1f}", libDir=folder)
        self._device.Initialize(serial)
        self.shape = self._device.nSizeY, self._device.nSizeX
        self._sequence: Any = None
        self._numbers: dict[bytes, int] = {}
        self._shown = np.zeros(self.shape, np.uint8)

    def preload(self, frames: Sequence[Array]) -> None:
        """Upload patterns in one transfer, in place of the last ones. `show` then only selects them.

        Args:
            frames: Each is (height, width) of zeros and ones.
        """
        self._allocate(len(frames), 1000)
        # The vendor's library packs the highest bit of each byte. So a burst's marker also checks our own packing.
        self._device.SeqPut(np.array(frames, np.uint8).ravel() << 7, self._sequence)
        self._numbers = {_digest(frame): number for number, frame in enumerate(frames)}

    def show(self, gray: Array) -> None:
        """Hold one pattern until the next.

        Args:
            gray: (height, width) zeros and ones.
        """
        digest, self._shown = _digest(gray), gray
        if digest not in self._numbers:
            self.preload([gray])
        device, names = self._device, self._names
        device.Halt()
        # The first frame may never lie behind the last.
        device.SeqControl(names.ALP_FIRSTFRAME, 0, self._sequence)
        device.SeqControl(names.ALP_LASTFRAME, self._numbers[digest], self._sequence)
        device.SeqControl(names.ALP_FIRSTFRAME, self._numbers[digest], self._sequence)
        device.Run(self._sequence, loop=True)

    @cached_property
    def least_period(self) -> float:
        """In s, as the controller tells it for single bit planes."""
        sequence = self._device.SeqAlloc(nbImg=1, bitDepth=1)
        self._device.SeqControl(self._names.ALP_BIN_MODE, self._names.ALP_BIN_UNINTERRUPTED, sequence)
        self._device.SetTiming(sequence, pictureTime=1000)
        microseconds = self._device.SeqInquire(self._names.ALP_MIN_PICTURE_TIME, sequence)
        self._device.FreeSeq(sequence)
        return 1e-6 * float(microseconds)

    def load(self, patterns: Array, corner: tuple[int, int], period: float) -> None:
        """Stop, and upload a block for `play`.

        Args:
            patterns: (count, rows, columns) zeros and ones.
            corner: The row and column at which each starts.
            period: In s.
        """
        self._allocate(len(patterns), math.ceil(1e6 * period))
        self._upload(patterns, corner)

    def play(self) -> None:
        """Show that block once. The controller is the master, and its frame synch output rises with each pattern."""
        self._device.Run(self._sequence, loop=False)
        self._device.Wait()

    def _allocate(self, count: int, microseconds: int) -> None:
        device, names = self._device, self._names
        self._free()
        self._sequence = device.SeqAlloc(nbImg=count, bitDepth=1)
        device.SeqControl(names.ALP_BIN_MODE, names.ALP_BIN_UNINTERRUPTED, self._sequence)
        # That mode takes effect only with this call. By default, the pulses would then leave no gap between them.
        device.SetTiming(self._sequence, pictureTime=microseconds, synchPulseWidth=microseconds // 2)

    def _upload(self, patterns: Array, corner: tuple[int, int]) -> None:
        """Write them onto the last panel, packed eight mirrors to a byte if the array's format is known."""
        device, names, width = self._device, self._names, self.shape[1]
        (top, left), (rows, columns) = corner, patterns.shape[1:]
        panel: Array = self._shown.astype(np.uint8)
        if width in _PACKED_ROWS:
            device.SeqControl(names.ALP_DATA_FORMAT, names.ALP_DATA_BINARY_TOPDOWN, self._sequence)
            length, skipped = _PACKED_ROWS[width]
            first, last = left // 8, -(-(left + columns) // 8)
            if left % 8 or columns % 8:  # the bytes at the edges also hold mirrors of the panel
                widened = np.tile(panel[top : top + rows, 8 * first : 8 * last], (len(patterns), 1, 1))
                widened[:, :, left % 8 : left % 8 + columns] = patterns
                patterns = widened
            patterns, left = np.packbits(patterns).reshape(len(patterns), rows, -1), skipped + first
            panel = np.pad(np.packbits(panel, axis=1), [(0, 0), (skipped, length - skipped - width // 8)])
        else:
            patterns, panel = patterns.astype(np.uint8) << 7, panel << 7
        pictures = np.tile(panel, (min(len(patterns), max(1, _UPLOAD_BYTES // panel.size)), 1, 1))
        for start in range(0, len(patterns), len(pictures)):
            some = patterns[start : start + len(pictures)]
            pictures[: len(some), top : top + rows, left : left + some.shape[2]] = some
            address = pictures.ctypes.data_as(ctypes.c_void_p)  # ALP4lib would copy an array
            device.SeqPut(address, self._sequence, PicOffset=start, PicLoad=len(some), dataFormat="C")

    def close(self) -> None:
        """Release the device."""
        self._free()
        self._device.Free()

    def _free(self) -> None:
        self._device.Halt()
        if self._sequence is not None:
            self._device.FreeSeq(self._sequence)
        self._sequence, self._numbers = None, {}


def _digest(frame: Array) -> bytes:
    return hashlib.sha256(np.packbits(frame).tobytes()).digest()
