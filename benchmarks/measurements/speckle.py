"""Simulated speckle behind ground glass, beside real frames with grains of the same size.

The frames are those of Y. Li, Y. Xue and L. Tian, Optica 5, 1181 (2018), in $PHOTELM_DATA/measured/diffuser-speckle.
"""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import brentq
from scipy.stats import skew

from photelm.rig import Rig
from photelm.simulation import Reference

WAVELENGTH, DIAMETER, DISTANCE = 532e-9, 0.8e-3, 0.1


def statistics(frame):
    """Grain width in pixels, contrast, skewness and the share below half the mean, without the envelope."""
    speckle = (frame / gaussian_filter(frame, 16))[16:-16, 16:-16]
    speckle = speckle / speckle.mean()
    likeness = [1.0]
    for lag in range(1, 12):
        likeness.append(np.corrcoef(speckle[:, lag:].ravel(), speckle[:, :-lag].ravel())[0, 1])
    grain = 2 * np.interp(-0.5, -np.minimum.accumulate(likeness), range(len(likeness)))
    return grain, speckle.std(), skew(speckle, axis=None), np.mean(speckle < 0.5)


def simulated(pixels_per_grain, seed=0):
    glass = {"kind": "ground-glass", "diameter": DIAMETER, "distance": DISTANCE}
    camera = {"pixels": [160, 160], "pixel_pitch": WAVELENGTH * DISTANCE / DIAMETER / pixels_per_grain}
    slm = {"encoding": "field", "active_area": [150, 150]}
    rig = Rig.from_dict({"slm": slm, "elements": [glass], "camera": camera}).built(seed)
    return Reference(rig, (16, 16)).power(np.ones((1, 16, 16), complex))[0]


def compare(folder):
    """Mean `statistics`: measured, with the grain size matched, and with one more value fitted to the contrast."""
    frames = [frame for file in sorted(folder.glob("*.npy")) for frame in np.load(file)[..., 0]]
    real = np.array([statistics(frame) for frame in frames])
    size = real[:, 0].mean()
    for _ in range(3):  # a pixel's own width adds to that of the grains
        size *= real[:, 0].mean() / statistics(simulated(size))[0]
    ours = np.array([simulated(size, seed) for seed in range(8)])

    def mixed(share, other):
        return np.mean([statistics(frame) for frame in (1 - share) * ours + share * other], axis=0)

    found = {
        "measured": real.mean(axis=0).tolist(),
        "spread": real.std(axis=0).tolist(),
        "plain": mixed(0, ours).tolist(),
    }
    for name, other in {"polarization": np.roll(ours, 1, axis=0), "background": ours.mean()}.items():
        share = brentq(lambda share, other=other: mixed(share, other)[1] - real[:, 1].mean(), 0, 0.5, xtol=1e-3)
        found[name] = [*mixed(share, other).tolist(), share]
    return found
