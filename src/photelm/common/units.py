"""Physical quantities: SI floats in Python, and strings such as "532 nm" in rig files."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

_NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)?\s*([^\W\d]+|°)?\s*")
_LARGE = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3}
_ANGLES = {"pi": math.pi, "deg": math.pi / 180, "rad": 1.0}
_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def in_one_unit(values: Sequence[Any]) -> tuple[list[float], str] | None:
    """Values such as 0, "500 um" and "2 mm" in the last unit among them, and that unit; None if one is no quantity."""
    matches = [match for value in values if (match := _NUMBER_AND_UNIT.fullmatch(str(value)))]
    if len(matches) < len(values) or not all(match[1] or match[2] == "pi" for match in matches):
        return None
    units = [match[2] for match in matches if match[2]]
    try:
        sizes = {unit: _registry().Quantity(1, unit).to_base_units().magnitude for unit in units}
    except (AttributeError, TypeError, ValueError):  # the bases of pint's errors
        return None
    unit = units[-1] if units else ""
    return [float(match[1] or 1) * sizes.get(match[2], 1) / sizes.get(unit, 1) for match in matches], unit


@dataclass(frozen=True)
class Quantity:
    """Marks a float field as a physical quantity, which may be written with a unit.

    Attributes:
        unit: Its SI unit, such as "m".
        low: The least plausible value, in that unit.
        example: A value as a user would write it, for messages.
    """

    unit: str
    low: float
    high: float
    example: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self.parse, handler(source))

    def parse(self, given: Any) -> float | None:
        """The value in SI units. One that is implausible is refused.

        Args:
            given: A number in SI units, text such as "532 nm", or None, which stays None.
        """
        if given is None:
            return None
        value = self._convert(given)
        if not self.low <= value <= self.high:
            message = f"{value:g} {self.unit} is not between {self.low:g} and {self.high:g} {self.unit}"
            if not str(given).rstrip()[-1].isalpha():
                message += (
                    f'. A bare number is read in {self.unit}; to use another unit, write it like "{self.example}"'
                )
            raise ValueError(message)
        return value

    def format(self, value: float) -> str | float:
        """The value with a convenient unit, where that reads back as exactly the same number.

        Args:
            value: In SI units.
        """
        if self.unit == "rad":
            scales = {unit: scale for unit, scale in _ANGLES.items() if unit != "pi" or abs(value) >= math.pi / 2}
        else:
            scales = {p + self.unit: scale for p, scale in _LARGE.items() if self.unit == "Hz" and value >= scale}
            scales |= {p + self.unit: scale for p, scale in _PREFIXES.items() if abs(value) >= scale}
        for unit, scale in scales.items():
            text = f"{value / scale:.9g} {unit}"
            if self._convert(text) == value:
                return text
        return value

    def _convert(self, given: Any) -> float:
        unreadable = ValueError(f'{given!r} is not a quantity in {self.unit}. Write it like "{self.example}"')
        match = _NUMBER_AND_UNIT.fullmatch(str(given))
        if match is None or not any(match.groups()):
            raise unreadable
        number, unit = match.groups()
        if unit is None:
            return float(number)
        # Pint takes half a second to start, so the units that `format` writes do without it.
        scales = _ANGLES if self.unit == "rad" else {p + self.unit: scale for p, scale in (_LARGE | _PREFIXES).items()}
        try:
            size = float(number or 1)
            value = size * scales[unit] if unit in scales else float(_registry().Quantity(size, unit).m_as(self.unit))
        except (AttributeError, TypeError, ValueError):  # the bases of pint's errors
            raise unreadable from None
        # "532 nm" must equal 532e-9, and the product 532 * 1e-9 is one bit away from it.
        return value if self.unit == "rad" else float(f"{value:.15g}")
