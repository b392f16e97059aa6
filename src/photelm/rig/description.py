"""The rig: everything that is on the optical table, and nothing about the data."""

import json
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, InstanceOf, SerializeAsAny, ValidationInfo, field_validator, model_validator

from photelm.common import migrations
from photelm.common.errors import PhotelmError, blamed_on
from photelm.common.files import write_text
from photelm.common.own_files import check_outside_recordings, check_savable
from photelm.common.samples import Samples
from photelm.common.spec import FileName, Spec, explained, map_leaves
from photelm.common.types import Array, Arrays
from photelm.optics import SLM, Camera, Drift, Element, Embedding, Laser, Tolerances
from photelm.optics.parts.pooling import Pooling
from photelm.optics.parts.slm import exposures
from photelm.rig import array_files, exports, rig_file
from photelm.rig.arrays import ArraysName, RigArrays, random_stream
from photelm.rig.changes import PARTS, arrays_that_suit, changed_fields, parts_with_arrays
from photelm.rig.kinds import check_element, is_built_in, make_element

if TYPE_CHECKING:
    from photelm.simulation.planes import Planes

_LONGEST_REPR = 1400
_CAMERA_PLACE = (
    *("pixels", "pixel_pitch", "regions", "region_step"),
    *("offset", "defocus", "rotation", "mirrored", "magnification"),
)


class Rig(Spec):
    """An immutable, validated description of an optical bench, with any arrays that belong to it."""

    name: str = "custom"
    """A label for reports."""
    description: str = ""
    """What the bench is, in a sentence."""
    sampling: float = Field(1.0, ge=1, le=8)
    """Samples the fields this many times more finely, to check that a result has converged."""
    for_color: tuple[str, ...] = ()
    """Settings, as for --set, that a study applies if its samples are color images."""
    laser: Laser = Field(default_factory=Laser)
    """The light source."""
    slm: SLM = Field(default_factory=SLM)
    """The modulator that shows the data."""
    embedding: Embedding = Field(default_factory=Embedding)
    """The fixed phase mask that the SLM adds to the data."""
    elements: tuple[SerializeAsAny[Element], ...] = ()
    """What stands between the SLM and the camera, in the order of the beam."""
    camera: Camera = Field(default_factory=Camera)
    """The sensor, and how its pixels become features."""
    drift: Drift = Field(default_factory=Drift)
    """How the speckle changes during a recording."""
    tolerances: Tolerances = Field(default_factory=Tolerances)
    """The errors that trained optics must survive."""
    arrays: InstanceOf[RigArrays] = Field(default_factory=RigArrays, exclude=True)
    """What has been drawn, trained or fitted for this very rig. A part that has arrays is not drawn again."""

    @field_validator("arrays", mode="before")
    @classmethod
    def _find_arrays(cls, given: Any) -> RigArrays:
        if isinstance(given, ArraysName):
            return given.arrays
        if isinstance(given, str):
            raise ValueError(f"they are in the file {given}. Open the rig's own file with Rig.load")
        return given if isinstance(given, RigArrays) else RigArrays(given)

    @field_validator(*PARTS)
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

    @model_validator(mode="after")
    def _refuse_mask_on_mirrors(self) -> Self:
        if not self.slm.shows_phase and self.embedding.kind != "none":
            what = "a scene" if self.slm.is_scene else "a mirror array"
            raise ValueError(f"{what} adds no phase mask. Set embedding.kind to 'none', or use a phase-plate")
        if self.laser.incoherent and (self.slm.shows_phase or self.slm.code == "lee"):
            raise ValueError("incoherent light shows no phase. Start from the preset led, or for mirrors from dmd")
        if self.laser.incoherent and self.drift.time:
            raise ValueError("incoherent light makes no speckle that could drift. Set drift.time to none")
        return self

    @model_validator(mode="after")
    def _refuse_faults_of_a_receiver(self) -> Self:
        faults = self.drift.time, self.slm.flicker, self.laser.intensity_noise, self.camera.gamma != 1
        if self.slm.encoding == "field" and any(faults):
            raise ValueError(
                "a rig that takes fields has no drift.time, slm.flicker, laser.intensity_noise or camera.gamma, "
                "since a link's rivals would lack them"
            )
        return self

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
            if isinstance(fields.get("arrays"), str):
                fields["arrays"] = RigArrays.load(path.parent / fields["arrays"])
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
        if folder is not None and type(fields.get("arrays")) is str:
            fields = {**fields, "arrays": RigArrays.load(array_files.confined(Path(fields["arrays"]), folder))}
        with explained():
            rig = cls.model_validate(dict(fields))
        if folder is None:
            return rig
        return rig._with_files(lambda _, file: array_files.confined(file, folder))

    @classmethod
    def from_stored(cls, fields: Mapping[str, Any], folder: Path | None = None) -> Self:
        """The rig that `to_dict` described in this or an earlier release, which simulates as it did then.

        Args:
            fields: All of them, as in a result.json.
            folder: As for `from_dict`.
        """
        return cls.from_dict(migrations.rig(fields), folder)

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
        if self.arrays:
            fields["arrays"] = self.arrays.file_name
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
        check_outside_recordings(folder)
        if self.arrays:
            self.arrays.save(folder)

        def copied(element: Element, file: Path) -> Path:
            is_read_already = bool(self.arrays_of(element.name))
            return file if is_read_already else array_files.copy_used(element, file, folder)

        return self._with_files(copied)

    def save(self, path: str | Path) -> None:
        """Write the rig as TOML, with the arrays that it uses beside it, so that the folder can be moved.

        Args:
            path: The TOML file. It replaces an earlier rig file, and no other file.
        """
        path = Path(path)
        check_savable(path, "rig", _is_rig_file)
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
        changed = self.from_dict(changed_fields(self.without_arrays().to_dict(), settings))
        return changed.with_arrays(arrays_that_suit(self, changed)) if self.arrays else changed

    def suited_to(self, samples: Samples) -> Self:
        """The rig with its settings `for_color`, if the samples are color images and it carries no arrays.

        Args:
            samples: Of any kind.
        """
        if not self.for_color or self.arrays:
            return self
        from photelm.encoding.images import are_color_images

        if not are_color_images(samples):
            return self
        colored = self.with_settings(dict(map(rig_file.parse_setting, self.for_color)))
        if others := set(colored.files()) - set(self.files()):  # nobody has checked where those lie
            raise PhotelmError(f"`for_color` may not name a file, such as {min(others)}. Name it in its element.")
        return colored

    def built(self, seed: int = 0, patterns: Array | None = None) -> Self:
        """The same rig, with arrays for everything that it leaves to chance. Those that it has are kept.

        Args:
            seed: One rig and one seed always give the same arrays.
            patterns: (samples, rows, columns) training patterns, for elements that are made to suit the data.
        """
        arrays = dict(self.arrays)
        if "embedding/mask" not in arrays:
            arrays["embedding/mask"] = self.embedding.realize(self.slm.pixels, random_stream(seed, "embedding"))
        if "camera/corners" not in arrays:
            arrays["camera/corners"] = self.camera.realize(random_stream(seed, "camera"), self.copies)
        for element in self.elements:
            if self.arrays_of(element.name):
                continue
            with blamed_on(element.name):
                own = element.realize(self.laser.wavelength, random_stream(seed, element.name))
                if patterns is not None:
                    own = element.adapted(own, self._on_macropixels(patterns), random_stream(seed, element.name))
            arrays |= {f"{element.name}/{key}": array for key, array in own.items()}
        return self.with_arrays(arrays)

    def coded_for(self, patterns: Array) -> Self:
        """The rig with its mirrors' code and thresholds chosen, as far as it leaves them open.

        Args:
            patterns: (samples, rows, columns) training patterns.
        """
        return self.model_copy(update={"slm": self.slm.coded_for(patterns)})

    def _on_macropixels(self, patterns: Array) -> Array:
        patterns = np.concatenate(exposures(patterns))
        for axis, active in enumerate(self.slm.tile_size, start=1):
            count = active // self.slm.macropixel if self.slm.macropixel else patterns.shape[axis]
            patterns = patterns.take((2 * np.arange(count) + 1) * patterns.shape[axis] // (2 * count), axis)
        return patterns

    def arrays_of(self, part: str) -> Arrays:
        """One part's arrays, by their own names.

        Args:
            part: "embedding", "camera" or an element's name.
        """
        names = [name for name in self.arrays if name.rpartition("/")[0] == part]
        return {name.rpartition("/")[2]: self.arrays[name] for name in names}

    def with_arrays(self, arrays: Mapping[str, Array]) -> Self:
        """A copy that carries these arrays too, in place of any of the same names.

        Args:
            arrays: By names of the form "PART/ARRAY", such as "embedding/mask".
        """
        return self.model_copy(update={"arrays": RigArrays({**self.arrays, **arrays})})

    def without_arrays(self, *parts: str) -> Self:
        """A copy in which some parts, or all, are left to chance again.

        Args:
            *parts: Their names; by default all.
        """
        kept = {name: array for name, array in self.arrays.items() if parts and name.rpartition("/")[0] not in parts}
        return self.model_copy(update={"arrays": RigArrays(kept)})

    @property
    def pooling(self) -> Pooling:
        """Which sensor pixels each feature sums, once the rig is built."""
        return Pooling(self.camera.pixels, self.arrays["camera/corners"], self.camera.binning)

    @property
    def copies(self) -> tuple[int, int]:
        """(rows, columns) of the copies of the pattern on the camera."""
        return max((element.copies_made for element in self.elements), default=(1, 1))

    def files(self) -> list[Path]:
        """The files that the elements read."""
        return [file for element in self.elements for file in array_files.files_of(element)]

    @property
    def is_linear_in_power(self) -> bool:
        """Whether the laser's power is known to change only the brightness. An element of your own may do more."""
        return all(is_built_in(element) and element.is_linear for element in self.elements) or bool(
            self.laser.peak_power
        )

    def optics_key(self) -> str:
        """Equal for two rigs that put the same share of the light on each sensor pixel."""
        fields: dict[str, Any] = self.model_dump(mode="json") | {"name": "", "description": "", "tolerances": ""}
        fields["camera"] = [fields["camera"][key] for key in _CAMERA_PLACE]
        if self.slm.flicker:  # it evens out over the frames of a sample
            fields["camera"].append(self.camera.frames)
        del fields["laser"]["intensity_noise"]
        if self.is_linear_in_power:
            del fields["laser"]["power"]
        return json.dumps([fields, self.without_arrays("camera").arrays.digest])

    def with_features(self, n_features: int | None) -> Self:
        """A copy whose camera gives `n_features` features from the same region. The optics stays as it is.

        Args:
            n_features: The number that is wanted; None keeps the rig's own.
        """
        if n_features is None:
            return self
        if not isinstance(n_features, Integral) or not 1 <= n_features <= 2**24:
            raise PhotelmError(
                f"the number of features must be a whole number from 1 to {2**24:,}, not {n_features!r}."
            )
        changes = self.camera.settings_for(int(n_features), self.copies)
        return self.with_settings({f"camera.{key}": value for key, value in changes.items()})

    def blank_hologram(self) -> Array:
        """(rows, columns) the gray levels of the whole SLM without any data, once the rig is built."""
        return exports.blank_hologram(self)

    def exports(self) -> dict[str, Any]:
        """What a lab needs to make a built rig, by file name: arrays by name for .npz, gray levels for images."""
        return exports.exports(self)

    def trace(self, image: ArrayLike, seed: int = 0) -> "Planes":
        """The light on the SLM, behind each element and on the camera, without any noise.

        Args:
            image: (rows, columns), or (rows, columns, colors), which is made gray. It fills the SLM's active area,
                and is averaged down if it has more pixels. Values from 0 to 1 are shown as they are, and 255 is
                full scale in uint8. Any other range is scaled to fit. Complex values give amplitude and phase.
            seed: Draws what the rig leaves to chance, as in a study with that seed.

        Returns:
            The planes, by number or by name. In a notebook they show themselves as one figure.
        """
        from photelm.simulation.planes import trace

        whole = self.built(seed).model_copy(update={"camera": self.camera.unbroken().upright()})
        return trace(whole, image)

    def __repr__(self) -> str:
        parts = {"laser": self.laser, "slm": self.slm} | {element.name: element for element in self.elements}
        lines = [f"Rig {self.name!r} with {self.camera.n_features:,} features. {self.description}".rstrip()]
        for name, part in (parts | {"camera": self.camera}).items():
            lines.append(f"  {name}: {', '.join(part.facts())}".rstrip(": "))
        if self.arrays:
            lines.append(f"It carries arrays for: {', '.join(filter(self.arrays_of, parts_with_arrays(self)))}.")
        text = "\n".join(lines)
        return text if len(text) <= _LONGEST_REPR else text[:_LONGEST_REPR] + "..."

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from photelm.report.notebook import rig_html

        return rig_html(self)


Realization = Rig
"""In an annotation: a rig that `Rig.built` has returned, so that nothing is left to chance."""


def _stored_name(file: Path, folder: Path | None) -> FileName:
    if folder is not None and file.resolve().is_relative_to(folder.resolve()):
        name = FileName(file.resolve().relative_to(folder.resolve()).as_posix())
    else:
        name = FileName(file.name)
    name.path = file
    return name


def _is_rig_file(path: Path) -> bool:
    """Whether a file has only a rig's keys. Loading it would not tell, since that fails if its arrays have moved."""
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError:
        return False
    fields.pop("format", None)
    # A bench file has the tables [slm] and [camera] too, with other keys.
    known = {part: type(getattr(Rig(), part)).model_fields for part in PARTS}
    tables = (key in known[part] for part in PARTS if isinstance(fields.get(part), dict) for key in fields[part])
    return bool(fields) and fields.keys() <= Rig.model_fields.keys() and all(tables)
