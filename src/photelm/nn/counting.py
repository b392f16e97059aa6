"""True counts of photons, with a gradient."""

from typing import Any

import numpy as np

from photelm.common.devices import like, to_numpy, with_slope_of
from photelm.optics import Camera


def counted(means: Any, camera: Camera, rng: np.random.Generator) -> Any:
    """(batch, features) electrons: Poisson counts with read noise, up to what fills a feature.

    A count cannot be differentiated. Its slope is taken as that of its mean plus its spread times the same deviate,
    and a detector that fills saturates as one that clicks does, with the chance 1 - exp(-mean).

    Args:
        means: (batch, features) the expected electrons, in PyTorch.
    """
    expected, full = to_numpy(means.detach()).astype(float), camera.full_well * camera.binning**2
    counts = rng.poisson(expected.clip(0)) if camera.shot_noise else expected
    read_noise = camera.binning * camera.read_noise * rng.standard_normal(expected.shape)
    found = like(means, np.clip(counts + read_noise, 0, full).astype(np.float32))
    mean = -full * (-means / full).expm1()
    spread = (mean * (1 - mean / full) + 0.1).sqrt()
    return with_slope_of(mean + spread * ((found - mean) / spread).detach(), found)
