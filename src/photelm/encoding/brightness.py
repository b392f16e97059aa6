"""Whether new images or frames are on the scale of counts that a model was trained on."""

from collections.abc import Iterable, Sequence

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

_MANY = 10
_FACTOR = 2.5  # the depths of cameras differ by a factor of 4 at least
_GREATEST_FACTOR = 8  # for a few samples, which may be unusual
_SHIFT_FOR_MANY, _SHIFT_FOR_FEW = 0.1, 0.25  # of the black level, as a share of the peak


def levels_of(images: Iterable[Array]) -> Array:
    """(images, 2) the peak and the black level of each, short of its most extreme pixels. Blank ones are left out."""
    levels = []
    for image in images:
        values = np.ravel(image).astype(float)
        peak = np.quantile(np.abs(values), 0.999, method="lower")
        if peak > 0:
            levels.append((peak, np.quantile(values, 0.02, method="higher")))
    return np.reshape(levels, (-1, 2))


def usual_levels(levels: Array) -> tuple[float, ...]:
    """The least and greatest usual peak, and then the same for the black level; empty if all samples are blank."""
    if not len(levels):
        return ()
    return tuple(np.quantile(levels, [0.02, 0.98], axis=0, method="lower").T.ravel().tolist())


def check_levels(levels: Array, trained: Sequence[float], what: str, may_be_dim: bool = False) -> None:
    """Refuse samples that, taken together, have another scale or black level than the training samples.

    Args:
        trained: From `usual_levels`. If it is empty, nothing is checked.
        what: Such as "images" or "frames", for the message.
        may_be_dim: Whether a single sample may be far dimmer than the others, as a photograph may.
    """
    if not len(trained) or not len(levels):
        return
    dimmest, brightest, lowest, highest = trained
    factor, shift = _FACTOR, _SHIFT_FOR_MANY
    if len(levels) < _MANY:  # the more the training samples differ, the less a few new ones tell
        factor, shift = min(_GREATEST_FACTOR, _FACTOR * np.sqrt(brightest / dimmest)), _SHIFT_FOR_FEW
    least = dimmest / (_GREATEST_FACTOR if may_be_dim and len(levels) == 1 else factor)
    peak = float(np.quantile(levels[:, 0], 0.8, method="lower"))
    if not least <= peak <= brightest * factor:
        raise PhotelmError(
            f"the new {what} reach {_described(peak)}, and the training {what} reach {_described(brightest)}. "
            "Give both with the same bit depth, exposure and scale."
        )
    black, margin = float(np.median(levels[:, 1])), shift * brightest
    is_lowered = black < lowest - margin and peak <= brightest  # noise lowers the least value, but raises the peak
    if black > highest + margin or is_lowered:
        raise PhotelmError(
            f"the new {what} have a black level of {black:.5g}, and the training {what} have {highest:.5g}. "
            "Give both with the same camera offset and background light, and subtract darks from both or neither."
        )


def check_one_scale(images: Array, types: Sequence[str]) -> None:
    """Refuse a set whose images are stored in several types and, with those, on several scales.

    Args:
        images: (images, ...) their values.
        types: What each was stored as, such as "float32".
    """
    if len(set(types)) < 2:
        return
    levels = {own: levels_of(images[np.equal(types, own)]) for own in sorted(set(types))}
    peaks = {own: float(np.quantile(found[:, 0], 0.8)) for own, found in levels.items() if len(found)}
    factor = _FACTOR if min(map(len, levels.values())) >= _MANY else _GREATEST_FACTOR
    if peaks and max(peaks.values()) > factor * min(peaks.values()):
        scales = ", and ".join(f"those of {own} reach {_described(peak)}" for own, peak in peaks.items())
        raise PhotelmError(f"the images are on several scales: {scales}. Save all with the same type and bit depth.")


def _described(peak: float) -> str:
    if peak <= 1:
        return f"{peak:.3g} (a scale of 0 to 1)"
    bits = next((bits for bits in (8, 10, 12, 14, 16) if peak < 2**bits), None)
    return f"{peak:.5g} ({bits} bits)" if bits else f"{peak:.5g}"
