"""How a bench was set up. A readout holds only for recordings that were made in the same way."""

import json
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from photelm.common.types import Array, Arrays
from photelm.encoding import ENCODINGS, Encoding
from photelm.model.feature_map import FeatureMap
from photelm.rig import Rig

# These change the brightness, the noise or only the simulation, but not what a feature means.
_HARMLESS = ("name", "description", "sampling", "laser.power")
_CAMERA_GEOMETRY = ("pixels", "pixel_pitch", "offset", "binning")


@dataclass(frozen=True, eq=False)
class Setup:
    """What was shown and read. A field is None where a simulation, or a file of format 1, cannot tell.

    Attributes:
        rig: What stood on the table.
        arrays: Of its realization: the mask, the camera's patches and a fan-out's kernels.
        seed: From which those were drawn.
        exposure: In s.
        bit_depth: The camera's.
        encoding: From samples to patterns.
        corner: [row, column] of the region's first pixel on the sensor.
        tables: A checksum over the look-up table, the flatness map and the mask as sent.
        reference: (pixels,) counts above the dark frame for one fixed pattern.
    """

    rig: Rig
    arrays: Arrays
    seed: int
    exposure: float
    bit_depth: int
    encoding: Encoding | None = None
    corner: list[int] | None = None
    tables: str | None = None
    reference: Array | None = None

    @classmethod
    def simulated(cls, optics: FeatureMap) -> Self:
        """The setup that the simulation `optics` stands for."""
        assert optics.exposure is not None
        rig = optics.rig
        return cls(
            rig.without_arrays(), dict(rig.arrays), optics.seed, optics.exposure, rig.camera.bit_depth, optics.encoding
        )

    @property
    def is_twin(self) -> bool:
        """Whether the rig is only a measured matrix, which has the bench's mask and optics in it."""
        return [element.kind for element in self.rig.elements] == ["transmission-matrix"]

    def to_tree(self) -> dict[str, Any]:
        """Every field, for `save_archive`."""
        encoding = None if self.encoding is None else encoding_to_tree(self.encoding)
        return fields_of(self) | {"rig": self.rig.to_dict(), "encoding": encoding}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """The setup whose `to_tree` gave `tree`."""
        encoding = None if tree["encoding"] is None else encoding_from_tree(tree["encoding"])
        built: dict[str, Any] = {"rig": Rig.from_dict(tree["rig"]), "encoding": encoding}
        return cls(**(tree | built))

    def difference(self, other: "Setup") -> str | None:
        """In words, the first way in which the setup `other` of a recording departs from this one of a model."""
        if self.bit_depth != other.bit_depth:
            return f"a bit depth of {other.bit_depth}, where the model has {self.bit_depth}"
        mine, theirs = _settings(self.rig), _settings(other.rig)
        compared = ["camera.pixels", "camera.binning"] if self.is_twin else list(mine | theirs)
        for key in compared:
            if mine.get(key) != theirs.get(key):
                return f"another rig: {key} is {theirs.get(key)}, where the model has {mine.get(key)}"
        seeds = "" if self.seed == other.seed else f", from seed {other.seed} where the model has seed {self.seed}"
        names = {"embedding/mask": "another mask", "camera/corners": "other camera features"}
        for key in ["camera/corners"] if self.is_twin else other.arrays:
            if key in self.arrays and not _equal(self.arrays[key], other.arrays[key]):
                return names.get(key, "other kernels") + seeds
        if self.encoding and other.encoding and not _same_encoding(self.encoding, other.encoding):
            return "another encoding, fitted to its own samples" + seeds
        if self.corner and other.corner and self.corner != other.corner:
            return f"a camera region at {other.corner}, where the model has {self.corner}"
        if self.tables and other.tables and self.tables != other.tables:
            return "another look-up table, sign or flatness map"
        return None


def fields_of(instance: Any) -> dict[str, Any]:
    """The fields of the dataclass `instance` by name, without copies."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def encoding_to_tree(encoding: Encoding) -> dict[str, Any]:
    """The kind and the fields of `encoding`, for `save_archive`."""
    return {"kind": encoding.kind, **fields_of(encoding)}


def encoding_from_tree(tree: dict[str, Any]) -> Encoding:
    """The encoding for which `encoding_to_tree` gave `tree`."""
    return ENCODINGS[tree["kind"]](**{name: value for name, value in tree.items() if name != "kind"})


def _settings(rig: Rig) -> dict[str, Any]:
    """The rig's fields that decide what a feature means, named as `--set` names them."""
    parts = rig.to_dict()
    parts["camera"] = {key: parts["camera"][key] for key in _CAMERA_GEOMETRY}
    elements = parts.pop("elements")
    parts["the list of elements"] = [element["name"] for element in elements]
    parts |= {element["name"]: element for element in elements}
    settings: dict[str, Any] = {}
    for part, value in parts.items():
        if isinstance(value, dict):
            # A file's path differs from one computer to the next.
            settings |= {f"{part}.{key}": own for key, own in value.items() if key != "file"}
        else:
            settings[part] = value
    return {key: value for key, value in settings.items() if key not in _HARMLESS}


def _equal(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, atol=1e-5)


def _same_encoding(first: Encoding, second: Encoding) -> bool:
    def text(encoding: Encoding) -> str:
        return json.dumps(encoding_to_tree(encoding), sort_keys=True, default=lambda array: array.tolist())

    return text(first) == text(second)
