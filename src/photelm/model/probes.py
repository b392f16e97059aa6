"""A few patterns whose features are known, by which a bench shows whether a readout still holds on it."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array
from photelm.readout import Readout

_ALLOWED_LOSS = 0.01  # of the accuracy
_LEAST_ERROR_RATE = 0.015  # a better classifier has few close calls, but many that are not far behind
_ALLOWED_SHARE = 0.3  # of a regression's own error, which then grows by under 5%
_ASSUMED_ERROR = 0.1  # for a readout that was never validated


@dataclass(frozen=True, eq=False)
class Probes:
    """Patterns, and the features that a model expects of them.

    Attributes:
        patterns: (probes, *cells) from 0 to 1, or complex.
        takes: (2, probes, features) the features twice, each time with noise of its own.
    """

    patterns: Array
    takes: Array

    def difference(self, readout: Readout, features: Array) -> float:
        """The rms by which the readout's scores differ from the expected ones, beyond the noise that it knows.

        Args:
            readout: The model's.
            features: (probes, features) as the bench gives them now.
        """
        now, first, second = map(readout.scores, (features, *self.takes))
        apart = (np.mean((now - first) ** 2) + np.mean((now - second) ** 2)) / 2
        return math.sqrt(max(apart - np.mean((first - second) ** 2), 0))

    def limit(self, readout: Readout) -> float:
        """The `difference` that is expected to cost a point of accuracy, or 5% of a regression's error.

        If the margins of the log odds have a density rho near zero, a calibrated classifier errs on
        rho ln 2 of its samples. Noise of rms e on each class's log odds adds rho e^2 / 2 to that.

        Args:
            readout: The model's.
        """
        validation = readout.validation
        if readout.classes is None:
            unexplained = _ASSUMED_ERROR if validation is None else float(validation.losses.min())
            variance = readout.scores(self.takes[0]).var(axis=0).mean()
            return _ALLOWED_SHARE * math.sqrt(unexplained * variance)
        wrong = _ASSUMED_ERROR
        if validation is not None and validation.accuracies is not None:
            wrong = max(1 - float(validation.accuracies[validation.losses.argmin()]), _LEAST_ERROR_RATE)
        return math.sqrt(2 * math.log(2) * _ALLOWED_LOSS / wrong) / readout.sharpness
