"""What an SLM and a camera must offer, and how they are found by name."""

import importlib
import runpy
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cache
from typing import Any, Protocol

from photelm.common.errors import PhotelmError, missing_extra
from photelm.common.types import Array, Shape
from photelm.lab import slmsuite_devices
from photelm.lab.alp import AlpDisplay
from photelm.lab.bench_file import BenchFile
from photelm.lab.pylon import PylonSensor


class Display(Protocol):
    """An SLM. It may also have `phase_sign`: -1 if phase falls as the gray level rises.

    If it has `preload(frames)`, `record` first hands that each block of frames that it will then `show`.
    An emulated one may have a `clock`, with the methods of `Clock`, so that waiting for it takes no time.
    """

    shape: Shape
    """(height, width)"""
    bit_depth: int
    """It takes values below 2 to this power."""

    def show(self, gray: Array) -> None:
        """Put values on the panel as they are. Do not wait for it to settle.

        Args:
            gray: (height, width) unsigned integers.
        """

    def close(self) -> None:
        """Release the device."""


class Sensor(Protocol):
    """A monochrome camera."""

    shape: Shape
    """(height, width)"""
    bit_depth: int
    """Its counts lie below 2 to this power."""

    def set_exposure(self, seconds: float) -> float:
        """Ask for an exposure, and return the one that the camera really took, in s.

        Args:
            seconds: The exposure. Outside its range, the camera may raise an exception.
        """

    def grab(self) -> Array:
        """One frame of integer counts, or an exception."""

    def close(self) -> None:
        """Release the device."""


class PlayingDisplay(Display, Protocol):
    """An SLM that can also play a block of patterns from its memory, and send a pulse for each."""

    @property
    def least_period(self) -> float:
        """The shortest time in s for which it can show a pattern."""

    def load(self, patterns: Array, corner: tuple[int, int], period: float) -> None:
        """Stop sending pulses, and take a block. The rest of the panel keeps what `show` last put there.

        Args:
            patterns: (count, rows, columns) unsigned integers.
            corner: The row and column on the panel at which each of them starts.
            period: For how long each is to stand, in s.
        """

    def play(self) -> None:
        """Show that block once, with a pulse as soon as each pattern stands. Return when the last has ended."""


class TriggeredSensor(Sensor, Protocol):
    """A camera that can also take a burst of frames, one for each pulse."""

    @property
    def least_period(self) -> float:
        """The shortest time in s between two pulses, at the present exposure."""

    def arm(self, count: int, line: str) -> None:
        """Forget all frames, and wait for pulses.

        Args:
            count: How many are expected. There must be room for a few more.
            line: The bench file's `camera.trigger`.
        """

    def collect(self) -> tuple[Sequence[Array], Sequence[int]]:
        """All whole frames since `arm`, however many, and the camera's own number for each. `grab` then works again."""


class Clock:
    """Time in s. A virtual bench brings its own, so that its waits take none."""

    def now(self) -> float:
        """The time in s."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        """Wait."""
        time.sleep(seconds)


@contextmanager
def open_devices(bench: BenchFile, wavelength: float) -> Iterator[tuple[Display, Sensor]]:
    """The SLM and the camera that a bench file names. They are closed afterwards.

    Args:
        bench: Each driver is "slmsuite:NAME", "MODULE:CLASS" or "FILE.py:CLASS".
        wavelength: The laser's, in m, for the SLM's driver.
    """
    with ExitStack() as opened:

        @cache  # two classes of one file may share its state
        def run_file(name: str) -> dict[str, Any]:
            path = (bench.folder / name).resolve()
            sys.path.insert(0, str(path.parent))  # as for a script, so that it can import its neighbors
            opened.callback(sys.path.remove, str(path.parent))
            return runpy.run_path(str(path))

        display = opened.enter_context(closing(_open("slm", bench, wavelength, run_file)))
        sensor = opened.enter_context(closing(_open("camera", bench, wavelength, run_file)))
        yield display, sensor


def _open(kind: str, bench: BenchFile, wavelength: float, run_file: Callable[[str], dict[str, Any]]) -> Any:
    settings = bench.slm if kind == "slm" else bench.camera
    driver = settings.driver
    try:
        make = _class_of(driver, kind, run_file)
        with nullcontext() if bench.slm.allow_permanent_writes else slmsuite_devices.permanent_writes_refused():
            device = make(**slmsuite_devices.with_wavelength(make, settings.options, wavelength))
        if kind == "slm" and hasattr(device, "set_phase") and hasattr(device, "bitdepth"):
            return slmsuite_devices.SlmsuiteDisplay(device)
        if kind == "camera" and hasattr(device, "get_image") and hasattr(device, "bitdepth"):
            return slmsuite_devices.SlmsuiteSensor(device)
    except PhotelmError:
        raise
    except Exception as cause:  # a vendor's library may raise anything
        if isinstance(cause, ImportError) and ("slmsuite" in str(cause) or "pyglet" in str(cause)):
            raise missing_extra(f"the {kind} {driver} ({cause})", "lab") from None
        raise PhotelmError(
            f"cannot open the {kind} {driver} ({type(cause).__name__}: {cause}). Check the device and its options."
        ) from None
    methods = ["show"] if kind == "slm" else ["set_exposure", "grab"]
    if missing := [member for member in ("shape", "bit_depth", "close", *methods) if not hasattr(device, member)]:
        raise PhotelmError(f"{driver} cannot serve as the {kind}: it has no {', '.join(missing)}.")
    return device


def _class_of(driver: str, kind: str, run_file: Callable[[str], dict[str, Any]]) -> Any:
    if (driver, kind) == ("alp", "slm"):
        return AlpDisplay
    if (driver, kind) == ("pylon", "camera"):
        return PylonSensor
    origin, _, name = driver.rpartition(":")
    if not origin:
        raise PhotelmError(
            f"{kind}.driver: {driver!r} is none of virtual, alp, pylon, slmsuite:NAME, MODULE:CLASS or FILE.py:CLASS."
        )
    if origin == "slmsuite":
        return slmsuite_devices.driver_class(name.lower(), kind)
    found = run_file(origin) if origin.endswith(".py") else vars(importlib.import_module(origin))
    if name not in found:
        raise PhotelmError(f"{kind}.driver: {origin} defines no {name}.")
    return found[name]
