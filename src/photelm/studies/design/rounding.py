"""Round a trial's lenses and fibers to parts that can be bought."""

import math
from collections.abc import Mapping
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.rig import catalog
from photelm.studies.design.spaces import Family, Span, field_value

_FIBER_FIELDS = ("core_diameter", "na")


def to_catalog(family: Family, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with the nearest catalog part within each range. What is fixed or listed stays as it is.

    Args:
        settings: A value for each of those fields, in SI units.
    """
    rounded = dict(settings)
    spans = {key: span for key, span in family.space.items() if isinstance(span, Span)}
    for key in spans:
        if key.endswith("focal_length"):
            lenses = [(sign * length,) for length in catalog.focal_lengths() for sign in (1, -1)]
            rounded |= _nearest({key: settings[key]}, spans, lenses, "lens")
    for fiber in family.rig.elements:
        keys = [f"{fiber.name}.{field}" for field in _FIBER_FIELDS]
        if {*_FIBER_FIELDS, "profile"} <= dict(fiber).keys() and spans.keys() & keys:
            wanted = {key: settings.get(key, field_value(family.rig, key)) for key in keys}
            # A core comes with its own aperture, so the other field follows unless the user has set it.
            held = {key: Span(wanted[key], wanted[key]) for key in keys if key in family.fixed or key in settings}
            profile = settings.get(f"{fiber.name}.profile", dict(fiber)["profile"])
            rounded |= _nearest(wanted, held | spans, catalog.fibers(profile), f"{profile}-index fiber")
    return rounded


def _nearest(wanted: dict[str, Any], spans: dict[str, Span], parts: list[Any], what: str) -> dict[str, float]:
    """Of the parts within the spans, the one whose values are nearest in ratio to those wanted."""

    def is_within(key: str, value: float) -> bool:
        return key not in spans or spans[key].low - 1e-12 <= value <= spans[key].high + 1e-12

    def distance(part: dict[str, float]) -> float:
        ratios = [value / (wanted[key] or 1e-12) for key, value in part.items()]
        return sum(abs(math.log(ratio)) if ratio > 0 else math.inf for ratio in ratios)

    named = [dict(zip(wanted, part, strict=True)) for part in parts]
    allowed = [part for part in named if all(is_within(key, value) for key, value in part.items())]
    if not allowed:
        raise PhotelmError(
            f"the catalog has no {what} within the limits on {' and '.join(wanted)}. "
            "Widen the range, or list the parts that you have, as in --vary KEY=A,B."
        )
    return min(allowed, key=distance)
