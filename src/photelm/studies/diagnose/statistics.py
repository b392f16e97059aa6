"""From features to the statistics of a diagnosis."""

import math

import numpy as np

from photelm import diagnostics
from photelm.common.errors import PhotelmError
from photelm.common.samples import check_finite, spread_rows
from photelm.common.types import Array, Progress
from photelm.data import Dataset
from photelm.diagnostics.geometry import pairs, singular_values
from photelm.diagnostics.kernels import normalized
from photelm.evaluation import Problem, Score, evaluate, sources
from photelm.evaluation.splits import Split
from photelm.readout import Scaling
from photelm.studies.diagnose.result import Diagnosis, Geometry, Separation, Theory
from photelm.studies.diagnose.samples import Examined

_PAIRED_SAMPLES = 1000


def diagnosis_of(examined: Examined, seed: int, progress: Progress) -> Diagnosis:
    """Compute every statistic that the samples allow.

    Args:
        seed: Fixes t-SNE and, if the samples have none, the split.
    """
    targets, inputs = examined.targets, examined.inputs
    if examined.features.ndim < 2 or len(examined.features) < 10 or examined.features[0].size < 3:
        raise PhotelmError("diagnosing needs at least 10 samples of 3 or more features that vary.")
    features = examined.features.reshape(len(examined.features), -1)
    check_finite(features, "the features")
    if not np.ptp(features, axis=0).any():
        raise PhotelmError("diagnosing needs features that vary, and these are the same for every sample.")
    dataset = Dataset(examined.name, features, targets, examined.task, examined.is_test)
    problem = Problem(dataset, Split(np.flatnonzero(~examined.is_test), np.flatnonzero(examined.is_test), ""))

    first_target = targets.reshape(len(targets), -1)[:, 0]
    rows = spread_rows(len(features), _PAIRED_SAMPLES)
    rows = rows[np.argsort(first_target[rows], kind="stable")]
    unit, kernel = normalized(features[rows]), diagnostics.feature_kernel(features[rows])
    ideal = diagnostics.target_kernel(targets[rows], problem.are_labels)
    kernels, geometry = {"Features": kernel, "Targets": ideal}, None
    alignment = {"features": diagnostics.cka(kernel, ideal)}
    progress("Diagnosing", 1, 4)
    if inputs is not None:
        check_finite(inputs, "the inputs")
        inputs = inputs[rows].reshape(len(rows), -1).astype(float)
        if inputs.min() < 0 or inputs.max() > 1:
            inputs = (inputs - inputs.min()) / (np.ptp(inputs) or 1)
        geometry = _geometry(inputs, unit, kernel, examined.phase_depth)
        kernels = {"Inputs": inputs @ inputs.T} | kernels
        alignment["inputs"] = diagnostics.cka(kernels["Inputs"], ideal)
    progress("Diagnosing", 2, 4)
    plane = diagnostics.embed_in_plane(unit, seed)
    progress("Diagnosing", 3, 4)
    positions = _positions(examined.features.shape[1:]) if examined.positions is None else examined.positions
    effective_rank, participation_ratio = diagnostics.effective_rank(features[rows])
    return Diagnosis(
        name=examined.name,
        simulated=examined.simulated,
        targets=first_target[rows],
        kernels={name: _thumbnail(own) for name, own in kernels.items()},
        geometry=geometry,
        alignment=alignment,
        separation=_separation(kernel, targets[rows]) if problem.are_labels else None,
        effective_rank=effective_rank,
        participation_ratio=participation_ratio,
        spectrum=singular_values(features[rows]),
        plane=plane,
        by_feature_count=_by_feature_count(problem, positions, examined.scaling),
        n_train=len(problem.split.train),
    )


def _geometry(inputs: Array, features: Array, kernel: Array, phase_depth: float) -> Geometry:
    angles = np.degrees(np.arccos(pairs(diagnostics.cosine_kernel(inputs))))
    low, high = np.quantile(angles, [0.001, 0.999])
    bins = np.unique(np.digitize(angles, np.linspace(low, high, 25)), return_inverse=True)[1]

    def mean(values: Array) -> Array:
        return np.asarray(np.bincount(bins, values) / np.bincount(bins))

    measured = mean(pairs(kernel))
    spread = np.sqrt(mean((pairs(kernel) - measured[bins]) ** 2))
    theories = {
        name: Theory(fit.scale, fit.correlation, fit.explained, fit.gamma, mean(pairs(fit.kernel)))
        for name, fit in diagnostics.fit_theories(kernel, inputs, phase_depth).items()
    }
    distances = np.column_stack([diagnostics.pairwise_distances(own) for own in (inputs, features)])
    pearson, spearman = diagnostics.distance_preservation(inputs, features)
    shown = distances[spread_rows(len(distances), 5000)]
    return Geometry(pearson, spearman, shown, np.array([mean(angles), measured, spread]), theories)


def _separation(kernel: Array, labels: Array) -> Separation:
    same, values = pairs(labels[:, None] == labels), pairs(kernel)
    edges = np.histogram_bin_edges(values, 60)
    within, between = (np.histogram(values[own], edges, density=bool(own.any()))[0] for own in (same, ~same))
    return Separation(*diagnostics.class_separation(kernel, labels), edges, within, between)


def _thumbnail(kernel: Array) -> Array:
    """At most 200 rows and columns of the centered kernel, over its greatest entry."""
    centered, rows = diagnostics.double_centered(kernel), spread_rows(len(kernel), 200)
    return np.asarray(centered[np.ix_(rows, rows)] / (np.abs(centered).max() or 1))


def _positions(shape: tuple[int, ...]) -> Array:
    """(features, 2) where features of unknown origin lie: in their frame, in a square or in a line."""
    count = math.prod(shape)
    width = shape[-1]
    if len(shape) == 1 and math.isqrt(count) ** 2 == count:
        width = math.isqrt(count)
    return np.column_stack(np.divmod(np.arange(count), width))


def binned(features: Array, positions: Array, factor: int) -> Array:
    """The sums of features over squares that are `factor` times as wide as their spacing.

    Args:
        features: (samples, features).
        positions: (features, 2) the row and column of each on the sensor, in pixels.
    """
    extent = np.ptp(positions, axis=0) + 1
    is_line = extent.min() == 1
    spacing = extent.prod() / len(positions) * factor**2
    cells = np.floor((positions - positions.min(axis=0)) / (spacing if is_line else math.sqrt(spacing)) + 1e-9)
    bins = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(bins, kind="stable")
    return np.add.reduceat(
        features[:, order], np.flatnonzero(np.diff(bins[order], prepend=-1)), axis=1, dtype=np.float32
    )


def _by_feature_count(problem: Problem, positions: Array, scaling: Scaling) -> dict[int, Score]:
    scores, whole = {}, problem.dataset.samples
    for factor in (128, 64, 32, 16, 8, 4, 2, 1):
        features = binned(whole, positions, factor) if factor > 1 else whole.astype(np.float32)
        if features.shape[1] >= 3 and features.shape[1] not in scores:
            scores[features.shape[1]] = evaluate(problem, sources.in_memory(features, scaling)).score
    return scores
