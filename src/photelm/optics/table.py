"""What the simulator and the drawing need to know of a rig. They know nothing of files, presets or settings."""

from collections.abc import Mapping
from typing import Protocol, Self

from photelm.common.types import Array, Arrays, Shape
from photelm.optics import SLM, Camera, Drift, Element, Embedding, Laser
from photelm.optics.parts.pooling import Pooling


class Table(Protocol):
    """The parts on an optical table, with their arrays. Every `Rig` is one, and explains these names."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def laser(self) -> Laser: ...

    @property
    def slm(self) -> SLM: ...

    @property
    def embedding(self) -> Embedding: ...

    @property
    def camera(self) -> Camera: ...

    @property
    def drift(self) -> Drift: ...

    @property
    def sampling(self) -> float: ...

    @property
    def elements(self) -> tuple[Element, ...]: ...

    @property
    def arrays(self) -> Mapping[str, Array]: ...

    @property
    def pooling(self) -> Pooling: ...

    @property
    def copies(self) -> Shape: ...

    def arrays_of(self, part: str) -> Arrays: ...

    def built(self, seed: int = 0) -> Self: ...
