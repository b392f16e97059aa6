"""Compiled optics: the few matrix products that take a batch of amplitudes to light on the sensor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, has_gradient
from photelm.common.types import Array, Shape
from photelm.optics.engine.steps import Separable, Step, propagate
from photelm.simulation.mirrored import Mirrored, mirrored

if TYPE_CHECKING:
    from photelm.simulation.askew import AskewSensor

_CACHED_VALUES = 2**19  # few enough to stay in cache, enough that threads seldom wait for the interpreter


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
            step = mirrored(Separable(rows.astype(np.float32), columns.astype(np.float32)))
            self._mirrored = step if isinstance(step, Mirrored) else None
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
            fields: (batch, polarizations, inputs, inputs).
        """
        xp = array_namespace(fields)
        batch, polarizations, height, _ = fields.shape
        parts = xp.concat([xp.real(fields), xp.imag(fields)], axis=1 if self._is_real else -1)
        if self._mirrored is not None:
            parts = self._mirrored(parts)
        elif self._is_real:
            parts = self._rows @ (parts @ self._columns)
        else:
            parts = self._rows @ xp.reshape(parts @ self._columns, (batch, polarizations, 2 * height, -1))
        parts = xp.square(parts) if has_gradient(parts) else xp.square(parts, out=parts)
        parts = xp.reshape(parts, (batch, 2 * polarizations, *self.nodes))
        intensity = parts[:, 0, ...] + parts[:, 1, ...]
        for part in range(2, 2 * polarizations):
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
        """(batch, rows, columns) the power on each pixel.

        Args:
            fields: (batch, channels, rows, columns), real or complex.
        """
        xp = array_namespace(fields)
        is_complex = xp.isdtype(fields.dtype, "complex floating")
        squares = xp.real(fields) ** 2 + xp.imag(fields) ** 2 if is_complex else fields * fields
        power: Array = xp.sum(squares, axis=1)
        return power


def _real_form(matrix: Array, planar: bool) -> Array:
    """A real matrix with outputs [real; imaginary], for inputs in the same order or else interleaved."""
    stacked = np.array([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]], np.float32)
    return stacked.transpose((0, 2, 1, 3) if planar else (0, 2, 3, 1)).reshape(2 * len(matrix), -1)


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """A rig's linear optics in the form that the compiler found cheapest.

    Attributes:
        sensor: Turns their result into power.
    """

    form: str
    """'separable', 'dense', 'thin' (two factors) or 'staged' (plane by plane, or by an element's own method)."""
    steps: Sequence[Step]
    sensor: "SensorPlane | PixelPlane | AskewSensor"
    batch_size: int
    """How many frames to pass at once."""

    def __call__(self, amplitudes: Array, patterns: Array | None = None) -> Iterator[tuple[slice, Array]]:
        """The power per pixel in pieces that fit the cache, each with its rows in the batch.

        Args:
            amplitudes: (batch, 1, rows, columns) from the modulator.
            patterns: (batch, *cells) for rigs in which the data acts again.
        """
        amplitudes = propagate(self.steps, amplitudes, patterns)
        count, polarizations = amplitudes.shape[:2]
        values_per_frame = max(2 * polarizations * math.prod(self.sensor.nodes), self.sensor.pixels)
        size = max(1, _CACHED_VALUES * Device.of(amplitudes).batch_factor // values_per_frame)
        for start in range(0, count, size):
            piece = slice(start, min(start + size, count))
            yield piece, self.sensor(amplitudes[piece, ...])
