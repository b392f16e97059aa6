import numpy as np
import pytest
from scipy.stats import ortho_group

from photelm import diagnostics
from photelm.diagnostics.kernels import theory_kernels, unit_rows
from photelm.studies.diagnose.statistics import binned

RNG = np.random.default_rng(0)
X = RNG.random((60, 8))


def test_a_rotation_preserves_distances_and_alignment():
    turned = 3 * X @ ortho_group.rvs(8, random_state=0) + 5
    assert diagnostics.distance_preservation(X, turned) == pytest.approx((1, 1))
    assert diagnostics.cka(X @ X.T, turned @ turned.T) == pytest.approx(1)


def test_distances_on_a_line():
    line = np.array([[0.0], [1], [3]])
    pearson = np.corrcoef([1, 3, 2], [1, 9, 8])[0, 1]
    assert diagnostics.distance_preservation(line, line**2) == pytest.approx((pearson, 1))


def test_the_alignment_of_two_vectors_is_their_squared_correlation():
    a, b = X[:, 0], X[:, 0] + X[:, 1]
    assert diagnostics.cka(np.outer(a, a), np.outer(b, b)) == pytest.approx(np.corrcoef(a, b)[0, 1] ** 2)


def test_a_regression_kernel_has_the_median_width():
    assert diagnostics.target_kernel(np.array([0.0, 1, 3]), False)[0] == pytest.approx(np.exp([0, -1 / 8, -9 / 8]))


def test_cohens_d_of_a_known_shift():
    labels, noise = np.arange(600) % 3, np.triu(RNG.normal(0, 2, (600, 600)), 1)
    overall, per_class = diagnostics.class_separation(noise + noise.T + 3 * (labels[:, None] == labels), labels)
    assert [overall, *per_class.values()] == pytest.approx([1.5] * 4, abs=0.03)


def test_cohens_d_weights_both_variances_equally_however_many_classes_there_are():
    labels, noise = np.arange(1000) % 10, np.triu(np.random.default_rng(1).normal(size=(1000, 1000)), 1)
    kernel = np.where(labels[:, None] == labels, 10 + 7 * (noise + noise.T), noise + noise.T)
    overall, per_class = diagnostics.class_separation(kernel, labels)
    assert [overall, *per_class.values()] == pytest.approx([10 / np.sqrt((49 + 1) / 2)] * 11, abs=0.08)


def test_effective_rank_of_equal_directions():
    rows = np.vstack([np.eye(7, 20), -np.eye(7, 20)])
    assert diagnostics.effective_rank(rows) == pytest.approx((7, 7))


def test_each_theory_is_the_kernel_of_its_random_features():
    unit, width = unit_rows(X[:12] - 0.5), 200_000
    real, gaussian = RNG.normal(size=(8, width)), RNG.normal(size=(8, 2 * width)).view(complex) / np.sqrt(2)
    features = {
        "Gaussian": np.abs(unit @ gaussian) ** 2,
        "phase": np.abs(unit @ (gaussian / np.abs(gaussian))) ** 2,
        "arc-cosine 0": np.sqrt(2) * (unit @ real > 0),
        "arc-cosine 1": np.sqrt(2) * np.maximum(unit @ real, 0),
        "exact": np.abs(np.exp(1j * np.pi * (X[:12] - 0.5)) @ gaussian) ** 2 / 8,
    }
    for name, kernel in theory_kernels(X[:12] - 0.5).items():
        assert features[name] @ features[name].T / width == pytest.approx(kernel, abs=0.04), name


def test_the_angular_kernels_width_and_scale_are_recovered():
    kernel = diagnostics.double_centered(0.4 * np.exp(-2.5 * np.arccos(diagnostics.cosine_kernel(X)) ** 2))
    fit = diagnostics.fit_theories(kernel, X)["angular RBF"]
    assert (fit.gamma, fit.scale, fit.explained) == pytest.approx((2.5, 0.4, 1), rel=0.01)


def test_t_sne_keeps_distant_clusters_apart():
    plane = diagnostics.embed_in_plane(X + 20 * (np.arange(60) % 2)[:, None])
    nearest = np.linalg.norm(plane - plane[:, None], axis=2).argsort()[:, 1]
    assert np.array_equal(nearest % 2, np.arange(60) % 2)


def test_binning_sums_neighbors_on_the_sensor():
    frames, positions = RNG.random((2, 8, 8)), np.column_stack(np.divmod(np.arange(64), 8))
    expected = frames.reshape(2, 2, 4, 2, 4).sum(axis=(2, 4)).reshape(2, 4)
    assert binned(frames.reshape(2, 64), positions, 4) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("distances", "separation", "name"),
    [((0.9, 0.6), None, "geometry-preserving"), ((0.3, 0.3), 0.8, "class-means"), (None, 0.1, "neither")],
)
def test_regimes(distances, separation, name):
    assert diagnostics.regime(distances, separation)[0] == name
