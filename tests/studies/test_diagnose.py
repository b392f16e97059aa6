import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import entropy, pearsonr, spearmanr
from sklearn.decomposition import PCA
from sklearn.preprocessing import KernelCenterer, normalize

from photelm import PhotelmError, Result, diagnose, fit, run
from photelm.studies.diagnose.statistics import binned

from support import blobs

X, Y = blobs(60, width=16)


def test_a_saved_diagnosis_is_the_same_and_holds_no_samples(photelm):
    np.savez("h.npz", H=X + 20, y=Y, X=X[:, :5])
    photelm("diagnose", "h.npz", "--out", "d")
    loaded, fresh = Result.load("d"), diagnose((X + 20, Y, X[:, :5]))
    assert loaded.findings() == fresh.findings() and len(repr(loaded)) < 1500
    assert list(loaded.figures) == list(fresh.figures) and len(fresh.figures) == 7
    pd.testing.assert_frame_equal(loaded.tables["by-feature-count"], fresh.tables["by-feature-count"])
    with np.load("d/result.npz") as stored:
        assert not {(60, 16), (60, 5)} & {stored[name].shape for name in stored}


@pytest.mark.parametrize("train", [fit, lambda *data, **options: run(*data, n_features=16, **options)])
def test_a_private_result_from_memory_needs_its_own_data_again(train):
    result = train(X + 20, target=Y)
    with pytest.raises(PhotelmError, match="data="):
        diagnose(result)
    with pytest.raises(PhotelmError, match="not the data"):
        diagnose(result, data=(X[::-1] + 20, Y[::-1]))
    kept = diagnose(train(X + 20, target=Y, keep_samples=True))
    assert diagnose(result, data=X + 20, target=Y).metrics == pytest.approx(kept.metrics)


FEATURES, INPUTS = X + 20, X[:, :5]
UNIT = normalize(FEATURES - FEATURES.mean(axis=1, keepdims=True))


@pytest.fixture(scope="module")
def found():
    return diagnose((FEATURES, Y, INPUTS))


def test_the_spectrum_and_the_ranks_are_those_of_a_pca(found):
    pca = PCA().fit(FEATURES)
    assert found.spectrum == pytest.approx(pca.singular_values_, rel=1e-4)
    assert found.effective_rank == pytest.approx(np.exp(entropy(pca.singular_values_)), rel=1e-4)
    assert found.participation_ratio == pytest.approx(1 / np.sum(pca.explained_variance_ratio_**2), rel=1e-4)


def test_each_input_stays_with_its_features_when_distances_are_compared(found):
    before, after = pdist(INPUTS), pdist(UNIT)
    assert found.metrics["pearson"] == pytest.approx(pearsonr(before, after).statistic, abs=1e-4)
    assert found.metrics["spearman"] == pytest.approx(spearmanr(before, after).statistic, abs=1e-4)


def test_the_alignment_is_the_cosine_between_centered_kernels(found):
    kernels = UNIT @ UNIT.T, np.equal.outer(Y, Y).astype(float)
    own, ideal = normalize([KernelCenterer().fit_transform(kernel).ravel() for kernel in kernels])
    assert found.metrics["cka"] == pytest.approx(own @ ideal, abs=1e-4)


def test_separate_classes_are_told_from_labels_that_mean_nothing(found):
    shuffled = diagnose((FEATURES, np.random.default_rng(0).permutation(Y)))
    assert found.metrics["cohens_d"] > 3 and abs(shuffled.metrics["cohens_d"]) < 0.2
    assert list(found.by_feature_count) == [4, 16] and found.by_feature_count[16].value == 1
    assert shuffled.geometry is None


def test_binning_sums_squares_of_a_frame_in_any_order_and_runs_of_a_line():
    frames = np.random.default_rng(0).random((3, 4, 6))
    features, places = frames.reshape(3, 24), np.indices((4, 6)).reshape(2, -1).T
    order = np.random.default_rng(1).permutation(24)
    squares = frames.reshape(3, 2, 2, 3, 2).sum(axis=(2, 4)).reshape(3, 6)
    assert binned(features[:, order], places[order], 2) == pytest.approx(squares, rel=1e-5)
    line = np.column_stack([np.zeros(24), np.arange(24)])
    assert binned(features, line, 2) == pytest.approx(features.reshape(3, 6, 4).sum(axis=2), rel=1e-5)
