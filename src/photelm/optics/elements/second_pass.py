"""The light meets the data again."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays
from photelm.optics.drawing import Symbol
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.steps import Driven
from photelm.optics.parts.slm import SLM


class SlmPass(Element):
    """Another reflection off the same pattern. The field on the camera is then no longer linear in the SLM's."""

    kind: str = "slm-pass"

    def symbol(self) -> Symbol:
        return SLM().symbol()

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        if path.slm is None or path.slm[1].tilt or path.jones.shape[1] > 1:
            raise PhotelmError(
                "it needs an SLM without a carrier, and polarized light. Put a polarizer in front of it."
            )
        y, x, reflection, mask = path.slm
        return path.onto(y, x).trainable(lambda mask: Reflection(partial(reflection, mask=mask)), mask=mask)


@dataclass(frozen=True, eq=False, repr=False)
class Reflection(Driven):
    """A reflection off the pattern that is being shown.

    Attributes:
        of: Gives the SLM's reflection (batch, rows, columns) for a batch of patterns.
    """

    of: Callable[[Array], Array]

    def drive(self, patterns: Array) -> Array:
        return self.of(patterns)[:, None]

    def __call__(self, fields: Array, driven: Array) -> Array:
        reflected: Array = fields * driven
        return reflected
