"""The digital networks that fit into a number of multiply-adds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

_CONVOLUTIONS = ((1, 3), (1, 2), (2, 3), (2, 1), (3, 2), (4, 2), (4, 1))  # the first layer's stride, and the depth
_LIKELY_WIDTH, _MOST_WIDTH = 10, 2048
_TRIED_CONVOLUTIONS = 3


@dataclass(frozen=True)
class Shape:
    """A dense network with at most one hidden layer, or some convolutions and then one matrix.

    Attributes:
        inputs: (values,) that a dense one reads, or (colors, rows, columns) of a picture.
        width: The hidden units, of which 0 makes it linear; or the first convolution's channels.
        stride: Of the first convolution. Each later one has 3 by 3 taps, a stride of 2, and twice the channels.
        depth: The number of convolutions.
    """

    inputs: tuple[int, ...]
    outputs: int
    width: int
    stride: int = 0
    depth: int = 0

    @property
    def convolutions(self) -> list[tuple[int, int, int, int, int]]:
        """For each: the channels in and out, the taps across, the stride, and the places that it gives."""
        layers, (channels, *sides) = [], self.inputs
        for number in range(self.depth):
            taps, stride, out = (3, 2, 2 * self.width) if number else (self.stride + 2, self.stride, self.width)
            sides = [(side + 2 - taps) // stride + 1 for side in sides]  # with a border of one pixel
            layers.append((channels, out, taps, stride, math.prod(sides)))
            channels = out
        return layers

    @property
    def operations(self) -> int:
        """The multiply-adds for one sample. Normalizations are folded into the weights."""
        if not self.depth:
            return self.width * (self.inputs[0] + self.outputs) or self.inputs[0] * self.outputs
        layers = self.convolutions
        convolving = sum(before * after * taps**2 * places for before, after, taps, _, places in layers)
        return convolving + layers[-1][1] * layers[-1][4] * self.outputs

    def __str__(self) -> str:
        if self.depth:
            channels = ", ".join(str(layer[1]) for layer in self.convolutions)
            return f"convolutions of {channels} channels, the first with a stride of {self.stride}"
        return (
            f"{self.width:,} hidden units on {self.inputs[0]:,} values"
            if self.width
            else f"linear in {self.inputs[0]:,} values"
        )


def shapes_within(budget: int, n_values: int, outputs: int, picture: tuple[int, ...]) -> list[Shape]:
    """The few that are worth trying. A small dense one does better on some of the values than on all.

    Args:
        picture: (colors, rows, columns) if the values are one; otherwise empty.
    """

    def widest(shape: Callable[[int], Shape]) -> Shape:
        return shape(max((own for own in range(1, _MOST_WIDTH) if shape(own).operations <= budget), default=0))

    shapes = []
    for units in (4 * outputs, max(2, 3 * outputs // 2)):  # the hidden units for which room is left
        read = min(n_values, budget // units - outputs)
        if read >= 2:
            shapes.append(widest(lambda width, read=read: Shape((read,), outputs, width)))  # type: ignore[misc]
    if budget < 4 * n_values * outputs or not shapes:
        shapes.append(Shape((max(1, min(n_values, budget // outputs)),), outputs, 0))
    found = []
    for stride, depth in _CONVOLUTIONS if picture else ():
        if min(picture[1:]) >= 2 * stride * 2 ** (depth - 1):
            own = Shape(picture, outputs, 1, stride, depth)
            found.append(widest(lambda width, own=own: replace(own, width=width)))  # type: ignore[misc]
    found = sorted((own for own in found if own.width > 1), key=lambda own: abs(math.log(own.width / _LIKELY_WIDTH)))
    return list(dict.fromkeys(shapes + found[:_TRIED_CONVOLUTIONS]))
