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
_CHANCE = 1e-3  # that noise alone passes for a difference
MANY_TAKES = 8


def takes_for(readout: Readout) -> int:
    """How often to take the probes. A regression's limit may lie below the noise, which must then be known better."""
    return MANY_TAKES if readout.classes is None else 2


@dataclass(frozen=True, eq=False)
class Probes:
    """Patterns, and the features that a model expects of them.

    Attributes:
        patterns: (probes, *cells) from 0 to 1, or complex.
        takes: (takes, probes, features) the features at least twice, each time with noise of its own.
    """

    patterns: Array
    takes: Array

    def difference(self, readout: Readout, features: Array) -> float:
        """The rms by which the scores of `features` (probes, features) are off, beyond the noise that it knows."""
        known = _scores(readout, self.takes)
        apart = np.mean((readout.scores(features) - known.mean(axis=0)) ** 2)
        return math.sqrt(max(apart - known.var(axis=0, ddof=1).mean() * (1 + 1 / len(known)), 0))

    def sure_difference(self, readout: Readout, repeats: Array) -> float:
        """The part of the `difference` of `repeats` (repeats, probes, features) that chance cannot explain.

        So few probes give only a rough `difference`. That matters where the noise makes most of a readout's error,
        since the `limit` is then a fraction of the noise.
        """
        from scipy.stats import f

        known, now = _scores(readout, self.takes), _scores(readout, repeats)
        deviations = np.concatenate([known - known.mean(axis=0), now - now.mean(axis=0)]).reshape(-1, known.shape[2])
        # Outputs whose noise is alike, or far smaller than another's, count as one.
        gram = deviations @ deviations.T
        independent = len(self.patterns) * (np.trace(gram) ** 2 / np.sum(gram**2) if gram.any() else 1)
        known_freedom, new_freedom = independent * (len(known) - 1), independent * (len(now) - 1)
        noise = np.sum(deviations**2) / (known[0].size * (len(known) + len(now) - 2))
        by_chance = noise * (1 / len(known) + 1 / len(now)) * f.isf(_CHANCE, independent, known_freedom + new_freedom)
        excess = max(np.mean((now.mean(axis=0) - known.mean(axis=0)) ** 2) - by_chance, 0)
        if len(now) > 1:  # a noisier bench costs accuracy too
            by_chance = known.var(axis=0, ddof=1).mean() * f.isf(_CHANCE, new_freedom, known_freedom)
            excess += max(now.var(axis=0, ddof=1).mean() - by_chance, 0)
        return math.sqrt(excess)

    def limit(self, readout: Readout) -> float:
        """The `difference` that is expected to cost a point of accuracy, or 5% of a regression's error.

        If the margins of the log odds have a density rho near zero, a calibrated classifier errs on
        rho ln 2 of its samples. Noise of rms e on each class's log odds adds rho e^2 / 2 to that.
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


def _scores(readout: Readout, takes: Array) -> Array:
    return np.array([readout.scores(features) for features in takes])
