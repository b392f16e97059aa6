"""A bench's matrix with a chosen set of terms, fitted to pairs of pattern and frame."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from photelm.common.resources import for_each_batch
from photelm.common.types import Array, Progress, Shape, no_progress
from photelm.lab.calibration.measured.retrieval import Basis, refine, retrieve

_PIXELS_AT_ONCE = 128
_MOST_FOR_NEIGHBORS = 1500  # frames; the few unknowns there need no more


@dataclass(frozen=True)
class Terms:
    """What a matrix holds beside one coherent field for each pixel.

    Attributes:
        unmodulated: A field that the patterns do not reach.
        black: Counts in each pixel that do not follow the patterns.
        drift: By what share the matrix is expected to change during the recording, along a straight line.
        modes: The number of independent fields that add in intensity, as two polarizations do.
        neighbors: Whether a pixel also collects mixtures of its neighbors' fields, as it does on fine speckle.
    """

    unmodulated: bool = False
    black: bool = False
    drift: float = 0.0
    modes: int = 1
    neighbors: bool = False

    def __str__(self) -> str:
        named = {
            "a coherent matrix" if self.modes == 1 else f"{self.modes} incoherent modes": True,
            "unmodulated light": self.unmodulated,
            "a black level": self.black,
            "the neighboring pixels' fields": self.neighbors,
            "slow drift": self.drift,
        }
        return ", ".join(name for name, is_held in named.items() if is_held)


@dataclass(frozen=True, eq=False)
class Matrix:
    """A pixel's counts are its black level plus the sum over its modes of |[inputs, 1] @ fields|^2.

    Attributes:
        fields: (inputs + 1, modes, pixels) complex; the last row is light that the patterns do not reach.
        black: (pixels,) counts.
        error: The sum of the squared errors in counts, for a mean frame among those that it was fitted to.
        likeness: The correlation of the speckle at the start of the recording with that at its end.
    """

    fields: Array
    black: Array
    error: float
    likeness: float

    def counts(self, inputs: Array) -> Array:
        """(frames, pixels) for the amplitudes `inputs` (frames, inputs)."""
        return _intensity(np.tensordot(inputs, self.fields[:-1], 1) + self.fields[-1]) + self.black


def idle_pixels(counts: Array, clipped: Array) -> Array:
    """Those that tell nothing of their light, since they are stuck, dead or nearly always saturated."""
    return np.asarray((clipped.mean(axis=0) > 0.9) | (np.ptp(counts, axis=0) == 0))


class Fitter:
    """Fits matrices to the same frames. Those with the same coherent start share the work for it.

    Args:
        inputs: (frames, inputs) complex amplitudes, in the order of recording.
        counts: (frames, rows, columns).
        clipped: Likewise, which of them are saturated.
        ahead: The matrix is wanted for the time this many frames after the last.
    """

    def __init__(self, inputs: Array, counts: Array, clipped: Array, ahead: float, seed: int) -> None:
        self._inputs = np.hstack([inputs, np.ones((len(inputs), 1))]).astype(np.complex64)
        self._shape: Shape = counts.shape[1], counts.shape[2]
        self._counts, self._clipped = counts.reshape(len(counts), -1), clipped.reshape(len(counts), -1)
        self._is_idle = idle_pixels(counts, clipped).ravel()
        self._times = np.linspace(-0.5, 0.5, len(inputs), dtype=np.float32)[:, None]
        self._wanted_time, self._seed = 0.5 + ahead / len(inputs), seed
        # Speckle is dark somewhere, so the lowest counts are about the black level.
        some = self._counts[:: 1 + len(counts) // 500, ~self._is_idle]
        self._floor = max(float(np.quantile(some, 1e-3)), 0) if some.size else 0.0
        self._starts: dict[tuple[bool, bool, int], Array] = {}
        self._bases: dict[tuple[bool, float], tuple[Array, Basis]] = {}

    def fit(self, terms: Terms, progress: Progress = no_progress, keeps_start: bool = False) -> Matrix:
        """Args:
        progress: Told of each batch of pixels.
        keeps_start: Whether other terms will be tried.
        """
        (design, basis), steady = self._basis(terms.unmodulated, terms.drift), self._basis(terms.unmodulated, 0)[1]
        n_pixels, done = self._counts.shape[1], count(1)
        weights = np.zeros((design.shape[1], terms.modes, n_pixels), np.complex64)
        black = np.zeros(n_pixels, np.float32)

        def fit_batch(pixels: slice) -> None:
            counts, clipped = (own[:, pixels] * ~self._is_idle[pixels] for own in (self._counts, self._clipped))
            rng, floor = np.random.default_rng([self._seed, pixels.start]), self._floor * terms.black
            mean = np.maximum(counts - floor, 0).mean(axis=0) + 1e-20
            key = terms.unmodulated, terms.black, pixels.start
            start = self._starts.get(key)
            if start is None:
                start = retrieve(steady, np.sqrt(np.maximum(counts - floor, 0) / mean), clipped, rng)
            if keeps_start:
                self._starts[key] = start
            others = [0.1 * steady.drawn(len(mean), rng) for _ in range(terms.modes - 1)]
            fields, constant = np.stack([start, *others], axis=1), np.sqrt(floor / mean + 0.01 * terms.black)
            if terms.black or terms.drift or terms.modes > 1:
                fields, constant = refine(basis, fields, constant, np.sqrt(np.maximum(counts, 0) / mean), clipped)
            weights[..., pixels] = np.tensordot(basis.to_weights, np.tensordot(basis.gather, fields, 1), 1)
            weights[..., pixels] *= np.sqrt(mean)
            black[pixels] = constant**2 * mean
            progress("Fitting", min(next(done) * _PIXELS_AT_ONCE, n_pixels), n_pixels)

        for_each_batch(fit_batch, n_pixels, _PIXELS_AT_ONCE)
        if terms.neighbors:
            weights, black = self._with_neighbors(design, weights, terms.black)
        weights[..., self._is_idle], black[self._is_idle] = 0, self._counts[:, self._is_idle].mean(axis=0)
        some = slice(None, None, 1 + len(design) // 200)
        wrong = _intensity(np.tensordot(design[some], weights, 1)) + black - self._counts[some]
        error = float(np.sum(np.where(self._clipped[some], 0, wrong) ** 2, dtype=float) / len(wrong))
        start, end, wanted = (self._at(weights, terms, time) for time in (-0.5, 0.5, self._wanted_time))
        return Matrix(wanted, black, error, _likeness(start, end))

    def _basis(self, unmodulated: bool, drift: float) -> tuple[Array, Basis]:
        """Each term of the field is one more input: a constant one, or the same ones again, times the time."""
        if (unmodulated, drift) not in self._bases:
            design = self._inputs.copy()
            design[:, -1] *= unmodulated
            if drift:
                design = np.hstack([design, drift * self._times * design])
            self._bases[unmodulated, drift] = design, Basis.of(design)
        return self._bases[unmodulated, drift]

    def _at(self, weights: Array, terms: Terms, time: float) -> Array:
        steady, change = np.split(weights, [self._inputs.shape[1]])
        return np.asarray(steady + terms.drift * time * change if terms.drift else steady)

    def _with_neighbors(self, design: Array, weights: Array, has_black: bool) -> tuple[Array, Array]:
        """A pixel integrates over its area, and the fields in that area are mixtures of its own and its neighbors'.

        Its counts are then linear in the products of those few fields, which least squares can fit.
        """
        rows = slice(-_MOST_FOR_NEIGHBORS, None)
        fields, n_modes = np.tensordot(design[rows], weights, 1).T.copy(), weights.shape[1] + 2
        result, black = np.zeros((len(weights), n_modes, len(fields)), np.complex64), np.zeros(len(fields), np.float32)
        numbers = np.arange(len(fields)).reshape(self._shape)

        def fit_batch(pixels: slice) -> None:
            for pixel in range(len(fields))[pixels]:
                row, column = divmod(pixel, self._shape[1])
                near = numbers[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].ravel()
                fair = ~self._clipped[rows, pixel]
                local = fields[near].reshape(-1, len(fair))[:, fair]
                form, black[pixel] = _quadratic_form(local, self._counts[rows, pixel][fair], has_black)
                span, triangle = np.linalg.qr(weights[..., near].transpose(0, 2, 1).reshape(len(weights), -1))
                powers, vectors = np.linalg.eigh(triangle @ form @ triangle.conj().T)
                kept = (vectors * np.sqrt(np.maximum(powers, 0)))[:, ::-1][:, :n_modes]
                result[:, : kept.shape[1], pixel] = span @ kept

        for_each_batch(fit_batch, len(fields), 64)
        return result, black


def _quadratic_form(fields: Array, counts: Array, has_constant: bool) -> tuple[Array, float]:
    """The Hermitian Q and the constant for which f Q f* + constant is nearest to the counts, for fields (n, frames)."""
    upper, lower = np.triu_indices(len(fields))
    apart = upper != lower
    products = fields[upper] * fields[lower].conj()
    unit = has_constant * float(np.abs(products).sum() / max(products.size, 1))
    terms = np.vstack([products.real, products.imag[apart], np.full(len(counts), unit, np.float32)]).astype(float)
    gram = terms @ terms.T
    gram += (1e-6 * gram.diagonal().max() + 1e-30) * np.eye(len(gram))
    real, imaginary, constant = np.split(np.linalg.solve(gram, terms @ counts), [len(upper), -1])
    form = np.zeros((len(fields),) * 2, complex)
    form[upper, lower] = real / 2
    form[upper[apart], lower[apart]] -= 1j * imaginary / 2
    return form + form.conj().T, max(float(constant[0]) * unit, 0)


def _intensity(fields: Array) -> Array:
    return np.asarray(np.sum(fields.real**2 + fields.imag**2, axis=1))


def _likeness(first: Array, second: Array) -> float:
    """Of the speckle behind two matrices, over all patterns. Each pixel's intensity is a quadratic form in them."""

    def overlap(one: Array, other: Array) -> float:
        return float(np.sum(np.abs(np.einsum("imp,inp->mnp", one.conj(), other)) ** 2, dtype=float))

    return overlap(first, second) / (np.sqrt(overlap(first, first) * overlap(second, second)) or 1)
