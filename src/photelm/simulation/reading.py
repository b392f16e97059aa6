"""Where the light must be known, in order to give a camera's frames or only its features."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from photelm.common.types import Array
from photelm.optics.table import Table
from photelm.simulation.reference import Reference

Side = tuple[Array, Array]
"""Along y or x: the field (nodes, samples) at some nodes, and their weights (lines, nodes) in each line of a frame."""


def camera_modes(at_nodes: Array, weights: Array, faintest: float = 1e-6) -> tuple[Array, Array]:
    """Split the map to the camera's nodes into (nodes, rank) and (rank, samples): a camera sees few modes.

    Args:
        faintest: The amplitude of the weakest mode that is kept, as a share of the strongest one's.
    """
    root = np.sqrt(weights.sum(axis=0))[:, None]
    left, strengths, right = np.linalg.svd(root * at_nodes, full_matrices=False)
    rank = max(1, np.count_nonzero(strengths > faintest * strengths[0]))
    return left[:, :rank] / root, strengths[:rank, None] * right[:rank]


def frame_sides(reference: Reference) -> Sequence[Side]:
    """For whole frames."""
    return reference.camera or [(np.eye(section.axis.count),) * 2 for section in reference.path.sections]


def bands_over(lines: Array, starts: Array, width: int) -> Array:
    """(starts, lines) 1 where a band of `width` lines covers a line."""
    behind = lines - starts[:, None]
    return np.asarray((behind >= 0) & (behind < width), np.float32)


def feature_bands(rig: Table) -> tuple[list[Array], Array]:
    """A feature is where a band of rows crosses a band of columns.

    Returns:
        For y and for x the bands (bands, lines), and (features,) the number of each feature's crossing.
    """
    bands, band_of = [], []
    for count, starts in zip(rig.camera.pixels, rig.pooling.positions.T, strict=True):
        firsts, own = np.unique(starts, return_inverse=True)
        bands.append(bands_over(np.arange(count), firsts, rig.camera.binning))
        band_of.append(own)
    return bands, band_of[0] * len(bands[1]) + band_of[1]


def feature_sides(rig: Table, reference: Reference) -> tuple[list[Side], Array]:
    """As `frame_sides`, but with the bands as the lines; and each feature's crossing."""
    if rig.camera.is_askew:
        return _upright_squares(rig, reference)
    bands, crossings = feature_bands(rig)
    sides = []
    for band, (at_nodes, rule) in zip(bands, frame_sides(reference), strict=True):
        weights = band @ rule
        is_read = weights.any(axis=0)
        sides.append((at_nodes[is_read], weights[:, is_read]))
    return sides, crossings


def band_modes(at_nodes: Array, weights: Array, faintest: float) -> Side:
    """A band's power is the sum over a few modes of its own, which take the place of nodes."""
    seen = [camera_modes(at_nodes[own > 0], own[None, own > 0], faintest)[1] for own in weights]
    return np.concatenate(seen), np.repeat(np.eye(len(seen)), [len(own) for own in seen], axis=1)


def _upright_squares(rig: Table, reference: Reference) -> tuple[list[Side], Array]:
    """For a sensor that is askew, each square is taken as upright about its own center."""
    camera, corners = rig.camera, rig.pooling.positions
    pitch = camera.pixel_pitch / camera.magnification
    centers = np.mean([camera.places(*corners.T), camera.places(*(corners.T + camera.binning - 1))], axis=0)
    sides, band_of = [], []
    for section, places in zip(reference.path.sections, centers, strict=True):
        quarters, own = np.unique(np.rint(4 * places / pitch), return_inverse=True)
        edges = pitch * (quarters[:, None] / 4 + np.array([-0.5, 0.5]) * camera.binning)
        points, rules = zip(*map(section.nodes, edges), strict=True)
        band_of.append(own)
        sides.append((section.at(np.concatenate(points)) * math.sqrt(pitch), block_diag(*rules) / pitch))
    return sides, band_of[0] * len(sides[1][1]) + band_of[1]
