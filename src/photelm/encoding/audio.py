"""Sound, as log-mel spectrograms."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, Sound, spread_rows, take
from photelm.common.types import Array, Shape
from photelm.encoding.base import GRID, Encoding, resampling

_HIGHEST = 8000.0  # Hz
_FRAMES_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class AudioEncoding(Encoding):
    """Mel bands run up the grid and time across it. Neither loudness nor the length of a clip matters."""

    kind = "audio"
    top_frequency: float
    """In Hz."""
    window: float = 0.032
    """In s; it moves by a quarter of its length."""
    dynamic_range: float = 60.0
    """In dB below the loudest cell."""
    silence: float = 30.0
    """The ends of a clip are cut off while they are this many dB below its loudest moment."""

    @classmethod
    def fit(cls, samples: Samples, grid: Shape | None = None) -> Self:
        """The encoding whose bands reach as high as the training sounds do.

        Args:
            grid: The rows and columns of cells, if not the usual numbers.
        """
        rate = np.median([_checked(sound).rate for sound in take(samples, spread_rows(len(samples), 100))])
        bands, steps = grid or (GRID, GRID)
        return cls(np.arange(bands * steps).reshape(bands, steps), min(float(rate) / 2, _HIGHEST))

    def _encode(self, samples: Samples) -> Array:
        return np.array([self._spectrogram(_checked(sound)).ravel() for sound in samples], np.float32)

    def picture(self, values: Array) -> Array:
        return values.reshape(self.cells)

    def _spectrogram(self, sound: Sound) -> Array:
        bands, steps = self.cells
        power = mel_power(sound, max(8, round(self.window * sound.rate)), bands, self.top_frequency)
        loudness = power.sum(axis=0)
        if not loudness.any():
            return np.zeros(self.cells)
        heard = np.flatnonzero(loudness >= loudness.max() * 10 ** (-self.silence / 10))
        power = power[::-1, heard[0] : heard[-1] + 1] / power.max()
        level = 1 + 10 * np.log10(np.maximum(power, 10 ** (-self.dynamic_range / 10))) / self.dynamic_range
        return np.asarray(np.clip(level @ resampling(level.shape[1], steps).T, 0, 1))


def mel_power(sound: Sound, n_fft: int, bands: int, top_frequency: float) -> Array:
    """(bands, frames) power in triangular mel bands, lowest first, summed over channels.

    Args:
        top_frequency: Where the highest band ends, in Hz.
    """
    channels = sound.waveform.reshape(len(sound.waveform), -1).T.astype(np.float32)
    padded = np.pad(channels - channels.mean(axis=1, keepdims=True), ((0, 0), (n_fft // 2, n_fft - n_fft // 2)))
    frames = sliding_window_view(padded, n_fft, axis=1)[:, :: max(1, n_fft // 4)]
    taper = np.hanning(n_fft + 1)[:-1].astype(np.float32)
    filters = _mel_filters(sound.rate, n_fft, bands, top_frequency)
    pieces = (frames[:, start : start + _FRAMES_AT_ONCE] for start in range(0, frames.shape[1], _FRAMES_AT_ONCE))
    return np.hstack([filters @ np.sum(np.abs(rfft(piece * taper)) ** 2, axis=0).T for piece in pieces])


@lru_cache(maxsize=16)
def _mel_filters(rate: float, n_fft: int, bands: int, top_frequency: float) -> Array:
    """Each triangle is integrated over the width of each FFT bin, so that a narrow one is never empty."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(top_frequency / 700), bands + 2))[:, None]
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    edges = (np.arange(n_fft // 2 + 2) - 0.5) * rate / n_fft
    rising, falling = np.clip(edges, low, peak) - low, high - np.clip(edges, peak, high)
    return np.asarray(np.diff(rising**2 / (peak - low) - falling**2 / (high - peak), axis=1) / (high - low))


def _checked(sound: object) -> Sound:
    if not isinstance(sound, Sound):
        raise PhotelmError("the model takes sound. Give sound files, or a list of photelm.Sound(waveform, rate).")
    waveform = np.asarray(sound.waveform)
    if not (waveform.size and waveform.ndim in (1, 2) and np.isfinite(waveform).all() and 100 <= sound.rate <= 1e7):
        raise PhotelmError("a sound must hold finite values of shape (time,) or (time, channels), with its rate in Hz.")
    channels_first = waveform.ndim == 2 and waveform.shape[0] <= 8 < waveform.shape[1]
    return Sound(waveform.T if channels_first else waveform, sound.rate)
