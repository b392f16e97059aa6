"""What a few measured samples teach: how the bench departs from its simulation, or from what a readout knows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from photelm.common.types import Array
from photelm.readout import Readout
from photelm.readout.calibration import calibrate
from photelm.readout.scaling import scale_rows

_NEIGHBORS = 21  # the features within two and a half steps of a grid
_LEAST_LEAD = 4.0  # nats
_LOCAL_PENALTY = 0.1  # of a feature's summed squares
_PENALTIES = np.logspace(-4, 4, 17)  # of the kernel's mean eigenvalue


@dataclass(frozen=True, eq=False)
class SmallRidge:
    """A ridge regression on few rows, whose penalty is the best when each row is left out in turn.

    Attributes:
        rows: (rows, features) the training features, less their mean.
        center: (features,) that mean.
        duals: (rows, targets); the weights are rows.T @ duals.
        mean: (targets,) of the targets.
        misses: (rows, targets) each row's target, less what the other rows predict for it.
    """

    rows: Array
    center: Array
    duals: Array
    mean: Array
    misses: Array

    @classmethod
    def fit(cls, features: Array, targets: Array) -> Self:
        """Solve it. A left-out row's miss is its residual over 1 - H_ii (Allen, Technometrics 16, 1974).

        Args:
            features: (rows, features).
            targets: (rows, targets).
        """
        center, mean = features.mean(axis=0), targets.mean(axis=0)
        rows = features - center
        strengths, axes = np.linalg.eigh(rows.astype(float) @ rows.T)
        along = axes.T @ (targets - mean)
        fits = []
        for penalty in _PENALTIES * (strengths.mean() or 1):
            duals = axes @ (along / (strengths + penalty)[:, None])
            leverage = axes**2 @ (strengths / (strengths + penalty)) + 1 / len(rows)
            fits.append(cls(rows, center, duals.astype(rows.dtype), mean, penalty * duals / (1 - leverage)[:, None]))
        return min(fits, key=lambda fit: np.mean(fit.misses**2))

    def __call__(self, features: Array) -> Array:
        """(samples, targets) the predictions.

        Args:
            features: (samples, features).
        """
        return np.asarray((features - self.center) @ self.rows.T @ self.duals + self.mean)


@dataclass(frozen=True, eq=False)
class Imitation:
    """Turns simulated readings into the bench's features. It works on square roots, whose noise is even.

    A reading is a pixel's count, or a whole feature where the pixels are too many. Defocus, astigmatism, crosstalk
    and the beam's profile move light only between neighbors. So each reading is first fitted as a sum over the
    simulated ones around it, and one ridge regression then takes what is left in the features.

    Attributes:
        local: (readings, readings) sparse, the weights of the first step.
        offset: (readings,) its constant term.
        members: (features, readings per feature) the readings that each feature sums.
        spread: (features,) the rms of what neither step foresees.
    """

    local: sparse.csr_array
    offset: Array
    members: Array
    rest: SmallRidge
    spread: Array

    @classmethod
    def fit(cls, simulated: Array, measured: Array, positions: Array, members: Array) -> Self:
        """Learn from the same samples on both sides.

        Args:
            simulated: (samples, readings) counts.
            measured: (samples, readings) counts.
            positions: (readings, 2) where each lies in a frame.
            members: (features, readings per feature) the readings that each feature sums.
        """
        wanted = _roots(measured[:, members].sum(axis=2))
        simulated, measured = _roots(simulated), _roots(measured)
        count, size = len(positions), min(_NEIGHBORS, len(positions), max(1, len(measured) // 3))
        near = KDTree(positions).query(positions, np.arange(1, size + 1))[1]
        inputs = (simulated - simulated.mean(axis=0)).T[near]  # (readings, neighbors, samples)
        outputs = (measured - measured.mean(axis=0)).T[:, :, None]
        grams = inputs @ inputs.swapaxes(1, 2)
        power = np.trace(grams, axis1=1, axis2=2)[:, None, None] / size
        # The penalty pulls toward a bench that equals its simulation.
        itself = np.equal(near, np.arange(count)[:, None]).astype(np.float32)[:, :, None]
        solved = np.linalg.solve(grams + (_LOCAL_PENALTY * power + 1e-6) * np.eye(size, dtype=np.float32), inputs)
        weights = itself + solved @ (outputs - inputs.swapaxes(1, 2) @ itself)
        local = sparse.csr_array((weights.ravel(), near.ravel(), size * np.arange(count + 1)), (count, count))
        offset = measured.mean(axis=0) - local @ simulated.mean(axis=0)
        rest = SmallRidge.fit(simulated, wanted - _summed(simulated @ local.T + offset, members))
        leverage = np.sum(inputs * solved, axis=1)[members].mean(axis=1).T  # the first step saw the left-out rows
        spread = np.sqrt(np.mean((rest.misses / (1 - leverage)) ** 2, axis=0))
        return cls(local, offset, members, rest, spread.astype(np.float32))

    def __call__(self, simulated: Array, rng: np.random.Generator) -> Array:
        """(samples, features) counts, with noise as large as what the imitation cannot foresee.

        Args:
            simulated: (samples, readings) counts.
        """
        simulated = _roots(simulated)
        roots = _summed(simulated @ self.local.T + self.offset, self.members) + self.rest(simulated)
        roots += self.spread * rng.standard_normal(roots.shape, np.float32)
        return np.asarray(roots * abs(roots), np.float32)


def _roots(counts: Array) -> Array:
    return scale_rows(counts.astype(np.float32, copy=False), "sqrt")


def _summed(roots: Array, members: Array) -> Array:
    return _roots((roots * abs(roots))[:, members].sum(axis=2))


def corrected(readout: Readout, features: Array, targets: Array, taught: Array | None = None) -> Readout:
    """The readout, moved no further from its own weights than some measured samples justify.

    Args:
        features: (samples, features) from the bench.
        targets: (samples,) their labels or values, or (samples, targets).
        taught: (samples, targets) the scores that the readout should give, if it is known what they were.
    """
    wanted = targets.reshape(len(targets), -1)
    if readout.classes is not None:
        wanted = np.equal(wanted, readout.classes).astype(float)
    if taught is None and readout.kind in ("logistic", "network"):
        # Such scores are log odds, and have no fixed scale. Each sample is raised to lead as the better half does.
        taught = readout.scores(features)
        leads = np.sum(taught * wanted, axis=1) - np.max(np.where(wanted > 0, -np.inf, taught), axis=1)
        usual = max(float(np.median(leads)), _LEAST_LEAD / readout.sharpness)
        taught = taught + wanted * (usual - leads).clip(0)[:, None]
    elif taught is None:
        taught = wanted if readout.class_weights is None else wanted * readout.class_weights
    scaled = readout.scaled(features.astype(float))
    change = SmallRidge.fit(scaled, taught - readout.scores(features))
    weights, sharpness = change.rows.T @ change.duals, readout.sharpness
    if readout.classes is not None:  # so few samples can show that it is too sure, but not that it is too modest
        sharpness = min(sharpness, calibrate(taught - change.misses, wanted, sharpness)[0])
    intercept = readout.intercept + change.mean - change.center @ weights
    return replace(readout, weights=readout.weights + weights, intercept=intercept, sharpness=sharpness)
