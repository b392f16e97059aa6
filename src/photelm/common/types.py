"""Type names shared by all layers."""

from collections.abc import Callable
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Columns = dict[str, Any]
"""A table: lists or arrays of equal length, by the names of its columns."""
Color = Literal["mosaic", "tiles", "exposures"]
"""The ways in which the colors of an image can reach the light."""
Shape = tuple[int, int]
Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the units of work done in it, and their total."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
