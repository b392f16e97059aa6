"""ViALUX's mirror arrays as a `Display`, through the library ALP4lib."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array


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

    def preload(self, frames: Sequence[Array]) -> None:
        """Upload patterns in one transfer, in place of the last ones. `show` then only selects them.

        Args:
            frames: Each is (height, width) of zeros and ones.
        """
        device, names = self._device, self._names
        self._free()
        self._sequence = device.SeqAlloc(nbImg=len(frames), bitDepth=1)
        device.SeqControl(names.ALP_BIN_MODE, names.ALP_BIN_UNINTERRUPTED, self._sequence)
        device.SetTiming(self._sequence, pictureTime=1000)  # in us. The mode takes effect only with this call
        # The vendor's library packs the highest bit of each byte, in the row format that its device needs.
        device.SeqPut(np.array(frames, np.uint8).ravel() << 7, self._sequence)
        self._numbers = {_digest(frame): number for number, frame in enumerate(frames)}

    def show(self, gray: Array) -> None:
        """Hold one pattern until the next.

        Args:
            gray: (height, width) zeros and ones.
        """
        digest = _digest(gray)
        if digest not in self._numbers:
            self.preload([gray])
        device, names = self._device, self._names
        device.Halt()
        # The first frame may never lie behind the last.
        device.SeqControl(names.ALP_FIRSTFRAME, 0, self._sequence)
        device.SeqControl(names.ALP_LASTFRAME, self._numbers[digest], self._sequence)
        device.SeqControl(names.ALP_FIRSTFRAME, self._numbers[digest], self._sequence)
        device.Run(self._sequence, loop=True)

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
