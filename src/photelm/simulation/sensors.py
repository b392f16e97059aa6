"""From the fields behind the last step to the power on the camera's pixels."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, has_gradient
from photelm.common.types import Array, Shape
from photelm.optics.engine.products import Separable
from photelm.simulation.askew import on_pixels, sparse_on
from photelm.simulation.channels import power_of
from photelm.simulation.mirrored import mirrored


class Sensor(Protocol):
    """Takes fields (batch, channels, rows, columns), and gives the sum of their powers on each pixel or feature."""

    nodes: Shape
    """The points at which it finds the intensity."""
    pixels: int

    def __call__(self, fields: Array) -> Array: ...


class SensorPlane:
    """The last, separable stretch to the camera, and the integral of the intensity over each pixel.

    Args:
        rows: (nodes, inputs) gives the field at the nodes along y.
        columns: (nodes, inputs) likewise along x.
        row_weights: (pixels, nodes) integrates along y.
        column_weights: (pixels, nodes) likewise along x.
    """

    def __init__(self, rows: Array, columns: Array, row_weights: Array, column_weights: Array, device: Device) -> None:
        self.matrices = rows, columns, row_weights, column_weights
        self._is_real = np.isrealobj(rows) and np.isrealobj(columns)
        self._mirrored = None
        if self._is_real and device.is_numpy:
            step = Separable(rows.astype(np.float32), columns.astype(np.float32))
            self._mirrored = quicker if (quicker := mirrored(step)) is not step else None
        if not self._is_real:  # with real and imaginary parts stacked, neither product needs a transpose
            columns, rows = _real_form(columns, planar=True), _real_form(rows, planar=False)
        self._columns = device.put(columns.T.astype(np.float32, order="C"))
        self._rows = device.put(rows.astype(np.float32, order="C"))
        self._row_weights = device.put(row_weights.astype(np.float32, order="C"))
        self._column_weights = device.put(column_weights.T.astype(np.float32, order="C"))
        self.nodes = row_weights.shape[1], column_weights.shape[1]
        self.pixels = len(row_weights) * len(column_weights)

    def __call__(self, fields: Array) -> Array:
        """(batch, rows, columns) the power on each pixel.

        Args:
            fields: (batch, channels, inputs, inputs).
        """
        xp = array_namespace(fields)
        batch, channels, height, _ = fields.shape
        parts = xp.concat([xp.real(fields), xp.imag(fields)], axis=1 if self._is_real else -1)
        if self._mirrored is not None:
            parts = self._mirrored.apply(parts, None)
        elif self._is_real:
            parts = self._rows @ (parts @ self._columns)
        else:
            parts = self._rows @ xp.reshape(parts @ self._columns, (batch, channels, 2 * height, -1))
        parts = xp.square(parts) if has_gradient(parts) else xp.square(parts, out=parts)
        parts = xp.reshape(parts, (batch, 2 * channels, *self.nodes))
        intensity = parts[:, 0, ...] + parts[:, 1, ...]
        for part in range(2, 2 * channels):
            intensity += parts[:, part, ...]
        # Thinned weights have both signs, so a dark pixel can come out just below zero.
        power: Array = (self._row_weights @ intensity @ self._column_weights).clip(0)
        return power


class PixelPlane:
    """In place of a `SensorPlane`, where the light is already given on the sensor's pixels.

    Args:
        shape: (rows, columns) of the sensor.
    """

    def __init__(self, shape: Shape) -> None:
        self.nodes, self.pixels = shape, shape[0] * shape[1]

    def __call__(self, fields: Array) -> Array:
        return power_of(fields)


class AskewSensor:
    """A sensor whose pixels are sparse sums over the upright grid of another."""

    def __init__(self, upright: Sensor, to_pixels: Any, shape: Shape, device: Device) -> None:
        self._upright, self._to_pixels, self._shape = upright, sparse_on(device, to_pixels), shape
        self.nodes, self.pixels = upright.nodes, math.prod(shape)

    def __call__(self, fields: Array) -> Array:
        return on_pixels(self._to_pixels, self._upright(fields), self._shape)


class Features:
    """A sensor that gives (batch, features), from one whose lines are the features' bands.

    Args:
        crossings: (features,) the number of each feature's crossing of two bands.
        bands: For y and for x (bands, lines), if the other sensor's lines must still be summed into bands.
    """

    def __init__(self, lines: Sensor, crossings: Array, device: Device, bands: Sequence[Array] = ()) -> None:
        self._lines, self._crossings, self._bands = lines, device.put(crossings), list(map(device.put, bands))
        self.nodes, self.pixels = lines.nodes, lines.pixels

    def __call__(self, fields: Array) -> Array:
        power = self._lines(fields)
        if self._bands:
            power = self._bands[0] @ power @ self._bands[1].T
        return power.reshape(len(power), -1)[:, self._crossings]


def _real_form(matrix: Array, planar: bool) -> Array:
    """A real matrix with outputs [real; imaginary], for inputs in the same order or else interleaved."""
    stacked = np.array([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]], np.float32)
    return stacked.transpose((0, 2, 1, 3) if planar else (0, 2, 3, 1)).reshape(2 * len(matrix), -1)
