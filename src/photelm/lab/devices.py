"""What an SLM and a camera must offer, and how they are found by name."""

import importlib
import inspect
import runpy
import time
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.types import Array, Shape


class Display(Protocol):
    """An SLM. It may also have `phase_sign`: -1 if phase falls as the gray level rises."""

    shape: Shape
    """(height, width)"""
    bit_depth: int

    def show(self, gray: Array) -> None:
        """Put these unsigned integers on the panel as they are. Do not wait for it to settle."""

    def close(self) -> None: ...


class Sensor(Protocol):
    """A monochrome camera."""

    shape: Shape
    """(height, width)"""
    bit_depth: int

    def set_exposure(self, seconds: float) -> float:
        """Returns the exposure that the camera really took."""

    def grab(self) -> Array:
        """One frame of integer counts, or an exception."""

    def close(self) -> None: ...


class Clock:
    """Time in s. A virtual bench brings its own, so that its waits take none."""

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class SlmsuiteDisplay:
    phase_sign = -1

    def __init__(self, slm: Any) -> None:
        self._slm, self.shape, self.bit_depth = slm, slm.shape, slm.bitdepth

    def show(self, gray: Array) -> None:
        # The hook that every driver implements. `set_phase` would first turn the whole panel back into floats.
        self._slm.display = self._slm._gray2display(gray.astype(self._slm.dtype, copy=False))
        self._slm._set_phase_hw(self._slm.display)

    def close(self) -> None:
        self._slm.close()


class SlmsuiteSensor:
    def __init__(self, camera: Any) -> None:
        self._camera, self.shape, self.bit_depth = camera, camera.shape, camera.bitdepth

    def set_exposure(self, seconds: float) -> float:
        bounds = self._camera.exposure_bounds_s
        return float(self._camera.set_exposure(seconds if bounds is None else float(np.clip(seconds, *bounds))))

    def grab(self) -> Array:
        # Its own averaging would sum frames, and hide a stale one among them.
        return np.asarray(self._camera.get_image(averaging=False, hdr=False))

    def close(self) -> None:
        self._camera.close()


def open_device(driver: str, options: dict[str, Any], kind: str, folder: Path) -> Any:
    """`driver` is "slmsuite:NAME", "MODULE:CLASS" or "FILE.py:CLASS"; `kind` is "slm" or "camera"."""
    origin, _, name = driver.rpartition(":")
    if not origin:
        raise PhotelmError(
            f"{kind}.driver: {driver!r} is none of virtual, slmsuite:NAME, MODULE:CLASS or FILE.py:CLASS."
        )
    try:
        if origin == "slmsuite":
            make = _slmsuite_class(name.lower(), kind)
        else:
            found = (
                runpy.run_path(str(folder / origin))
                if origin.endswith(".py")
                else vars(importlib.import_module(origin))
            )
            if name not in found:
                raise PhotelmError(f"{kind}.driver: {origin} defines no {name}.")
            make = found[name]
        device = make(**options)
    except PhotelmError:
        raise
    except Exception as cause:  # a vendor's library may raise anything
        hint = (
            "Install photelm with its extra: pip install '.[lab]'"
            if "slmsuite" in str(cause)
            else "Check the device and its options"
        )
        raise PhotelmError(f"cannot open the {kind} {driver} ({type(cause).__name__}: {cause}). {hint}.") from None
    if hasattr(device, "set_phase" if kind == "slm" else "get_image") and hasattr(device, "bitdepth"):
        return SlmsuiteDisplay(device) if kind == "slm" else SlmsuiteSensor(device)
    needed = ("shape", "bit_depth", "close", *(("show",) if kind == "slm" else ("set_exposure", "grab")))
    if missing := [member for member in needed if not hasattr(device, member)]:
        raise PhotelmError(f"{driver} cannot serve as the {kind}: it has no {', '.join(missing)}.")
    return device


def _slmsuite_class(name: str, kind: str) -> Any:
    import pkgutil

    package = importlib.import_module(f"slmsuite.hardware.{kind}s")
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if module.name not in (kind, "template")]
    if name not in names:
        raise PhotelmError(f"slmsuite has no {kind} driver {name!r}. {suggest(name, names)}")
    module = importlib.import_module(f"{package.__name__}.{name}")
    classes = (
        member for _, member in inspect.getmembers(module, inspect.isclass) if member.__module__ == module.__name__
    )
    return next(member for member in classes if hasattr(member, "set_phase" if kind == "slm" else "get_image"))
