"""How well a kernel lines up with the targets."""

import numpy as np

from photelm.common.types import Array
from photelm.diagnostics.geometry import pairs
from photelm.diagnostics.kernels import double_centered

PRESERVING_CORRELATION = 0.7
SEPARATING_D = 0.5


def target_kernel(targets: Array, are_labels: bool) -> Array:
    """1 for the same label; or a Gaussian of the targets' distance, whose width is the median distance.

    Args:
        targets: (samples,) or (samples, targets).
        are_labels: Whether they are classes.
    """
    if are_labels:
        return np.asarray(targets[:, None] == targets, float)
    columns = targets.reshape(len(targets), -1).astype(float).T
    squared = sum(((column[:, None] - column) ** 2 for column in columns), np.zeros(1))
    width = np.median(np.sqrt(pairs(squared))) or np.sqrt(squared.max()) or 1
    return np.asarray(np.exp(-squared / (2 * width**2)))


def cka(first: Array, second: Array) -> float:
    """Centered kernel alignment: 1 for kernels that are equal up to scale.

    Args:
        first: (samples, samples) a kernel.
        second: Another, of the same samples.
    """
    first, second = double_centered(first), double_centered(second)
    return float(np.sum(first * second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def class_separation(kernel: Array, labels: Array) -> tuple[float, dict[str, float]]:
    """Cohen's d of the kernel within classes against between them: overall, and for each class of three or more.

    Args:
        kernel: (samples, samples).
        labels: (samples,) each one's class.
    """
    same = labels[:, None] == labels
    overall = _cohens_d(pairs(kernel)[pairs(same)], pairs(kernel)[~pairs(same)])
    members = {str(label): labels == label for label in np.unique(labels)}
    return overall, {
        label: _cohens_d(pairs(kernel[np.ix_(own, own)]), kernel[np.ix_(own, ~own)].ravel())
        for label, own in members.items()
        if own.sum() >= 3
    }


def regime(distances: tuple[float, float] | None, separation: float | None) -> tuple[str, str]:
    """The regime's name and a sentence on it. Either statistic may be None.

    Args:
        distances: Pearson's and Spearman's correlation. The greater counts, since ties spoil ranks.
        separation: Cohen's d between the classes.
    """
    geometry = (
        "without the inputs, distances cannot be compared"
        if distances is None
        else f"distances between inputs and between features correlate by {max(distances):.2f} "
        f"(the greater of Pearson and Spearman; threshold {PRESERVING_CORRELATION})"
    )
    classes = "" if separation is None else f", and classes separate by d = {separation:.2f} (threshold {SEPARATING_D})"
    if distances is not None and max(distances) >= PRESERVING_CORRELATION:
        return "geometry-preserving", f"The features preserve geometry: {geometry}{classes}."
    if separation is not None and separation >= SEPARATING_D:
        return "class-means", f"The readout can work by accumulating class means: {geometry}{classes}."
    return "neither", f"The features are in neither regime: {geometry}{classes}."


def _cohens_d(within: Array, between: Array) -> float:
    if not len(within) or not len(between):
        return 0.0
    # As in Kumari et al., both count alike. By their sizes, the many pairs between classes would set the scale.
    pooled = (within.var() + between.var()) / 2
    return float((within.mean() - between.mean()) / (np.sqrt(pooled) or 1e-12))
