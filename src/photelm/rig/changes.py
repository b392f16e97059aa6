"""What settings do to a rig's fields, and to the arrays that it carries."""

from collections.abc import Mapping
from typing import Any

from photelm.common.errors import PhotelmError, suggest
from photelm.common.spec import Spec, as_typed
from photelm.common.types import Arrays
from photelm.optics import Element
from photelm.optics.table import Table
from photelm.rig import rig_file
from photelm.rig.arrays import SEEN

PARTS = ("laser", "slm", "embedding", "camera", "drift", "tolerances")


def changed_fields(fields: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A rig's fields, as from `to_dict` and without arrays, with some of them changed.

    Args:
        settings: Values by names such as "camera.bit_depth" or, for an element, "fiber.length".
    """
    tables = {part: fields[part] for part in PARTS} | {table["name"]: table for table in fields["elements"]}
    for key, value in settings.items():
        part, _, field = key.rpartition(".")
        part = part.removeprefix("elements.")
        if part.isdecimal() and int(part) < len(fields["elements"]):
            part = fields["elements"][int(part)]["name"]
        if part and part not in tables:
            named = [table["name"] for table in fields["elements"] if table["kind"] == part]
            hint = f"An element goes by its name, which here is {named[0]!r}." if named else suggest(part, tables)
            raise PhotelmError(f"{key}: the rig has no part {part!r}. {hint}")
        owners = [name for name, table in tables.items() if field in table]
        if not part and field not in fields and owners:
            raise PhotelmError(f"{key}: name the part too, as in {owners[0]}.{field}.")
        (tables[part] if part else fields)[field] = as_typed(value)
    if "for_color" not in settings:  # what is set now holds for color images too
        fields["for_color"] = [own for own in fields["for_color"] if rig_file.parse_setting(own)[0] not in settings]
    return fields


def arrays_that_suit(rig: Table, changed: Table) -> Arrays:
    """The arrays that carry over. None is dropped or misused quietly, but the camera's patches, which cost nothing."""
    before, after = parts_with_arrays(rig), parts_with_arrays(changed)
    kept = {name: array for name, array in rig.arrays.items() if name.rpartition("/")[0] in after}
    for name in {name.rpartition("/")[0] for name in kept}:
        part, others = before[name], dict(after[name])
        keys = [f"{name}.{key}" for key, value in part if value != others.get(key) and key not in part.adjustable]
        if name == "embedding" and rig.embedding.kind != "none" and rig.slm.pixels != changed.slm.pixels:
            keys.append("slm.pixels")
        if name == "embedding" and rig.embedding.kind == "trained":
            keys += [f"slm.{key}" for key in ("active_area", "tiles") if dict(rig.slm)[key] != dict(changed.slm)[key]]
        if isinstance(part, Element) and rig.laser.wavelength != changed.laser.wavelength:
            keys.append("laser.wavelength")
        if keys and name != "camera":
            raise PhotelmError(
                f"{keys[0]}: this rig carries arrays that were made for its present {name}. "
                "Change that setting in the rig that it was made from, and build, train or calibrate that again."
            )
        if keys:
            del kept["camera/corners"]
    return kept | {f"{SEEN}/{name}": seen for name, seen in rig.arrays_of(SEEN).items()}


def parts_with_arrays(rig: Table) -> dict[str, Spec]:
    """The parts that can have arrays, by name."""
    return {"embedding": rig.embedding, "camera": rig.camera} | {own.name: own for own in rig.elements}
