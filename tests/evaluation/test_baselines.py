import numpy as np
import pytest

from photelm.data import Dataset
from photelm.evaluation import Inputs, evaluate, pose_problems, sources


@pytest.mark.parametrize(("baseline", "error"), [(sources.linear, 1e-4), (sources.cos_sin, 0.01)])
def test_baselines_in_bytes_answer_as_those_in_floats(baseline, error):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (16_000, 4, 4), np.uint8)
    targets = np.sin(images[:, 0, 0] / 60) + images[:, 1, 2] / 255 + rng.normal(0, 0.1, len(images))
    answers = []
    for samples in (images, images.astype(np.float32)):
        (problem,) = pose_problems(Dataset("images", samples, targets, "regression"))
        source = baseline(Inputs.fit(problem, 0))
        assert source.are_bytes == (samples.dtype == np.uint8)
        answers.append(evaluate(problem, source).predicted)
    assert np.sqrt(np.mean((answers[0] - answers[1]) ** 2)) < error
