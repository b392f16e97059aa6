"""How many bits a camera fills, and where they lie in the 16 that it delivers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array


@dataclass(frozen=True)
class Depth:
    """A camera's counts.

    Attributes:
        bits: How many the sensor fills.
        shift: How many bits below them are always zero.
        clip: The count of a saturated pixel, if that was seen.
        is_certain: False if the frames stayed too dim to tell `bits`.
    """

    bits: int
    shift: int = 0
    clip: int | None = None
    is_certain: bool = True

    def counts(self, frame: Array) -> Array:
        """A copy of a frame whose counts run from 0 to 2^bits - 1, which is saturation.

        Args:
            frame: (rows, columns) as the camera delivers it.
        """
        counts = frame >> self.shift if self.shift else frame.copy()
        top = 2**self.bits - 1
        if self.clip is not None and self.clip < top:  # some sensors stop short, such as at 4094
            counts[counts >= self.clip] = top
        return counts


def find_depth(frames: Iterable[Array], claimed: int, given: int | None) -> Depth:
    """Overexpose until the counts clip. Bits that stay zero below them are padding.

    Args:
        frames: Of one scene, each much brighter than the one before. Only as many as needed are taken.
        claimed: The bits that the driver reports, which are often those of its frames and not of its sensor.
        given: The bits that the bench file names, if it does.
    """
    used, peak, at_peak, clips = 0, 0, 0, False
    for frame in frames:
        used |= int(np.bitwise_or.reduce(frame.astype(np.int64), axis=None))
        highest = int(frame.max())
        count = int(np.count_nonzero(frame == highest))
        # More light brings more pixels to the same count. A stuck pixel or a black level does not do that.
        spreads = count >= at_peak + 4 or (count == frame.size and highest >= 255)
        near_top = highest >= max(0.75 * 2 ** highest.bit_length(), 192)
        clips = highest == peak and spreads and near_top
        if clips:
            break
        peak, at_peak = max(peak, highest), count
    zeros = (used & -used).bit_length() - 1
    zeros = zeros if zeros > 0 and used >> zeros > 1 else 0
    if clips and given is None:
        return Depth((peak >> zeros).bit_length(), zeros, peak >> zeros)
    bits = given or claimed
    if bits == 16 and given is None:
        # Only frames that reach the highest bit show that it is in use.
        return Depth(16 - zeros, zeros) if peak.bit_length() == 16 else Depth(16, is_certain=False)
    shift = 16 - bits if zeros >= 16 - bits and peak.bit_length() != bits else 0
    filled = (peak >> shift).bit_length()
    if filled > bits or (clips and filled < bits):
        source = "its driver claims" if given is None else "the bench file says"
        raise PhotelmError(
            f"the camera fills {(peak >> zeros).bit_length()} bits, and {source} {bits}. "
            "Set bit_depth under [camera] in the bench file to the right number."
        )
    return Depth(bits, shift, peak >> shift if clips else None)
