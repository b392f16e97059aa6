"""A twin from pairs of pattern and frame: choose its terms on validation frames, fit it, and score it on the last."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
from scipy.ndimage import uniform_filter

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.resources import require_memory
from photelm.common.types import Array, Progress, no_progress
from photelm.diagnostics.geometry import correlation
from photelm.lab.calibration.measured.matrix import Fitter, Matrix, Terms, idle_pixels

ENOUGH = 4
"""Frames for each input with which a steady, coherent bench is found, the last fifth included."""
LEAST_R2 = 0.5
_FEWEST_FRAMES, _MOST_INPUTS = 20, 4096
_WINDOW = 100  # pixels on which the terms are chosen
_WORTH = 0.98  # a term must lower the validation error to this share
_MOST_MODES, _LONGEST_SHIFT = 4, 12


@dataclass(frozen=True, eq=False)
class Pairs:
    """What a bench was shown and what it saw, in the order of recording.

    Attributes:
        inputs: (frames, inputs) the complex amplitude on each: exp(i phase), or 0 and 1 for off and on.
        counts: (frames, rows, columns) in float32, linear in the light.
        clipped: Likewise, which of them are saturated.
    """

    inputs: Array
    counts: Array
    clipped: Array

    @property
    def n_fitted(self) -> int:
        """The frames before the last fifth."""
        return len(self.inputs) - len(self.inputs) // 5


@dataclass(frozen=True)
class Choice:
    """The terms that validation supports.

    Attributes:
        tried: In words, each set of terms with its R2 on the validation frames.
        gap: By how much the R2 on the fitted frames exceeds that on those. More frames would narrow it.
    """

    terms: Terms
    tried: list[tuple[str, float]]
    gap: float


@dataclass(frozen=True, eq=False)
class Twin:
    """A fitted matrix, and how it does on the last fifth of the frames, which it has not seen.

    Attributes:
        measured: (frames, rows, columns) those frames.
        predicted: The matrix's frames for the same patterns.
        notes: What the user should know about it.
        failure: Why it is no twin, if it is none.
    """

    matrix: Matrix
    choice: Choice
    measured: Array
    predicted: Array
    notes: list[str]
    failure: str | None = None

    @property
    def r2(self) -> float:
        """The share of the variance about each pixel's mean that it explains."""
        return _r2(self.measured, float(np.sum((self.predicted - self.measured) ** 2, dtype=float)))

    @property
    def frame_r2(self) -> Array:
        """(frames,) the same for each frame, against the variance of all."""
        errors = np.mean((self.predicted - self.measured) ** 2, axis=(1, 2), dtype=float)
        return np.asarray(1 - errors / (self.measured.var(axis=0, dtype=float).mean() or 1))

    @property
    def correlation(self) -> float:
        """After the mean frame is subtracted."""
        mean = self.measured.mean(axis=0)
        return correlation((self.predicted - mean).ravel(), (self.measured - mean).ravel())

    @property
    def residual(self) -> float:
        """The rms error in counts."""
        return float(np.std(self.predicted - self.measured, dtype=float))


def require_room(n_frames: int, n_inputs: int, n_pixels: int) -> None:
    """Refuse a fit that is too large, before any frame is taken or read."""
    if n_inputs > _MOST_INPUTS:
        raise PhotelmError(
            f"the patterns have {n_inputs:,} independent cells, and a twin takes at most {_MOST_INPUTS:,}. "
            "Show patterns with larger cells."
        )
    needed = 20 * n_frames * n_pixels + 150 * n_inputs * (n_frames + n_pixels)
    require_memory(needed, f"a twin of {n_inputs:,} cells and {n_pixels:,} pixels", "Use fewer of either.")


def choose_terms(pairs: Pairs, seed: int = 0) -> Choice:
    """Try the terms on the liveliest pixels. The last fifth plays no part: the frames just before it judge them."""
    _require_enough(pairs)
    end = pairs.n_fitted
    start = end - min(end // 6, 100)
    rows, columns = _liveliest(pairs.counts[:end])
    counts, clipped = pairs.counts[:end, rows, columns], pairs.clipped[:end, rows, columns]
    fitter = Fitter(pairs.inputs[:start], counts[:start], clipped[:start], (end - start) / 2, seed)
    errors: dict[Terms, float] = {}
    fitted: dict[Terms, float] = {}

    def error_of(terms: Terms) -> float:
        if terms not in errors:
            matrix = fitter.fit(terms, keeps_start=True)
            predicted = _frames_of(matrix, pairs.inputs[start:end], counts[start:], clipped[start:])
            errors[terms], fitted[terms] = float(np.sum((predicted - counts[start:]) ** 2, dtype=float)), matrix.error
        return errors[terms]

    def simplest(*candidates: Terms) -> Terms:
        least = min(map(error_of, candidates))
        return next(terms for terms in candidates if _WORTH * error_of(terms) <= least)

    best = simplest(*(Terms(unmodulated, black) for black, unmodulated in product((False, True), repeat=2)))
    best = simplest(best, min((replace(best, drift=size) for size in (0.1, 0.3, 1.0)), key=error_of))
    for modes in range(2, min(start // (2 * independent_inputs(pairs.inputs)), _MOST_MODES) + 1):
        best = simplest(best, replace(best, modes=modes))
        if best.modes < modes:
            break
    if counts[0].size > 1:
        fewer = max(best.modes - 1, 1)
        best = simplest(best, replace(best, neighbors=True), replace(best, modes=fewer, neighbors=True))
    # What stood in for a term that came later may be needless now.
    best = simplest(replace(best, drift=0.0), best)
    best = simplest(replace(best, black=False), best)
    tried: dict[str, float] = {}
    for terms in errors:
        tried[str(terms)] = max(_r2(counts[start:], errors[terms]), tried.get(str(terms), -math.inf))
    gap = _r2(counts[start:], fitted[best] * (end - start)) - _r2(counts[start:], errors[best])
    return Choice(best, list(tried.items()), gap)


def fit_twin(pairs: Pairs, choice: Choice, seed: int = 0, progress: Progress = no_progress) -> Twin:
    """Fit all pixels to the first four fifths of the frames. A drifting matrix is carried on into the last fifth."""
    end = pairs.n_fitted
    ahead = (len(pairs.inputs) - end) / 2
    matrix = Fitter(pairs.inputs[:end], pairs.counts[:end], pairs.clipped[:end], ahead, seed).fit(
        choice.terms, progress
    )
    predicted = _frames_of(matrix, pairs.inputs[end:], pairs.counts[end:], pairs.clipped[end:])
    notes = []
    if len(idle := np.argwhere(idle_pixels(pairs.counts[:end], pairs.clipped[:end]))):
        notes.append(
            f"These pixels are stuck, dead or saturated, and stay constant: {listed(map(str, idle.tolist()))}."
        )
    if matrix.likeness < 0.995:
        notes.append(
            f"The speckle drifted to a correlation of about {matrix.likeness:.2f} over the fitted frames. The twin is "
            "the bench as it was in the last fifth, and it ages as the bench drifts on."
        )
    if choice.gap > 0.02 and not choice.terms.drift:
        notes.append("The fit does better on its own frames than on others, so more frames would improve it.")
    if (found := independent_inputs(pairs.inputs)) < 0.95 * np.sum(pairs.inputs.any(axis=0)):
        notes.append(
            f"Only {found:,} of the {pairs.inputs.shape[1]:,} cells changed on their own, so the twin holds only for "
            "patterns of the same kind."
        )
    twin = Twin(matrix, choice, pairs.counts[end:], predicted, notes)
    if twin.r2 >= LEAST_R2:
        return twin
    return replace(twin, failure=f"there is no twin: its R2 on the last fifth is {twin.r2:.2f}. {_cause(pairs)}")


def independent_inputs(inputs: Array) -> int:
    """How many inputs (frames, inputs) there are to find. Those that always move together count as one."""
    distinct = np.unique(inputs.round(4), axis=1)
    is_constant = np.all(distinct == distinct[0], axis=0)
    return int(np.sum(~is_constant) + is_constant.any())


def _require_enough(pairs: Pairs) -> None:
    """Each input has two unknowns in each pixel, so below two frames for each nothing can be found."""
    n_frames, n_inputs = len(pairs.inputs), independent_inputs(pairs.inputs)
    if n_frames < _FEWEST_FRAMES or pairs.n_fitted < 2 * n_inputs:
        raise PhotelmError(f"there is no twin. {_too_few(n_frames, n_inputs)}")
    if n_inputs < 2 or not np.ptp(pairs.counts[: pairs.n_fitted], axis=0).any():
        raise PhotelmError(f"there is no twin: the {'patterns' if n_inputs < 2 else 'frames'} are all the same.")


def _too_few(n_frames: int, n_inputs: int) -> str:
    wanted = max(ENOUGH * n_inputs, _FEWEST_FRAMES)
    return f"The frames are too few: {n_frames:,} for {n_inputs:,} cells, which need about {wanted:,}. Record more."


def _cause(pairs: Pairs) -> str:
    """Why a fit failed. Like patterns give like frames on any bench, which shows without a fit."""
    n_frames, n_inputs = len(pairs.inputs), independent_inputs(pairs.inputs)
    whole = _shift_in(pairs, slice(0, 1500))
    size = max(n_frames // 12, 48)
    starts = [*range(0, n_frames - size, size // 2), max(n_frames - size, 0)]
    parts = [(start, shift) for start in starts if (shift := _shift_in(pairs, slice(start, start + size))) is not None]
    for (before, earlier), (start, later) in pairwise(parts):
        if earlier != later:
            lost = "frame" if later < earlier else "pattern"
            return (
                f"The frames fall out of step with the patterns between the pairs {before + 1:,} and {start + size:,}, "
                f"as if a {lost} was lost there. Leave out its partner too, or all pairs from there on."
            )
    if whole is None:
        return (
            "The frames are unrelated to the patterns. Check that both come from one recording, in the same order, "
            "and that the phases have the right unit."
        )
    if whole:
        early, late = ("frames", "patterns") if whole > 0 else ("patterns", "frames")
        return (
            f"The frames are out of step with the patterns by {abs(whole)}. Leave out that many {early} at the start, "
            f"and as many {late} at the end."
        )
    if n_frames < ENOUGH * n_inputs:
        return _too_few(n_frames, n_inputs)
    return (
        "The frames do follow the patterns, but they are too few for so much noise, drift or incoherent light, or the "
        "phases are not those that the light got, or the camera has a gamma. Record more, add a polarizer, or run "
        "`photelm check`."
    )


def _shift_in(pairs: Pairs, rows: slice) -> int | None:
    """By how many pairs the frames come after their patterns in a part of the recording; None if nothing shows."""
    inputs, counts = pairs.inputs[rows][:1500], pairs.counts[rows][:1500]
    counts = counts.reshape(len(counts), -1)[:, :: 1 + counts[0].size // 4096]
    counts = (counts - counts.mean(axis=0)) / (counts.std(axis=0) + 1e-20)
    of_patterns, of_frames = np.abs(inputs @ inputs.conj().T) ** 2, counts @ counts.T
    longest = min(_LONGEST_SHIFT, len(inputs) // 3)
    shifts = sorted(range(-longest, longest + 1), key=abs)
    evidence = [_agreement(of_patterns, np.roll(of_frames, (-shift, -shift), (0, 1))) for shift in shifts]
    return shifts[int(np.argmax(evidence))] if max(evidence) > 6 else None


def _agreement(first: Array, second: Array) -> float:
    """The correlation of two tables of likeness between frames, in standard deviations of chance."""
    apart = ~np.eye(len(first), dtype=bool)
    centered = []
    for table in (first, second):
        means = np.sum(table * apart, axis=0) / (len(table) - 1)
        centered.append((table - means - means[:, None])[apart])
    return correlation(*centered) * math.sqrt(apart.sum() / 2)


def _liveliest(counts: Array) -> tuple[slice, slice]:
    """The window of a frame in which the counts vary most."""
    height = min(counts.shape[1], max(math.isqrt(_WINDOW), _WINDOW // counts.shape[2]))
    size = height, min(counts.shape[2], _WINDOW // height)
    spread = uniform_filter(counts[:: 1 + len(counts) // 200].std(axis=0), size, mode="constant")
    middle = np.unravel_index(spread.argmax(), spread.shape)
    row, column = np.clip(np.subtract(middle, np.floor_divide(size, 2)), 0, np.subtract(spread.shape, size))
    return slice(row, row + size[0]), slice(column, column + size[1])


def _frames_of(matrix: Matrix, inputs: Array, measured: Array, clipped: Array) -> Array:
    """The matrix's frames, which saturate where the measured ones do."""
    predicted = matrix.counts(inputs).reshape(measured.shape)
    return np.where(clipped, np.minimum(predicted, measured), predicted)


def _r2(measured: Array, squared_error: float) -> float:
    return 1 - squared_error / (float(np.sum((measured - measured.mean(axis=0)) ** 2, dtype=float)) or 1e-30)
