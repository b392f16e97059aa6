"""Basler's cameras as a `TriggeredSensor`, through the library pypylon."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

_SETTLING = 20.0  # us from a pulse to the exposure, in which the mirrors come to rest
_INPUT_DELAY = 40e-6  # s that an opto-coupled input may add
_PATIENCE = 0.2  # s after which a frame is not coming any more
_SPARE_BUFFERS = 8  # for extra triggers, which must be seen


class PylonSensor:
    """Takes single frames on a software trigger, and bursts on an input line. Nothing is stored in the camera.

    Args:
        serial: Of the camera; by default the only one.
        region: [first row, first column, rows, columns] that the sensor reads; by default all. Fewer rows are quicker.
        pixel_format: Mono8, Mono10, Mono12 or Mono16.
    """

    def __init__(
        self, serial: str | int | None = None, region: Sequence[int] | None = None, pixel_format: str = "Mono8"
    ) -> None:
        try:
            from pypylon import pylon
        except ImportError:
            raise PhotelmError("the driver pylon needs: pip install pypylon") from None
        if not (bits := re.fullmatch(r"Mono(8|10|12|16)", pixel_format)):
            raise PhotelmError(f"the pixel_format {pixel_format!r} is none of Mono8, Mono10, Mono12 and Mono16.")
        self._pylon: Any = pylon
        factory = pylon.TlFactory.GetInstance()
        devices = {device.GetSerialNumber(): device for device in factory.EnumerateDevices()}
        matching = [device for number, device in devices.items() if serial is None or number == str(serial)]
        if len(matching) != 1:
            raise PhotelmError(
                f"pylon finds the cameras {list(devices)}. Connect yours, and give its serial among the options."
            )
        self._camera = camera = pylon.InstantCamera(factory.CreateDevice(matching[0]))
        camera.Open()
        try:
            self._configure(region, pixel_format)
        except Exception:
            camera.Close()
            raise
        self.shape, self.bit_depth = (camera.Height.Value, camera.Width.Value), int(bits[1])
        self._source, self._expected = "", 0

    def _configure(self, region: Sequence[int] | None, pixel_format: str) -> None:
        camera = self._camera
        plain = {"ExposureAuto": "Off", "GainAuto": "Off", "ExposureMode": "Timed", "AcquisitionFrameRateEnable": False}
        for name, value in (plain | {"CenterX": False, "CenterY": False}).items():
            if (node := self._node(name)) is not None:
                node.Value = value
        camera.PixelFormat.Value = pixel_format
        camera.OffsetY.Value = camera.OffsetX.Value = 0  # or the largest size would not fit
        row, column, rows, columns = region or (0, 0, camera.Height.Max, camera.Width.Max)
        camera.Height.Value, camera.Width.Value = rows, columns
        camera.OffsetY.Value, camera.OffsetX.Value = row, column
        self._exposure = self._node("ExposureTime", "ExposureTimeAbs")
        camera.TriggerSelector.Value, camera.TriggerMode.Value = "FrameStart", "On"
        if (delay := self._node("TriggerDelay", "TriggerDelayAbs")) is not None:
            delay.Value = _SETTLING

    def _node(self, *names: str) -> Any:
        """The first of these settings that this model has. GigE and USB cameras name some of them differently."""
        for name in names:
            with suppress(Exception):  # what a missing one raises depends on pypylon's version
                node = getattr(self._camera, name)
                node.GetValue()
                return node
        return None

    def set_exposure(self, seconds: float) -> float:
        """Ask for an exposure, and return the one that the camera took, in s."""
        self._exposure.Value = float(np.clip(1e6 * seconds, self._exposure.Min, self._exposure.Max))
        return 1e-6 * float(self._exposure.Value)

    @property
    def least_period(self) -> float:
        """In s from one trigger to the next, at the present exposure."""
        rate = self._node("BslResultingAcquisitionFrameRate", "ResultingFrameRate", "ResultingFrameRateAbs")
        exposing = 1e-6 * (float(self._exposure.Value) + _SETTLING) + _INPUT_DELAY
        return exposing if rate is None else max(exposing, 1 / float(rate.Value))

    def grab(self) -> Array:
        """One frame (height, width) of counts, which is exposed after this call begins."""
        if self._source != "Software":
            self._start("Software", 2)
        self._camera.WaitForFrameTriggerReady(5000, self._pylon.TimeoutHandling_ThrowException)
        self._camera.ExecuteSoftwareTrigger()
        frame, _ = self._next(self.least_period + 5) or (None, 0)
        if frame is None:
            self._source = ""  # starting anew drops a frame that may still come
            raise TimeoutError("no whole frame arrived")
        return frame

    def arm(self, count: int, line: str) -> None:
        """Forget all frames, and take one at each rising edge on an input.

        Args:
            count: How many are expected.
            line: Such as "Line1".
        """
        self._start(line, count + _SPARE_BUFFERS)
        self._source, self._expected = "", count

    def collect(self) -> tuple[list[Array], list[int]]:
        """The whole frames that arrived since `arm`, and the camera's own number for each."""
        frames, numbers, period = [], [], self.least_period
        for done in range(self._expected + _SPARE_BUFFERS):
            if not (found := self._next(2 * period + (_PATIENCE if done < self._expected else 0.002))):
                break
            if found[0] is not None:
                frames.append(found[0])
                numbers.append(found[1])
        self._camera.StopGrabbing()
        return frames, numbers

    def close(self) -> None:
        """Release the device, and leave it running freely for other programs."""
        try:
            self._camera.StopGrabbing()
            self._camera.TriggerMode.Value = "Off"
        finally:
            self._camera.Close()

    def _start(self, source: str, buffers: int) -> None:
        camera = self._camera
        camera.StopGrabbing()
        camera.TriggerSource.Value = source
        if source != "Software":
            camera.TriggerActivation.Value = "RisingEdge"
        camera.MaxNumBuffer.Value = buffers
        camera.StartGrabbing(self._pylon.GrabStrategy_OneByOne)
        self._source = source

    def _next(self, seconds: float) -> tuple[Array | None, int] | None:
        """The next frame, or None for a damaged one, with its number. None if nothing arrives in time."""
        result = self._camera.RetrieveResult(int(1e3 * seconds) + 1, self._pylon.TimeoutHandling_Return)
        if not result.IsValid():
            return None
        try:
            return (result.GetArray() if result.GrabSucceeded() else None), result.BlockID
        finally:
            result.Release()
