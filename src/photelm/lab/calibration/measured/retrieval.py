"""Phase retrieval: the complex weights by which a pixel adds up its inputs, from the pixel's intensities alone."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import i0e, i1e

from photelm.common.types import Array

_DAMPING = 0.7  # the share of each new message that is believed; with more, the messages swing
_MOST_ROUNDS, _RESTARTS = 120, 6
_SETTLED = 0.02  # the share by which the uncertainty must still fall in a round
_TABLE_STEPS = 4096
_PROJECTIONS, _MOMENTUM = 60, 0.8


@dataclass(frozen=True, eq=False)
class Basis:
    """The inputs of all frames, taken apart into independent directions by a singular value decomposition.

    Attributes:
        spread: (frames, directions) with orthonormal columns. A pixel's field in each frame is `spread @ parts`.
        gather: (directions, frames) its conjugate transpose.
        to_weights: (inputs, directions) turns the parts into a weight for each input.
        prior: (directions, 1) the variance of each part, if the weights are random and the mean intensity is 1.
    """

    spread: Array
    gather: Array
    to_weights: Array
    prior: Array

    @classmethod
    def of(cls, inputs: Array) -> Self:
        """Args:
        inputs: (frames, inputs) complex amplitudes.
        """
        inputs = inputs.astype(complex)
        squares, directions = np.linalg.eigh(inputs.conj().T @ inputs)
        seen = squares > 1e-9 * squares[-1]
        to_weights = directions[:, seen] / np.sqrt(squares[seen])
        spread = (inputs @ to_weights).astype(np.complex64)
        prior = len(inputs) * squares[seen, None] / squares.sum()
        return cls(spread, spread.conj().T.copy(), to_weights.astype(np.complex64), prior.astype(np.float32))

    def drawn(self, count: int, rng: np.random.Generator) -> Array:
        """(frames, count) the fields behind random weights."""
        parts = rng.standard_normal((len(self.prior), 2 * count), np.float32).view(np.complex64)
        return np.asarray(self.spread @ (parts * np.sqrt(self.prior / 2)))


def retrieve(basis: Basis, amplitudes: Array, clipped: Array, rng: np.random.Generator) -> Array:
    """(frames, pixels) the coherent field that best explains each pixel.

    Args:
        amplitudes: (frames, pixels) square roots of intensities whose mean is 1.
        clipped: (frames, pixels) where the true amplitude may be larger.
    """
    fields = _pass_messages(basis, amplitudes, clipped, rng)
    errors = _errors(fields, amplitudes, clipped)
    for _ in range(_RESTARTS):  # a few pixels end in a false solution, and fit far worse than the rest
        stuck = np.flatnonzero(errors > 2.5 * np.quantile(errors, 0.4) + 1e-3)
        if not len(stuck):
            break
        again = _pass_messages(basis, amplitudes[:, stuck], clipped[:, stuck], rng)
        new_errors = _errors(again, amplitudes[:, stuck], clipped[:, stuck])
        better, are_dim = new_errors < errors[stuck], np.mean(new_errors < 0.5 * errors[stuck]) < 0.1
        fields[:, stuck[better]], errors[stuck[better]] = again[:, better], new_errors[better]
        if are_dim and len(stuck) > 8:
            break
    return fields


def _pass_messages(basis: Basis, amplitudes: Array, clipped: Array, rng: np.random.Generator) -> Array:
    """Vector approximate message passing (Schniter, Rangan and Fletcher, 2016), which needs under 3 frames an input.

    Two judges take turns. One knows the measured amplitudes, and the other that the fields are linear in the inputs.
    Each tells the other a mean and a variance, less what it has heard from that other.
    """
    n_frames, n_pixels = amplitudes.shape
    guess = 0.1 * basis.drawn(n_pixels, rng)
    variance, noise = np.ones(n_pixels, np.float32), np.full(n_pixels, 0.02, np.float32)
    pull, precision, calm_rounds = np.zeros_like(guess), np.zeros_like(variance), 0
    for done in range(_MOST_ROUNDS):
        # The measured amplitude, at a phase that scatters about the guess's in a von Mises distribution.
        size, total = np.abs(guess) + 1e-12, variance + noise
        measured = _measured(amplitudes, clipped, size)
        along = measured * _mean_cosine(measured * size * (2 / total))
        across = np.mean(measured**2 - along**2, axis=0)
        trust = variance / total
        left = np.minimum(trust * noise + trust**2 * across, 0.999 * variance)
        told = guess * ((1 + trust * (along / size - 1)) / left - 1 / variance)
        noise = np.maximum((1 - trust) ** 2 * (np.mean((along - size) ** 2, axis=0) + across) + trust * noise, 1e-5)
        share = _DAMPING if done else 1.0
        pull += share * (told - pull)
        precision += share * (1 / left - 1 / variance - precision)

        # The nearest fields that some weights give.
        variances = 1 / (precision + 1 / basis.prior)
        fields = basis.spread @ (variances * (basis.gather @ pull))
        left = variances.sum(axis=0) / n_frames
        before, variance = variance, 1 / np.maximum(1 / left - precision, 1e-3)
        guess = variance * (fields / left - pull)
        # At first the variance hardly moves either, until the field has grown out of the random start.
        is_calm = (np.abs(before - variance) < _SETTLED * before + 1e-4) & ((variance < 0.2) | (done > 50))
        calm_rounds = calm_rounds + 1 if is_calm.mean() > 0.95 else 0
        if calm_rounds == 3:
            break
    return np.asarray(fields)


def _measured(amplitudes: Array, clipped: Array, expected: Array) -> Array:
    """A clipped amplitude is only a lower bound. Without an upper one too, it could grow without end."""
    return np.where(clipped, np.clip(expected, amplitudes, 3 * amplitudes), amplitudes) if clipped.any() else amplitudes


def _mean_cosine(concentration: Array) -> Array:
    """I1 / I0, the mean cosine in a von Mises distribution. A table is many times quicker than the two functions."""
    place = concentration / (1 + concentration)
    factor = _cosine_factors().take((place * _TABLE_STEPS + 0.5).astype(np.intp))
    return np.asarray(1 - factor * (1 - place))


@cache
def _cosine_factors() -> Array:
    """(1 - I1 / I0) (1 + k), which is smooth and ends at a half, at even steps of k / (1 + k)."""
    place = np.arange(_TABLE_STEPS) / _TABLE_STEPS
    k = place / (1 - place)
    return np.append((1 - i1e(k) / i0e(k)) * (1 + k), 0.5).astype(np.float32)


def _errors(fields: Array, amplitudes: Array, clipped: Array) -> Array:
    return np.asarray(np.mean(np.where(clipped, 0, np.abs(fields) - amplitudes) ** 2, axis=0))


def refine(basis: Basis, fields: Array, black: Array, amplitudes: Array, clipped: Array) -> tuple[Array, Array]:
    """Fit several fields that add in intensity, by alternating projections with momentum.

    Args:
        fields: (frames, modes, pixels) to start from.
        black: (pixels,) the square root of a constant intensity to start from. Zero stays zero.
        amplitudes: As for `retrieve`.
        clipped: As for `retrieve`.

    Returns:
        Both of them, improved.
    """
    previous = fields
    for _ in range(_PROJECTIONS):
        ahead = fields + _MOMENTUM * (fields - previous)
        size = np.sqrt(np.sum(ahead.real**2 + ahead.imag**2, axis=1) + black**2) + 1e-9
        measured = _measured(amplitudes, clipped, size)
        factor = measured / size
        noise = 4 * np.mean((measured - size) ** 2, axis=0)  # about that of a complex field in frames yet unseen
        parts = np.tensordot(basis.gather, ahead * factor[:, None], 1)
        parts *= (basis.prior / (basis.prior + noise))[:, None]
        previous, fields = fields, np.tensordot(basis.spread, parts, 1)
        slope = black**2 / size  # of the amplitude, against the logarithm of the black level's root
        step = np.sum((measured - size) * slope, axis=0) / (np.sum(slope**2, axis=0) + 1e-20)
        black = black * np.exp(np.clip(0.3 * step, -0.3, 0.3))
        if np.mean(np.abs(fields - previous) ** 2) < 1e-4 * noise.mean():
            break
    return fields, black
