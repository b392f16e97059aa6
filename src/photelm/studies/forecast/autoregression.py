"""The linear baseline: a ridge regression on the latest steps."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from photelm.common.types import Array
from photelm.training.in_time import train_in_time

_LAGS = 64


class Autoregression:
    """Linear forecasts of a series, trained on its first steps.

    Args:
        values: (steps, channels) all inputs.
        n_train: How many steps are for training.
        washout: How many of the first are left out, as they are for a reservoir.
    """

    def __init__(self, values: Array, n_train: int, washout: int) -> None:
        known, lags = values[:n_train], min(_LAGS, max(1, n_train // 10))
        self._n_train, self._washout = n_train, washout
        self._mean = known.mean(axis=0)
        self._spread = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), 1)
        padded = np.pad((values - self._mean) / self._spread, ((lags - 1, 0), (0, 0)))
        self._windows = sliding_window_view(padded, lags, axis=0)  # (steps, channels, lags)

    def predict(self, goal: Array, horizon: int) -> Array:
        """(steps, outputs): row t is the forecast that is made once step t is known.

        Args:
            goal: (steps, outputs) what is forecast. Only its training steps are read.
        """
        flat = self._windows.reshape(len(self._windows), -1)
        asked = goal[self._washout + horizon : self._n_train]
        readout, _ = train_in_time(flat[self._washout : self._n_train - horizon], asked)
        return readout.scores(flat)

    def free_runs(self, starts: Array, steps: int) -> Array:
        """(starts, steps, channels) runs in which each forecast is the next input.

        Args:
            starts: (starts,) the number of each run's first step.
        """
        known = self._windows[self._washout : self._n_train - 1]
        asked = self._windows[self._washout + 1 : self._n_train, :, -1]
        readout, _ = train_in_time(known.reshape(len(known), -1), asked)
        recent = self._windows[starts - 1]
        runs = np.empty((len(starts), steps, len(self._mean)))
        for step in range(steps):
            runs[:, step] = np.clip(readout.scores(recent.reshape(len(starts), -1)), -1e12, 1e12)  # it may be unstable
            recent = np.concatenate([recent[:, :, 1:], runs[:, step, :, None]], axis=2)
        return np.asarray(self._mean + self._spread * runs)
