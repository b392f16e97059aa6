"""LightOn's mirror array and diffuser on Fashion-MNIST: accuracy against the number of features.

Measured by R. Ohana et al., arXiv:1910.09880. The two curves are in github.com/joneswack/opu-kernel-experiments.
"""

import numpy as np
from scipy.optimize import brentq

from photelm import Rig
from photelm.data import load_dataset
from photelm.evaluation import Inputs, evaluate, pose_problems, sources
from photelm.optics.parts.noise import subkeys

MEASURED = {
    100: (77.2, 76.9),
    400: (81.9, 82.1),
    1000: (83.7, 84.3),
    2000: (85.1, 85.7),
    4000: (86.1, 86.9),
    10_000: (86.6, 87.8),
}
FITTED_AT = 1000
SETTINGS = {"slm.code": "threshold", "slm.thresholds": [0.04], "camera.pixels": [100, 100]}


def compare():
    """The preset's accuracies in percent, and those with its read noise fitted at one number of features."""
    (problem,) = pose_problems(load_dataset("fashion-mnist"))
    inputs = Inputs.fit(problem, 0)
    optics = inputs.optics(Rig.load("dmd").with_settings(SETTINGS), 0)
    camera, simulator = optics.rig.camera, optics.simulator
    order = np.random.default_rng(0).permutation(camera.n_features)  # fewer features are some of the same pixels
    blocks = inputs.blocks(problem.rows, camera.n_features)
    light = (simulator.optics(inputs.encoding.patterns(values)).reshape(len(values), -1) for values in blocks)
    full = simulator.detector.electrons_per_share / camera.full_well
    filling = np.concatenate([(full * own[:, order]).astype(np.float16) for own in light])

    def accuracy(count, read_noise):
        noisy = camera.model_copy(update={"read_noise": read_noise})

        def of_pixels(first):
            def read(rows):
                electrons = filling[rows, first : first + count].astype(np.float32) * camera.full_well
                return noisy.detect(electrons, subkeys(rows, first))

            return 100 * evaluate(problem, sources.FeatureSource.reading(read, count, "sqrt")).score.value

        # Few features depend on which pixels they are, so up to three separate sets are averaged.
        return np.mean(
            [of_pixels(first) for first in range(0, camera.n_features - count + 1, count)[: 3 if count <= 2000 else 1]]
        )

    wanted = np.mean(MEASURED[FITTED_AT])
    noise = brentq(
        lambda size: accuracy(FITTED_AT, size) - wanted, camera.full_well / 100, camera.full_well / 20, rtol=0.03
    )
    return {
        "preset": [accuracy(count, camera.read_noise) for count in MEASURED],
        "fitted": [accuracy(count, noise) for count in MEASURED],
        "noise_counts": noise * camera.max_count / camera.full_well,
        "mean_counts": float(filling[:1000].mean(dtype=float)) * camera.max_count,
    }
