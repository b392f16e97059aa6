"""Compiled optics: the few matrix products that take a batch of amplitudes to light on the sensor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from photelm.common.devices import Device
from photelm.common.types import Array
from photelm.optics.engine.steps import Step
from photelm.simulation.sensors import Sensor

_CACHED_VALUES = 2**19  # few enough to stay in cache, enough that threads seldom wait for the interpreter


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """A rig's optics in the form that the compiler found cheapest."""

    form: str
    """'separable', 'dense', 'thin' (two factors) or 'staged' (plane by plane, or by an element's own method)."""
    steps: Sequence[Step]
    sensor: Sensor
    """Turns the result of the steps into power."""
    batch_size: int
    """How many frames to pass at once."""
    cost: float = 0.0
    """Of one pattern, in complex multiplications."""

    def sensed(self, fields: Array) -> Iterator[tuple[slice, Array]]:
        """The power of the fields behind the last step, in pieces that fit the cache, each with its rows."""
        count, channels = fields.shape[:2]
        values_per_frame = max(2 * channels * math.prod(self.sensor.nodes), self.sensor.pixels)
        size = max(1, _CACHED_VALUES * Device.of(fields).batch_factor // values_per_frame)
        for start in range(0, count, size):
            piece = slice(start, min(start + size, count))
            yield piece, self.sensor(fields[piece, ...])
