"""Measure a bench's transmission matrix, and make a rig of it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch, require_memory
from photelm.common.types import Array, Progress, Shape, no_progress
from photelm.diagnostics.geometry import correlation
from photelm.lab.darks import dark_frame
from photelm.lab.station import Station

_STEPS = np.exp(2j * np.pi * np.arange(3) / 3).astype(np.complex64)
_MODES_PER_PIXEL = 3
_REFINEMENTS = 14
_UNSEEN = 100  # frames that are kept out of the fit
_BETWEEN_REFERENCES = 64


@dataclass(frozen=True, eq=False)
class Twin:
    """A measured matrix. A pixel's counts are the sum over its modes of |[cells' phasors, 1] @ fields|^2.

    Attributes:
        fields: (cells + 1, pixels, modes) complex; the last row is light that the data does not reach.
        correlation: With frames that were not fitted, after the mean frame is subtracted.
        residual: The rms error on those frames, in counts.
        measured: (rows, columns) one of those frames.
        predicted: (rows, columns) the matrix's frame for the same pattern.
    """

    fields: Array
    cells: Shape
    correlation: float
    residual: float
    measured: Array
    predicted: Array


def patterns_needed(cells: Shape) -> int:
    """How many patterns `measure_twin` shows, its reference patterns included."""
    count = math.prod(cells)
    codes = sum(2 ** math.ceil(math.log2(half)) for half in (count // 2, count - count // 2))
    shown: int = len(_STEPS) * codes + _scattered_count(count)
    return shown + math.ceil(shown / _BETWEEN_REFERENCES) + 1


def _scattered_count(cells: int) -> int:
    return max(1500, 5 * cells) + _UNSEEN


def measure_twin(station: Station, cells: Shape, seed: int = 0, progress: Progress = no_progress) -> Twin:
    """Phase stepping gives each pixel's field; random patterns refine it, and show what else the pixel collects.

    Args:
        cells: The rows and columns of SLM cells, at least 2 each.
        progress: Told of each block of frames, and each round of the fit.
    """
    if station.rig.slm.encoding != "phase":
        raise PhotelmError("a twin is measured with phase encoding. Set slm.encoding=phase.")
    rng, count, pixels = np.random.default_rng(seed), math.prod(cells), math.prod(station.camera.pixels)
    require_memory(
        60 * (10 * count + 1500) * pixels, f"a twin of {count:,} cells and {pixels:,} pixels", "Use fewer of either."
    )
    base = np.exp(2j * np.pi * rng.random(count)).astype(np.complex64)
    halves = np.array_split(rng.permutation(count), 2)
    codes = [hadamard(2 ** math.ceil(math.log2(len(half))))[:, : len(half)] for half in halves]
    stepped = np.tile(base, (sum(map(len, codes)), len(_STEPS), 1))
    for rows, half, code in zip(np.split(stepped, [len(codes[0])]), halves, codes, strict=True):
        rows[:, :, half] *= code[:, None] * _STEPS[:, None]
    stepped = stepped.reshape(-1, count)
    scattered = np.exp(2j * np.pi * rng.random((_scattered_count(count), count))).astype(np.complex64)
    frames, saturated = _frames(station, np.vstack([stepped, scattered]).reshape(-1, *cells), progress)

    fields = _from_steps(frames[: len(stepped)], base, halves, codes)
    inputs = np.hstack([scattered, np.ones((len(scattered), 1), np.complex64)])
    frames, saturated = frames[len(stepped) :], saturated[len(stepped) :]
    fields = _refined(fields, inputs[_UNSEEN:], frames[_UNSEEN:], saturated[_UNSEEN:], progress)
    fields = _with_further_modes(fields, inputs[_UNSEEN:], frames[_UNSEEN:], saturated[_UNSEEN:], station.camera.pixels)
    predicted = np.sum(np.abs(np.tensordot(inputs[:_UNSEEN], fields, 1)) ** 2, axis=2)
    measured = frames[:_UNSEEN]
    predicted = np.where(saturated[:_UNSEEN], np.minimum(predicted, measured), predicted)
    likeness = correlation((predicted - measured.mean(axis=0)).ravel(), (measured - measured.mean(axis=0)).ravel())
    shape = station.camera.pixels
    return Twin(
        fields,
        cells,
        likeness,
        float(np.std(predicted - measured)),
        measured[0].reshape(shape),
        predicted[0].reshape(shape),
    )


def _frames(station: Station, patterns: Array, progress: Progress) -> tuple[Array, Array]:
    """(patterns, pixels) counts without the dark frame and the laser's drift, and which of them are saturated."""
    dark, top = dark_frame(station).ravel(), station.camera.max_count
    first = before = station.expose(patterns[-1:]).ravel() - dark
    frames, saturated = [], []
    for start in range(0, len(patterns), _BETWEEN_REFERENCES):
        progress("Measuring", start, len(patterns))
        block = station.expose(patterns[start : start + _BETWEEN_REFERENCES]).reshape(-1, len(dark))
        after = station.expose(patterns[-1:]).ravel() - dark
        if (likeness := correlation(first, after)) < 0.97:
            raise PhotelmError(
                f"the speckle drifted to a correlation of {likeness:.2f} meanwhile. "
                "Shield the bench, or use fewer cells."
            )
        fair = first < 0.6 * top
        power = np.linspace(before[fair].sum(), after[fair].sum(), len(block), dtype=np.float32) / first[fair].sum()
        frames.append(np.maximum(block - dark, 0) / power[:, None])
        saturated.append(block >= top - 0.5)
        before = after
    return np.vstack(frames), np.vstack(saturated)


def _from_steps(frames: Array, base: Array, halves: list[Array], codes: list[Array]) -> Array:
    """(cells + 1, pixels). Each half of the cells is stepped against the other, which is the reference beam."""
    beats = np.tensordot(frames.reshape(-1, len(_STEPS), frames.shape[1]), _STEPS.conj() / len(_STEPS), (1, 0))
    first, second = np.split(beats, [len(codes[0])])  # conj(reference) times the stepped half's field
    fields = np.zeros((len(base) + 1, frames.shape[1]), np.complex64)
    turns = (1, np.exp(-1j * np.angle(first[0])))
    for half, code, beat, turn in zip(halves, codes, (first, second), turns, strict=True):
        # Each half carries half of the mean light, and the first beat is the phase between the two references.
        part = code.T.astype(np.float32) @ beat / base[half, None] * np.conj(turn)
        fields[half] = part * np.sqrt(frames.mean(axis=0) / 2) / np.maximum(np.linalg.norm(part, axis=0), 1e-12)
    return fields


def _refined(fields: Array, inputs: Array, frames: Array, saturated: Array, progress: Progress) -> Array:
    """Alternate between the measured amplitudes and the nearest linear model, with momentum."""
    solver = np.linalg.solve(inputs.conj().T @ inputs, inputs.conj().T)
    amplitudes, previous = np.sqrt(frames), fields
    for done in range(_REFINEMENTS):
        progress("Fitting", done, _REFINEMENTS)
        outputs = inputs @ (fields + 0.7 * (fields - previous))
        factors = amplitudes / np.maximum(np.abs(outputs), 1e-6)
        outputs *= np.where(saturated, np.maximum(factors, 1), factors)
        previous, fields = fields, solver @ outputs
    return fields


def _with_further_modes(fields: Array, inputs: Array, frames: Array, saturated: Array, shape: Shape) -> Array:
    """A pixel integrates over its area, and the fields in that area are mixtures of its own and its neighbors'."""
    outputs, result = (inputs @ fields).T.copy(), np.zeros((*fields.shape, _MODES_PER_PIXEL), np.complex64)
    numbers = np.arange(fields.shape[1]).reshape(shape)

    def fit(batch: slice) -> None:
        for pixel in range(len(outputs))[batch]:
            row, column = divmod(pixel, shape[1])
            near = numbers[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].ravel()
            local = outputs[near][:, np.flatnonzero(~saturated[:, pixel])[:1500]]
            upper, lower = np.triu_indices(len(near))
            products = local[upper].conj() * local[lower]
            terms = np.vstack([products.real, products.imag[upper != lower]])
            gram = (terms @ terms.T).astype(float)
            gram += (1e-6 * gram.diagonal().max() + 1e-12) * np.eye(len(gram))
            weights = np.linalg.solve(gram, terms @ frames[:, pixel][~saturated[:, pixel]][:1500])
            form = np.zeros((len(near),) * 2, complex)
            form[upper, lower] = weights[: len(upper)] / 2
            form[upper[upper != lower], lower[upper != lower]] -= 1j * weights[len(upper) :] / 2
            basis, triangle = np.linalg.qr(fields[:, near])
            powers, vectors = np.linalg.eigh(triangle @ (form + form.conj().T).conj() @ triangle.conj().T)
            kept = (vectors * np.sqrt(np.maximum(powers, 0)))[:, ::-1][:, :_MODES_PER_PIXEL]
            result[:, pixel, : kept.shape[1]] = basis @ kept

    for_each_batch(fit, len(outputs), 64)
    return result
