"""The range of a stack of images, short of hot pixels, cosmic rays and wild frames.

One value that is a hundred times too high would leave the rest of the data a few gray levels. But in sparse
images, a few bright pixels are all that there is to see. So a value is set aside only if it is rare, if it never
changes, or if the rest of the image has structure of its own.
"""

import math

import numpy as np

from photelm.common.types import Array

_RARE = 0.05  # the share of the images that may be wild
_MOST_STUCK = 0.3  # the share of the pixels that may be stuck
_MOST_SPECKS = 0.04  # the share of the values that may be specks
_LEAST_IMAGES = 10


def usual_limits(images: Array) -> tuple[float, float, float, float]:
    """The least and greatest usual value, and then the two limits beyond which a value is certainly wild.

    Args:
        images: (images, rows, columns, channels), a few hundred of them.
    """
    if len(images) < _LEAST_IMAGES:
        return float(images.min()), float(images.max()), -math.inf, math.inf
    values = images.astype(float)
    for sign in (1, -1):
        stuck = _stuck(sign * values.reshape(len(values), -1)).reshape(values.shape[1:])
        if stuck.any():
            values[:, stuck] = np.median(values[:, ~stuck])
    for sign in (1, -1):
        values = sign * _without_specks(sign * values)
    flat = values.reshape(len(values), -1)
    bottom = np.quantile(flat.min(axis=1), _RARE, method="higher")
    top = np.quantile(flat.max(axis=1), 1 - _RARE, method="lower")
    margin = top - bottom or math.inf  # where nearly all images are blank, the others are the signal
    usual = flat[(flat >= bottom - margin) & (flat <= top + margin)]
    return float(usual.min()), float(usual.max()), float(bottom - margin), float(top + margin)


def _stuck(values: Array) -> Array:
    """Which of the pixels (images, pixels) lie far above all the others in nearly every image."""
    floors = np.quantile(values, 2 * _RARE, axis=0, method="higher")
    tops = np.quantile(values, 1 - _RARE, axis=0, method="lower")
    order = np.argsort(-floors)
    base = np.median(floors)
    top_of_rest = np.maximum.accumulate(tops[order][::-1])[::-1] - base
    counts = np.arange(1, int(_MOST_STUCK * len(order)) + 1)
    for count in counts[floors[order[counts - 1]] - base > 2 * top_of_rest[counts]][::-1]:
        stuck = np.isin(np.arange(len(order)), order[:count])
        # A small spot on a dark ground is as bright, but it varies, and the ground does not.
        is_steady = np.ptp([floors[stuck], tops[stuck]], axis=0).max() <= top_of_rest[count]
        if is_steady or _has_structure(values[:, ~stuck]):
            return stuck
    return np.zeros(len(order), bool)


def _without_specks(images: Array) -> Array:
    """Lower the few values that are far above anything three pixels wide, if there is a picture beneath them."""
    from scipy.ndimage import minimum_filter

    broad = minimum_filter(images, (1, 3, 3, 1), mode="mirror").reshape(len(images), -1)
    base = np.median(broad.min(axis=1))
    height = np.quantile(broad.max(axis=1), 1 - _RARE, method="lower") - base
    is_speck = images > base + 2 * height
    is_common = is_speck.any(axis=(1, 2, 3)).mean() > _RARE / 2
    # The tip of a narrow peak continues the values below it, and a speck stands apart from them.
    if not is_common or is_speck.mean() > _MOST_SPECKS or np.median(images[is_speck]) < base + 5 * height:
        return images
    if not _has_structure(np.where(is_speck, np.median(images, axis=0), images).reshape(len(images), -1)):
        return images
    # Specks stay the brightest, in case they do mean something.
    return np.asarray(np.minimum(images, base + 2 * height))


def _has_structure(values: Array) -> bool:
    """Whether the pixels (images, pixels) vary together, as those of independent noise do not."""
    varying = values[:, np.ptp(values, axis=0) > 0]
    if varying.shape[1] < 2:
        return False
    scores = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    scores = np.clip(scores, -3, 3) - np.clip(scores, -3, 3).mean(axis=1, keepdims=True)  # less a flickering offset
    # For independent pixels, the greatest singular value is sqrt(rows) + sqrt(columns) (Marchenko and Pastur).
    return bool(np.linalg.norm(scores, 2) > 1.4 * np.sqrt(scores.shape).sum())
