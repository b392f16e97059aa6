"""Which encoding suits which samples."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples
from photelm.encoding.arrays import ArrayEncoding
from photelm.encoding.base import Encoding
from photelm.encoding.images import ImageEncoding

ENCODINGS: dict[str, type[Encoding]] = {encoding.kind: encoding for encoding in (ArrayEncoding, ImageEncoding)}


def fit_encoding(samples: Samples, seed: int) -> Encoding:
    """An encoding fitted to the training `samples`."""
    if not samples.size:
        raise PhotelmError(f"X is empty, with the shape {samples.shape}. Give one sample per row.")
    if samples.ndim == 3:
        return ImageEncoding.fit(samples)
    return ArrayEncoding.fit(samples, np.random.default_rng(seed))
