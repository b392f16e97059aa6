"""Distances and dimensions."""

import numpy as np

from photelm.common.types import Array


def pairs(matrix: Array) -> Array:
    """The entries of a symmetric matrix for each pair of different samples.

    Args:
        matrix: (samples, samples).
    """
    return matrix[np.triu_indices(len(matrix), 1)]


def pairwise_distances(rows: Array) -> Array:
    """(pairs,) Euclidean distances.

    Args:
        rows: (samples, values).
    """
    centered = rows - rows.mean(axis=0, dtype=float)
    gram = centered @ centered.T
    return np.sqrt(np.maximum(pairs(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram), 0))


def correlation(first: Array, second: Array) -> float:
    """Pearson's r, or 0 where either is constant.

    Args:
        first: (values,).
        second: (values,) in the same order.
    """
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def distance_preservation(inputs: Array, features: Array) -> tuple[float, float]:
    """Pearson's and Spearman's correlation of the distances between inputs with those between their features.

    Args:
        inputs: (samples, values).
        features: (samples, features).
    """
    from scipy.stats import rankdata

    before, after = pairwise_distances(inputs), pairwise_distances(features)
    return correlation(before, after), correlation(rankdata(before), rankdata(after))


def singular_values(features: Array) -> Array:
    """Of the centered features, greatest first.

    Args:
        features: (samples, features).
    """
    centered = features - features.mean(axis=0, dtype=float)
    gram = centered @ centered.T if len(centered) < centered.shape[1] else centered.T @ centered
    return np.sqrt(np.maximum(np.linalg.eigvalsh(gram)[::-1], 0))


def effective_rank(features: Array) -> tuple[float, float]:
    """The exponential of the entropy of the singular values (Roy and Vetterli, 2007), and the participation ratio.

    Args:
        features: (samples, features).
    """
    values = singular_values(features)
    if not values[0]:
        return 0.0, 0.0
    shares = values[values > 1e-6 * values[0]] / values.sum()
    return float(np.exp(-shares @ np.log(shares))), float(np.sum(values**2) ** 2 / np.sum(values**4))


def embed_in_plane(features: Array, seed: int = 0) -> Array:
    """(samples, 2) by t-SNE.

    Args:
        features: (samples, features).
        seed: Fixes the starting places.
    """
    from sklearn.manifold import TSNE

    start = "pca" if features.shape[1] > 1 else "random"
    tsne = TSNE(perplexity=min(30, (len(features) - 1) / 3), max_iter=500, init=start, random_state=seed)
    return np.asarray(tsne.fit_transform(features))
