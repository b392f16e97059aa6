"""Which fields of which rigs a design search varies, and how far."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.samples import Samples
from photelm.rig import Rig, preset_names
from photelm.rig.catalog import Product
from photelm.rig.rig_file import parse_setting
from photelm.studies.arguments import RigSource, grid_of, rig_of


@dataclass(frozen=True)
class Span:
    """Values from `low` to `high` in SI units; in even ratios where they differ by more than five times."""

    low: float
    high: float

    @property
    def is_log(self) -> bool:
        """Whether values are drawn in even ratios."""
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
_GLASS: Space = {"glass.distance": Span(0.015, 0.04), "iris.diameter": Span(0.4e-3, 1.5e-3)}
_SPACES |= {"ground-glass": _GLASS, "dmd": _GLASS | {"slm.code": ("auto", "threshold", "thermometer", "dither", "lee")}}


@dataclass(frozen=True, eq=False)
class Family:
    """A rig and its variants.

    Attributes:
        rig: With the fields that the user fixed.
        space: The range or the choices of each field that is searched.
        fixed: The names of the fields that the user fixed.
    """

    rig: Rig
    space: Space
    fixed: frozenset[str] = frozenset()


def showing_color_alike(found: dict[str, Family], samples: Samples) -> dict[str, Family]:
    """The families, set for the one encoding that a search has. A rig's settings for color hold if all then agree."""
    suited = {name: replace(own, rig=own.rig.suited_to(samples)) for name, own in found.items()}
    if len({own.rig.slm.color for own in suited.values()}) == 1:
        return suited
    if len({own.rig.slm.color for own in found.values()}) > 1:
        raise PhotelmError("the rigs show color in different ways. Choose one for all with --set slm.color=mosaic.")
    return {name: replace(own, rig=own.rig.with_settings({"for_color": []})) for name, own in found.items()}


def families(
    sources: Sequence[RigSource],
    vary: Any,
    fixed: Mapping[str, Any],
    features: int | None,
    products: Sequence[Product] = (),
) -> dict[str, Family]:
    """The families by name. Each takes those of the varied and fixed fields that it has.

    Args:
        sources: Presets' names, TOML files or `Rig`s.
        features: The number of camera features, if the user limits it.
        products: The SLM and the camera that every rig must be built with.
    """
    rigs: dict[str, Rig] = {}
    for source in sources:
        name, rig = source.name if isinstance(source, Rig) else str(source), rig_of(source)
        if rigs.setdefault(name, rig) != rig:
            raise PhotelmError(f"two rigs are named {name}. Rename one with with_settings({{'name': ...}}).")
    varied = _varied(vary, list(rigs.values()))
    held = {key for product in products for key in product.fixed}
    if clash := held & (fixed.keys() | varied.keys()):
        raise PhotelmError(f"--slm or --camera fixes {listed(sorted(clash))}. Leave that out of --set and --vary.")
    found, used = {}, set()
    for name, rig in rigs.items():
        for product in products:
            rig = product.put_into(rig)
        own = {key: value for key, value in fixed.items() if field_value(rig, key) is not ...}
        built_in = _SPACES.get(name, _FIBER if name.startswith("fiber") and name in preset_names() else {})
        space = {key: span for key, span in (_COMMON | built_in | varied).items() if field_value(rig, key) is not ...}
        if features is not None:  # the count is reached by binning
            space.pop("camera.binning", None)
        if rig.slm.has_mirrors and "slm.phase_depth" not in varied and own.get("slm.code", rig.slm.code) != "lee":
            del space["slm.phase_depth"]
        if "camera.pixel_pitch" in held and "camera.binning" not in varied and rig.camera.layout != "copies":
            space.pop("camera.binning", None)
        used |= own.keys() | space.keys()
        space = {key: span for key, span in space.items() if key not in fixed.keys() | held}
        for key, span in space.items():
            if key in varied:
                for value in (span.low, span.high) if isinstance(span, Span) else span:
                    rig.with_settings(own | {key: value})
        found[name] = Family(rig.with_settings(own), space, frozenset(own))
    if unknown := (fixed.keys() | varied.keys()) - used:
        raise PhotelmError(
            f"none of the rigs {listed(rigs)} has a field {listed(unknown)}. `photelm rig NAME` lists them."
        )
    return found


def field_value(rig: Rig, key: str) -> Any:
    """The value of a field such as "iris.diameter", or Ellipsis if the rig has none."""
    fields = rig.to_dict()
    part, _, field = key.rpartition(".")
    table = (fields | {element["name"]: element for element in fields["elements"]}).get(part) if part else fields
    return table.get(field, ...) if isinstance(table, dict) else ...


def _varied(vary: Any, rigs: Sequence[Rig]) -> Space:
    """A field's only value is a range if it reads LOW:HIGH."""
    if isinstance(vary, Mapping):
        vary = {key: [values] if isinstance(values, str | slice) else values for key, values in vary.items()}
    space: Space = {}
    for key, values in grid_of(vary).items():
        if not values:
            raise PhotelmError(f"{key} has no values to choose from.")
        owner = next((rig for rig in rigs if field_value(rig, key) is not ...), None)
        text = f"{values[0].start}:{values[0].stop}" if isinstance(values[0], slice) else str(values[0])
        if owner is None or len(values) > 1 or text.count(":") != 1:
            space[key] = [list(value) if isinstance(value, tuple) else value for value in values]  # as JSON keeps it
            continue
        settings = (parse_setting(f"{key}={end}") for end in text.split(":"))
        low, high = (field_value(owner.with_settings(dict([setting])), key) for setting in settings)
        if not (isinstance(low, float) and isinstance(high, float) and low < high):
            raise PhotelmError(f"{key}: a range runs from a low number to a high one. List whole numbers with commas.")
        space[key] = Span(low, high)
    return space
