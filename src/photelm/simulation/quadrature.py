"""The fewest points at which the intensity must be known to integrate it over every pixel."""

import numpy as np
from scipy.linalg import block_diag

from photelm.common.types import Array
from photelm.simulation.mirrored import is_centered
from photelm.simulation.reading import Side, band_modes

_LEAST_NEW = 1e-9  # a mirror image that adds less than this gets no weight
_FEW_NODES = 128  # these take little time anyway


def fewest_nodes(fields: Array, weights: Array, tolerance: float, in_pairs: bool = False) -> Side:
    """Some of the nodes, or else a few modes of each pixel's own, which are fewer where a pixel holds several grains.

    The arguments are those of `thin_nodes`.
    """
    chosen, thinned = thin_nodes(fields, weights, tolerance, in_pairs)
    if len(chosen) <= max(2 * len(weights), _FEW_NODES):
        return fields[chosen], thinned
    is_even = in_pairs and not len(weights) % 2 and all(map(is_centered, (fields, weights)))
    modes, sums = band_modes(fields, weights[: len(weights) // 2] if is_even else weights, tolerance**0.5 / 2)
    if is_even:
        modes, sums = np.vstack([modes, modes[::-1, ::-1]]), block_diag(sums, sums[::-1, ::-1])
    if len(modes) >= len(chosen):
        return fields[chosen], thinned
    # The kept modes make up for the mean light of the faint ones.
    whole, kept = (rule @ np.sum(np.abs(own) ** 2, axis=1) for own, rule in ((fields, weights), (modes, sums)))
    return modes, sums * (whole / np.where(kept > 0, kept, 1))[:, None]


def thin_nodes(fields: Array, weights: Array, tolerance: float, in_pairs: bool = False) -> tuple[Array, Array]:
    """Choose some of the nodes of a quadrature rule, and new weights that give the same integrals.

    The intensity at node k is the quadratic form of row k of `fields` (nodes, inputs), and those forms
    span few dimensions. A pivoted Cholesky factorization of their Gram matrix |F F*|^2 picks nodes until
    the form of every pixel, a row of `weights` (pixels, nodes), is reproduced within `tolerance`.

    Returns the chosen nodes' indices and their weights (pixels, chosen).

    Args:
        fields: (nodes, inputs) each input's field at each node.
        weights: (pixels, nodes) the full rule.
        in_pairs: Whether each chosen node comes with its mirror image, and all in rising order.
    """
    power = np.sum(np.abs(fields) ** 2, axis=1)
    scale = np.maximum(power, max(1e-4 * power.max(), np.finfo(float).tiny))
    unit, weights = fields / np.sqrt(scale)[:, None], weights * scale
    node_error = (power / scale) ** 2
    pixel_error = np.zeros(len(weights))
    for pixel, row in enumerate(weights):
        own = np.flatnonzero(row)
        pixel_error[pixel] = row[own] @ np.abs(unit[own] @ unit[own].conj().T) ** 2 @ row[own]
    allowed = (tolerance * weights.sum(axis=1)) ** 2 / 4

    chosen: list[int] = []
    factor = np.empty((64, len(unit)))
    while not chosen or ((pixel_error > allowed).any() and node_error.max() > 1e-12):
        node, done = int(node_error.argmax()), len(chosen)
        if in_pairs and chosen and node_error[-1 - chosen[-1]] > _LEAST_NEW:
            node = len(unit) - 1 - chosen[-1]
        if done == len(factor):
            factor = np.concatenate([factor, np.empty_like(factor)])
        column = np.abs(unit @ unit[node].conj()) ** 2 - factor[:done, node] @ factor[:done]
        if column[node] <= 0:  # no light at all
            return np.array([node]), np.zeros((len(weights), 1))
        factor[done] = column / np.sqrt(column[node])
        node_error -= factor[done] ** 2
        pixel_error -= (weights @ factor[done]) ** 2
        chosen.append(node)
    factor = factor[: len(chosen)]
    thinned = np.zeros_like(weights)
    thinned[:, chosen] = np.linalg.solve(factor[:, chosen], factor @ weights.T).T / scale[chosen]
    nodes = np.union1d(chosen, len(unit) - 1 - np.array(chosen)) if in_pairs else np.array(chosen)
    return nodes, thinned[:, nodes]
