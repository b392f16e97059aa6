"""slmsuite's drivers as a `Display` and a `Sensor`, kept from changing what a device stores."""

import ctypes
import importlib
import inspect
import math
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.types import Array

_ALLOW = "set allow_permanent_writes = true under [slm] in the bench file"


class SlmsuiteDisplay:
    """An open SLM of slmsuite.

    Attributes:
        phase_sign: -1 if phase falls as the gray level rises, as on liquid crystals; 1 on a mirror array.
        turns: (levels,) each level's phase over 2 pi, if the driver knows the steps to be uneven.
    """

    def __init__(self, slm: Any) -> None:
        self._slm = slm
        self.shape = tuple(slm.shape)
        self.bit_depth = slm.bitdepth
        self.turns = None if slm.gamma is None else np.array(slm.gamma.tolist())
        # The driver reports the phase of what it shows, so two levels give the sign.
        phases = []
        for level in (0, 1):
            self.show(np.full(self.shape, level))
            phases.append(float(slm.phase[0, 0]))
        self.phase_sign = 1 if math.sin(phases[1] - phases[0]) > 0 else -1

    def show(self, gray: Array) -> None:
        """Send gray levels. Integers pass slmsuite's own corrections untouched.

        Args:
            gray: (height, width) unsigned integers.
        """
        self._slm.set_phase(gray.astype(self._slm.dtype, copy=False), settle=False)

    def close(self) -> None:
        """Release the device."""
        self._slm.close()


class SlmsuiteSensor:
    """An open camera of slmsuite."""

    def __init__(self, camera: Any) -> None:
        self._camera = camera
        self.shape = camera.shape
        self.bit_depth = camera.bitdepth
        # Basler's driver reports the 16 bits of the frames. The pixel format, such as Mono12, has the sensor's.
        if any(own.__module__ == "slmsuite.hardware.cameras.basler" for own in type(camera).__mro__):
            digits = re.search(r"\d+", camera.cam.PixelFormat.Value)
            self.bit_depth = min(int(digits[0]), camera.bitdepth) if digits else camera.bitdepth

    def set_exposure(self, seconds: float) -> float:
        """Ask for an exposure, and return the one that the camera took, in s."""
        bounds = self._camera.exposure_bounds_s
        if bounds is not None:
            seconds = float(np.clip(seconds, *bounds))
        return float(self._camera.set_exposure(seconds))

    def grab(self) -> Array:
        """One frame (height, width) of counts."""
        # Its own averaging would sum frames, and hide a stale one among them.
        return np.asarray(self._camera.get_image(averaging=False, hdr=False))

    def close(self) -> None:
        """Release the device."""
        self._camera.close()


def driver_class(name: str, kind: str) -> Any:
    """The class of one of slmsuite's drivers.

    Args:
        name: The driver's module, such as "santec".
        kind: "slm" or "camera".
    """
    package = importlib.import_module(f"slmsuite.hardware.{kind}s")
    hidden = (kind, "template")
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if module.name not in hidden]
    if name not in names:
        raise PhotelmError(f"slmsuite has no {kind} driver {name!r}. {suggest(name, names)}")
    module = importlib.import_module(f"{package.__name__}.{name}")
    for _, member in inspect.getmembers(module, inspect.isclass):
        if member.__module__ == module.__name__ and hasattr(member, "set_phase" if kind == "slm" else "get_image"):
            return member
    raise PhotelmError(
        f"slmsuite's module {name} holds no {kind} driver. "
        "For an SLM that is a second monitor, use slmsuite:screenmirrored."
    )


def with_wavelength(make: Any, options: dict[str, Any], wavelength: float) -> dict[str, Any]:
    """The options with `wav_um`, which slmsuite's SLMs would otherwise take to be 1000 nm.

    Args:
        options: From the bench file. A `wav_um` among them is kept.
        wavelength: The rig's, in m.
    """
    if not hasattr(make, "set_phase") or make.__module__ == "slmsuite.hardware.slms.remote":
        return options
    parameters = inspect.signature(make).parameters
    if "wav_um" not in parameters and not any(own.kind is own.VAR_KEYWORD for own in parameters.values()):
        return options
    # Santec's driver cuts off what follows the whole nm, so 1.001 um must not arrive as 1000.99999 nm.
    return {"wav_um": math.nextafter(round(wavelength * 1e9) / 1e3, math.inf)} | options


@contextmanager
def permanent_writes_refused() -> Iterator[None]:
    """Stop the calls by which a driver that is being opened would change what its device stores."""
    santec = getattr(sys.modules.get("slmsuite.hardware.slms.santec"), "slm_funcs", None)
    hamamatsu = getattr(sys.modules.get("slmsuite.hardware.slms.hamamatsu"), "Lcoslib", None)

    def refuse_phase_table(number: int, wanted: ctypes.c_uint32, _: int) -> None:
        assert santec is not None
        stored = ctypes.c_uint32(0)
        santec.SLM_Ctrl_ReadWL(number, stored, ctypes.c_ulong(0))
        raise PhotelmError(
            f"the Santec SLM stores a phase table for {stored.value} nm, and its driver would replace it for good "
            f"with one for {wanted.value} nm. Nothing was written. If the rig's laser.wavelength is right, {_ALLOW}; "
            f"or keep the table, with wav_design_um = {(stored.value + 0.1) / 1e3:.4f} among the options, "
            "and run `photelm calibrate phase`."
        )

    def refuse_mode(*_: object) -> None:
        raise PhotelmError(
            "the Hamamatsu SLM is set to DVI, and its driver would switch it to USB for good and restart it. "
            f"Nothing was written. To let it, {_ALLOW}; or keep DVI, with the driver slmsuite:screenmirrored."
        )

    with ExitStack() as guards:
        if santec is not None:
            guards.enter_context(patch.object(santec, "SLM_Ctrl_WriteWL", refuse_phase_table))
        if hamamatsu is not None:
            guards.enter_context(patch.object(hamamatsu, "Mode_Select", refuse_mode))
        yield
