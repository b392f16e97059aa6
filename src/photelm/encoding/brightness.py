"""Whether new images or frames are on the scale of counts that a model was trained on."""

from collections.abc import Iterable, Sequence

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

_MANY = 10
_FACTOR_FOR_MANY = 2.5  # the depths of cameras differ by a factor of 4 at least
_FACTOR_FOR_FEW = 8  # a single sample may be unusual


def peaks_of(images: Iterable[Array]) -> Array:
    """(images,) how far each reaches from zero, short of its brightest thousandth. Blank ones are left out.

    Args:
        images: Arrays of any shape.
    """
    peaks = []
    for image in images:
        sizes = np.abs(np.ravel(image), dtype=float)
        peaks.append(np.quantile(sizes, 0.999, method="lower"))
    return np.array([peak for peak in peaks if peak > 0])


def peak_range(peaks: Array) -> tuple[float, ...]:
    """How far the dimmest and the brightest usual training sample reach; empty if all are blank.

    Args:
        peaks: From `peaks_of`.
    """
    if not len(peaks):
        return ()
    return float(np.quantile(peaks, 0.02, method="lower")), float(np.quantile(peaks, 0.98, method="lower"))


def check_brightness(peaks: Array, trained: Sequence[float], what: str) -> None:
    """Refuse samples that, taken together, are much brighter or dimmer than any training sample.

    Args:
        peaks: From `peaks_of`, for the new samples.
        trained: From `peak_range`. If it is empty, nothing is checked.
        what: "images" or "frames", for the message.
    """
    if not len(trained) or not len(peaks):
        return
    factor = _FACTOR_FOR_MANY if len(peaks) >= _MANY else _FACTOR_FOR_FEW
    found = float(np.quantile(peaks, 0.8, method="lower"))
    if not trained[0] / factor <= found <= trained[1] * factor:
        raise PhotelmError(
            f"the new {what} reach {_described(found)}, and the training {what} reach {_described(trained[1])}. "
            "Give both with the same bit depth, exposure and scale."
        )


def _described(peak: float) -> str:
    if peak <= 1:
        return f"{peak:.3g} (a scale of 0 to 1)"
    bits = next((bits for bits in (8, 10, 12, 14, 16) if peak < 2**bits), None)
    return f"{peak:.5g} ({bits} bits)" if bits else f"{peak:.5g}"
