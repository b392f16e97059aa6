"""How well images are reconstructed."""

import numpy as np

from photelm.common.image_scale import ImageScale
from photelm.common.types import Array
from photelm.evaluation.metrics import Score, mean_interval

_WINDOW = 7  # pixels per side
_VALUES_AT_ONCE = 2**16


def image_scores(truth: Array, predicted: Array, scale: ImageScale) -> dict[str, Array]:
    """The "ssim" and the "correlation" (images,) of each image.

    Args:
        truth: (images, pixels).
        predicted: (images, pixels) the readout's output, which is clipped to the training range here.
    """
    scores = {"ssim": np.empty(len(truth)), "correlation": np.empty(len(truth))}
    step = max(1, _VALUES_AT_ONCE // truth.shape[1])
    for start in range(0, len(truth), step):
        rows = slice(start, start + step)
        first, second = truth[rows].reshape(-1, *scale.shape).astype(float), scale.images(predicted[rows]).astype(float)
        scores["ssim"][rows] = _ssim(first, second, scale.high - scale.low)
        scores["correlation"][rows] = _correlation(first.reshape(len(first), -1), second.reshape(len(first), -1))
    return scores


def score_images(truth: Array, predicted: Array, scale: ImageScale, groups: Array | None = None) -> Score:
    """The means of `image_scores`, with bootstrap intervals.

    Args:
        truth: (images, pixels).
        predicted: (images, pixels).
        groups: (images,) if given, an interval is widened where whole groups vary more.
    """
    values, intervals = {}, {}
    for name, own in image_scores(truth, predicted, scale).items():
        ends = [*mean_interval(own), *([] if groups is None else mean_interval(own, groups))]
        values[name], intervals[name] = float(own.mean()), (min(ends), max(ends))
    return Score(values, intervals)


def _correlation(first: Array, second: Array) -> Array:
    """Pearson's, row by row. It is taken as 0 where either image is blank."""
    is_blank = (np.ptp(first, axis=1) == 0) | (np.ptp(second, axis=1) == 0)
    first, second = (own - own.mean(axis=1, keepdims=True) for own in (first, second))
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray(np.vecdot(first, second) / np.where(is_blank, np.inf, lengths))


def _ssim(first: Array, second: Array, span: float) -> Array:
    """Equation 13 of Wang, Bovik, Sheikh and Simoncelli (2004), averaged over all square windows and all colors."""
    if first.ndim == 4:
        first, second = np.moveaxis(first, 3, 1), np.moveaxis(second, 3, 1)
    side = min(_WINDOW, *first.shape[-2:])
    down, across = ((np.tri(n - side + 1, n, side - 1) - np.tri(n - side + 1, n, -1)) / side for n in first.shape[-2:])

    def local_mean(values: Array) -> Array:
        return np.asarray(down @ values @ across.T)

    x, y = local_mean(first), local_mean(second)
    unbiased = side**2 / max(side**2 - 1, 1)
    variances = unbiased * (local_mean(first**2 + second**2) - x**2 - y**2)
    covariance = unbiased * (local_mean(first * second) - x * y)
    c1, c2 = (0.01 * span) ** 2, (0.03 * span) ** 2
    similarity = (2 * x * y + c1) * (2 * covariance + c2) / ((x**2 + y**2 + c1) * (variances + c2))
    return np.asarray(similarity.reshape(len(first), -1).mean(axis=1))
