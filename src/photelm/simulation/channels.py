"""Light that adds in intensity. It all travels along the fields' second axis, and only the sensor adds it up.

Polarizations and the frequencies of the laser's line pass the optics together, so a fiber makes channels of them.
Colors are shown one after another. Each passes as a pattern of its own, and becomes channels in front of the sensor.
"""

import math

from array_api_compat import array_namespace

from photelm.common.types import Array


def in_turn(patterns: Array) -> Array:
    """(batch * colors, rows, columns) all that is shown for patterns (batch, rows, columns[, colors])."""
    if patterns.ndim == 3:
        return patterns
    return array_namespace(patterns).moveaxis(patterns, 3, 1).reshape(-1, *patterns.shape[1:3])  # type: ignore[no-any-return]


def mean_of_colors(values: Array, batch: int) -> Array:
    """(batch, values) from intensities (batch * colors, values) for `in_turn`."""
    mean: Array = values if len(values) == batch else values.reshape(batch, -1, values.shape[1]).mean(1)
    return mean


def gathered(fields: Array, batch: int) -> Array:
    """(batch, colors * channels, rows, columns) the fields of `in_turn`. Each color has an equal part of the time."""
    if len(fields) == batch:
        return fields
    return fields.reshape(batch, -1, *fields.shape[2:]) * math.sqrt(batch / len(fields))


def power_of(fields: Array) -> Array:
    """(batch, rows, columns) the summed power of fields (batch, channels, rows, columns), real or complex."""
    xp = array_namespace(fields)
    squares = fields.real**2 + fields.imag**2 if xp.isdtype(fields.dtype, "complex floating") else fields * fields
    power: Array = xp.sum(squares, axis=1)
    return power
