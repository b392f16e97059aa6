"""A time series, and those that are known by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array
from photelm.data.downloads import fetch

_STEPS = 10_000
MEMORY_DELAYS = 60


@dataclass(frozen=True, eq=False)
class Series:
    """Steps in time order.

    Attributes:
        values: (steps, channels) the inputs.
        targets: (steps, outputs) what is forecast; by default the values themselves.
        horizon: How many steps ahead it is usually forecast.
        notes: What the user should know about how it was read.
        public: Whether it is a named series, whose values a result may show.
        filled: The steps at which a value is interpolated, and so is no truth to score against.
        understood: Two lines on what was read, and what was set aside.
        wild: The steps with a wild value that the user chose to keep.
    """

    name: str
    values: Array
    columns: Sequence[str] = ("value",)
    targets: Array | None = None
    horizon: int = 1
    credit: str = ""
    notes: Sequence[str] = ()
    public: bool = False
    filled: Sequence[int] = ()
    wild: Sequence[int] = ()
    understood: tuple[str, ...] = ()

    @property
    def goal(self) -> Array:
        """(steps, outputs) what is forecast."""
        return self.values if self.targets is None else self.targets


def mackey_glass() -> Series:
    """dx/dt = 0.2 x(t - 17) / (1 + x(t - 17)^10) - 0.1 x, by the trapezoidal rule in steps of 0.1, sampled at 1."""
    x = [1.2] * 171
    for _ in range(10 * (_STEPS + 500)):
        drive = sum(0.2 * past / (1 + past**10) for past in x[-171:-169]) / 2
        x.append((x[-1] * (1 - 0.005) + 0.1 * drive) / (1 + 0.005))
    return Series(
        "mackey-glass", np.array(x[-10 * _STEPS :: 10])[:, None], horizon=10, credit="Mackey and Glass (1977)."
    )


def narma10() -> Series:
    """y(t + 1) = 0.3 y(t) + 0.05 y(t) sum of the last ten y + 1.5 u(t - 9) u(t) + 0.1, for u uniform in [0, 0.5]."""
    u, y = np.random.RandomState(0).uniform(0, 0.5, _STEPS), np.zeros(_STEPS)
    for t in range(9, _STEPS - 1):
        y[t + 1] = 0.3 * y[t] + 0.05 * y[t] * y[t - 9 : t + 1].sum() + 1.5 * u[t - 9] * u[t] + 0.1
    return Series("narma10", u[:, None], ("y",), y[:, None], credit="Atiya and Parlos (2000).")


def santafe() -> Series:
    """The intensity of a chaotic far-infrared laser. It is downloaded once."""
    path = fetch(
        "santafe",
        "santafe_laser.npy",
        "8c07281200935596f8e28bc94e1bb25e9964ab7d7f63c5e27ac87b810ac3b33a",
        (
            "https://raw.githubusercontent.com/reservoirpy/reservoirpy/1fc11351bfba7f4b9a35464a1b99d804a5d6ccea/"
            "reservoirpy/datasets/",
        ),
    )
    credit = "U. Huebner, N. B. Abraham and C. O. Weiss; Santa Fe competition, set A, in ReservoirPy's copy."
    return Series("santafe", np.load(path).astype(float), ("intensity",), credit=credit)


def memory() -> Series:
    """White noise, with its own past as the targets."""
    u = np.random.RandomState(0).uniform(size=_STEPS + MEMORY_DELAYS)
    delays = np.arange(1, MEMORY_DELAYS + 1)
    past = u[np.arange(MEMORY_DELAYS, len(u))[:, None] - delays]
    return Series("memory", u[MEMORY_DELAYS:, None], [f"delay {k}" for k in delays], past, horizon=0)


NAMED: dict[str, Callable[[], Series]] = {
    "mackey-glass": mackey_glass,
    "narma10": narma10,
    "santafe": santafe,
    "memory": memory,
}
