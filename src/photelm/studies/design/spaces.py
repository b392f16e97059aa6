"""Which fields of which rigs a design search varies, and how far."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.rig import Rig, preset_names


@dataclass(frozen=True)
class Span:
    """Values from `low` to `high` in SI units; in even ratios where they differ by more than five times."""

    low: float
    high: float

    @property
    def is_log(self) -> bool:
        return 0 < 5 * self.low < self.high


Space = dict[str, Span | Sequence[Any]]
_COMMON: Space = {"slm.phase_depth": Span(0.3 * math.pi, 1.6 * math.pi), "camera.saturation": Span(0.002, 0.3)}
_FIBER: Space = {"fiber.launch_focal_length": Span(3e-3, 12e-3), "camera.pixel_pitch": Span(3.45e-6, 9e-6)}
_SPACES: dict[str, Space] = {
    "free-space": {
        "to-camera.distance": Span(0.0505, 0.065),
        "iris.diameter": Span(1.2e-3, 4.5e-3),
        "embedding.block": (4, 8, 16),
        "camera.pixel_pitch": Span(4.5e-6, 9e-6),
    },
    "convolution": {"fan-out.bias": Span(0, 3), "fan-out.whitening": Span(0.01, 3), "camera.binning": (4, 6, 8)},
    "scattering": {"diffuser.angle": Span(0.005, 0.025), "camera.pixel_pitch": Span(3.45e-6, 12e-6)},
    "multi-pass": {"back-to-slm.distance": Span(5e-3, 0.06), "to-camera.distance": Span(5e-3, 0.06)},
    "fiber": _FIBER,
}
DEFAULT_FAMILIES = tuple(_SPACES)


def families(
    names: Sequence[str], varied: Mapping[str, Span | Sequence[Any]], fixed: Mapping[str, Any], features: int | None
) -> dict[str, tuple[Rig, Space]]:
    """Each rig with the `fixed` fields that it has, and the space of its other fields, `varied` ones included."""
    found, used = {}, set()
    for name in names:
        rig = Rig.load(name)
        own = {key: value for key, value in fixed.items() if field_value(rig, key) is not ...}
        built_in = _SPACES.get(name, _FIBER if name.startswith("fiber") and name in preset_names() else {})
        space = {
            key: span for key, span in (_COMMON | built_in | dict(varied)).items() if field_value(rig, key) is not ...
        }
        if features is not None:  # the count is reached by binning
            space.pop("camera.binning", None)
        used |= own.keys() | space.keys()
        space = {key: span for key, span in space.items() if key not in fixed}
        for key, span in space.items():
            if key in varied:
                for value in (span.low, span.high) if isinstance(span, Span) else span:
                    rig.with_settings(own | {key: value})
        found[name] = rig.with_settings(own), space
    if unknown := (fixed.keys() | varied.keys()) - used:
        raise PhotelmError(
            f"none of the rigs {listed(names)} has a field {listed(unknown)}. `photelm rig NAME` lists them."
        )
    return found


def field_value(rig: Rig, key: str) -> Any:
    """The value of a field such as "iris.diameter", or Ellipsis if the rig has none."""
    fields = rig.to_dict()
    part, _, field = key.rpartition(".")
    table = (fields | {element["name"]: element for element in fields["elements"]}).get(part) if part else fields
    return table.get(field, ...) if isinstance(table, dict) else ...
