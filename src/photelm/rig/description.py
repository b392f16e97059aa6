"""The rig: everything that is on the optical table, and nothing about the data."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator

from photelm.common.errors import PhotelmError, suggest
from photelm.common.files import write_text
from photelm.common.spec import FileName, Spec, as_typed, explained, map_leaves
from photelm.optics import SLM, Camera, Element, Embedding, FanOut, Laser
from photelm.rig import array_files, rig_file
from photelm.rig.kinds import check_element, make_element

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

    @field_validator(*_PARTS)
    @classmethod
    def _refuse_subclass(cls, part: Spec, info: ValidationInfo) -> Spec:
        if type(part) is not cls.model_fields[str(info.field_name)].annotation:
            raise ValueError(f"a rig cannot store your class {type(part).__name__}. Write it as an element")
        return part

    @field_validator("elements", mode="before")
    @classmethod
    def _name_elements(cls, given: Any) -> list[Element]:
        if not isinstance(given, list | tuple):
            raise ValueError("give a list; in TOML, start each element with [[elements]]")
        for item in given:
            if isinstance(item, Element):
                check_element(item)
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
    def load(cls, source: "str | Path | Rig", trusted: bool = False) -> "Rig":
        """The rig in a TOML file, or the preset of that name.

        Args:
            source: A file, a preset's name, or a rig, which is returned as it is.
            trusted: Whether the file may name arrays outside its own folder.
        """
        if isinstance(source, Rig):
            return source
        path = rig_file.locate(source)
        fields = {"name": path.stem} | rig_file.read(path)
        # Only a preset may build on another: a user's file must not change when a preset does.
        if source in rig_file.preset_names() and "base" in fields:
            return cls.load(fields.pop("base")).with_settings(fields)
        if trusted:
            return cls.from_dict(fields)._with_files(lambda _, file: (path.parent / file).resolve())
        return cls.from_dict(fields, folder=path.parent)

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """The rig that `to_toml` wrote. No file that it names is opened.

        Args:
            text: The TOML.
        """
        return cls.from_dict(rig_file.parse(text))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any], folder: Path | None = None) -> Self:
        """A rig from nested dictionaries.

        Args:
            fields: As `to_dict` gives them. Any that are left out take their defaults.
            folder: If given, file names start at this folder and may not lead out of it.
        """
        with explained():
            rig = cls.model_validate(dict(fields))
        if folder is None:
            return rig
        return rig._with_files(lambda _, file: array_files.confined(file, folder))

    def to_dict(self, folder: Path | None = None) -> dict[str, Any]:
        """Every field, in SI units and ready for JSON.

        A file goes by its bare name, so that nothing stored shows this machine's paths. `from_dict`
        still finds it, as long as the dictionary has not been through JSON.

        Args:
            folder: If given, the files inside this folder go by their paths from it.
        """
        for element in self.elements:
            check_element(element)
        names = {str(file): _stored_name(file, folder) for file in self.files()}
        fields = self.model_dump(mode="json")
        if names:
            fields["elements"] = map_leaves(fields["elements"], lambda value: names.get(value, value))
        return fields

    def to_toml(self, folder: Path | None = None) -> str:
        """Every field, with its explanation.

        Args:
            folder: As for `to_dict`.
        """
        return rig_file.write(self, self.to_dict(folder))

    def with_files_in(self, folder: Path) -> Self:
        """A rig that reads copies of its arrays, which are written now. Unused arrays are left out.

        Args:
            folder: Where the copies go. No file in it is replaced.
        """
        return self._with_files(lambda element, file: array_files.copy_used(element, file, folder))

    def save(self, path: str | Path) -> None:
        """Write the rig as TOML, with the arrays that it uses beside it, so that the folder can be moved.

        Args:
            path: The TOML file.
        """
        path = Path(path)
        write_text(path, self.with_files_in(path.parent).to_toml())

    def _with_files(self, change: Callable[[Element, Path], Path]) -> Self:
        def changed(element: Element) -> Any:
            return map_leaves(element, lambda value: change(element, value) if isinstance(value, Path) else value)

        return self.model_copy(update={"elements": tuple(map(changed, self.elements))})

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some fields changed.

        Args:
            settings: Values by names such as "camera.bit_depth" or, for an element, "fiber.length".
        """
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
            (tables[part] if part else fields)[field] = as_typed(value)
        return self.from_dict(fields)

    @property
    def copies(self) -> tuple[int, int]:
        """Of the pattern on the camera."""
        return next((element.copies for element in self.elements if isinstance(element, FanOut)), (1, 1))

    def files(self) -> list[Path]:
        """The files that the elements read."""
        return [file for element in self.elements for file in array_files.files_of(element)]

    def optics_key(self) -> str:
        """Equal for two rigs that put the same share of the light on each sensor pixel."""
        fields: dict[str, Any] = self.model_dump(mode="json") | {"name": "", "description": ""}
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


def _stored_name(file: Path, folder: Path | None) -> FileName:
    if folder is not None and file.resolve().is_relative_to(folder.resolve()):
        name = FileName(file.resolve().relative_to(folder.resolve()).as_posix())
    else:
        name = FileName(file.name)
    name.path = file
    return name
