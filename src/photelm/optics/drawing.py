"""How a part of a rig describes its own picture, in plain shapes that need no plotting library.

Sizes are in units of the distance between two parts of the drawing. The beam runs along x, at y = 0.
"""

import math
from dataclasses import dataclass

from photelm.common.spec import Spec
from photelm.common.types import Array

INK, HOUSING, GLASS, JACKET = "#222222", "#444444", "#cfe6f5", "#e69f00"
_PREFIXES = {-6: "a", -5: "f", -4: "p", -3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G"}


@dataclass(frozen=True)
class Box:
    """A rectangle, or the ellipse that fits into it.

    Attributes:
        rise: How far its center lies above the beam.
        hatch: A pattern that fills it, made of the signs / + x and the period.
        is_round: Whether the ellipse is drawn.
    """

    width: float
    height: float
    color: str
    rise: float = 0.0
    hatch: str | None = None
    is_round: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """A line through points.

    Attributes:
        x: (points,) along the beam, from the part's center.
        y: (points,) above the beam.
    """

    x: Array
    y: Array
    color: str = JACKET


Symbol = list[Box | Curve]


class Part(Spec):
    """Anything that stands in the beam, and so appears in the drawing of a rig."""

    def symbol(self) -> Symbol:
        """The shapes that stand for it. A part without any is drawn as a stretch of the beam."""
        return [Box(0.24, 0.36, "#eeeeee", hatch="xxx")]

    def facts(self) -> list[str]:
        """Its main settings, as up to three short lines to stand under the symbol."""
        return []


def with_unit(value: float, unit: str = "m") -> str:
    """A quantity as people write it, such as "532 nm".

    Args:
        value: In SI units.
    """
    rounded = float(f"{value:g}")
    thousands = math.floor(math.log10(abs(rounded)) / 3) if rounded else 0
    thousands = min(max(thousands, min(_PREFIXES)), max(_PREFIXES))
    return f"{rounded / 1000**thousands:g} {_PREFIXES[thousands]}{unit}"


def rounded(value: float, unit: str = "m") -> str:
    """As `with_unit`, to three digits."""
    return with_unit(float(f"{value:.3g}"), unit)
