"""The rig: everything that is on the optical table, and nothing about the data."""

import json
from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SerializeAsAny, field_validator

from photelm.common.errors import PhotelmError, suggest
from photelm.common.spec import Spec, explained
from photelm.optics import SLM, Camera, Element, Embedding, FanOut, Laser
from photelm.rig import rig_file
from photelm.rig.kinds import make_element

_PARTS = ("laser", "slm", "embedding", "camera")


class Rig(Spec):
    """An immutable, validated description of an optical bench."""

    name: str = "custom"
    """A label for reports."""
    description: str = ""
    """What the bench is, in a sentence."""
    sampling: float = Field(1.0, ge=1, le=8)
    """Samples the fields this many times more finely, to check that a result has converged."""
    laser: Laser = Field(default_factory=Laser)
    slm: SLM = Field(default_factory=SLM)
    embedding: Embedding = Field(default_factory=Embedding)
    elements: tuple[SerializeAsAny[Element], ...] = ()
    camera: Camera = Field(default_factory=Camera)

    @field_validator("elements", mode="before")
    @classmethod
    def _name_elements(cls, given: Any) -> list[Element]:
        if not isinstance(given, list | tuple):
            raise ValueError("give a list; in TOML, start each element with [[elements]]")
        elements = [item if isinstance(item, Element) else make_element(item) for item in given]
        taken = Counter([*cls.model_fields, *(element.name for element in elements if element.name)])
        for name, count in taken.items():
            if count > 1 or "." in name:
                raise ValueError(f"the name {name!r} is taken or holds a dot. Give each element its own")
        for position, element in enumerate(elements):
            if not element.name:
                numbered = (f"{element.kind}-{n}" for n in range(2, len(taken) + 2))
                name = next(name for name in (element.kind, *numbered) if name not in taken)
                taken[name] = 1
                elements[position] = element.model_copy(update={"name": name})
        return elements

    @classmethod
    def load(cls, source: "str | Path | Rig") -> "Rig":
        """The rig in a TOML file, or the preset of that name."""
        if isinstance(source, Rig):
            return source
        path = rig_file.locate(source)
        fields = {"name": path.stem} | rig_file.read(path)
        # Only a preset may build on another: a user's file must not change when a preset does.
        if source in rig_file.preset_names() and "base" in fields:
            return cls.load(fields.pop("base")).with_settings(fields)
        return cls.from_dict(fields, folder=path.parent)

    @classmethod
    def from_toml(cls, text: str) -> Self:
        return cls.from_dict(rig_file.parse(text))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any], folder: Path | None = None) -> Self:
        """A rig from nested dictionaries. Relative file names in it start at `folder`, if one is given."""
        with explained():
            rig = cls.model_validate(dict(fields))
        if folder is None:
            return rig
        files = {
            f"{element.name}.{key}": (folder / value).resolve()
            for element in rig.elements
            for key, value in element
            if isinstance(value, Path)
        }
        return rig.with_settings(files)

    def to_dict(self) -> dict[str, Any]:
        """Every field, in SI units and ready for JSON."""
        return self.model_dump(mode="json")

    def to_toml(self) -> str:
        """Every field, with its explanation."""
        return rig_file.write(self)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some fields changed, named like "camera.bit_depth" or, for an element, "fiber.length"."""
        fields = self.to_dict()
        tables = {part: fields[part] for part in _PARTS} | {table["name"]: table for table in fields["elements"]}
        for key, value in settings.items():
            part, _, field = key.rpartition(".")
            part = part.removeprefix("elements.")
            if part.isdecimal() and int(part) < len(self.elements):
                part = self.elements[int(part)].name
            if part and part not in tables:
                raise PhotelmError(f"{key}: the rig has no part {part!r}. {suggest(part, tables)}")
            owners = [name for name, table in tables.items() if field in table]
            if not part and field not in fields and owners:
                raise PhotelmError(f"{key}: name the part too, as in {owners[0]}.{field}.")
            (tables[part] if part else fields)[field] = value
        return self.from_dict(fields)

    @property
    def copies(self) -> tuple[int, int]:
        """Of the pattern on the camera."""
        return next((element.copies for element in self.elements if isinstance(element, FanOut)), (1, 1))

    def files(self) -> list[Path]:
        """The files that the elements read."""
        return [value for element in self.elements for _, value in element if isinstance(value, Path)]

    def optics_key(self) -> str:
        """Equal for two rigs that put the same share of the light on each sensor pixel."""
        fields: dict[str, Any] = self.to_dict() | {"name": "", "description": ""}
        fields["camera"] = [fields["camera"][key] for key in ("pixels", "pixel_pitch", "offset")]
        del fields["laser"]["power"]
        return json.dumps(fields)

    def with_features(self, n_features: int | None) -> Self:
        """A copy whose camera gives `n_features` features from the same region. The optics stays as it is."""
        if n_features is None:
            return self
        if not isinstance(n_features, Integral) or not 1 <= n_features <= 2**24:
            raise PhotelmError(
                f"the number of features must be a whole number from 1 to {2**24:,}, not {n_features!r}."
            )
        changes = self.camera.settings_for(int(n_features), self.copies)
        return self.with_settings({f"camera.{key}": value for key, value in changes.items()})
