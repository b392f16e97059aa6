import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError, Result, diagnose, fit, run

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
