"""How a bench was set up. A readout holds only for recordings that were made in the same way."""

import json
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from photelm.common import migrations
from photelm.common.types import Array
from photelm.encoding import ENCODINGS, Encoding
from photelm.model.feature_map import FeatureMap
from photelm.optics.parts.placement import Placement
from photelm.rig import Rig
from photelm.rig.arrays import random_stream

# These change the brightness, the noise or only the simulation, but not what a feature means.
_HARMLESS = (
    *("slm.device", "slm.frame_rate", "slm.power_draw", "slm.cover_glass"),
    *("slm.flicker", "laser.intensity_noise"),
    *("name", "description", "sampling", "for_color"),
)
_OF_THE_CAMERA = (
    *("defocus", "regions", "region_step", "pixels", "pixel_pitch", "offset", "binning"),
    *("rotation", "mirrored", "magnification", "gamma"),
)


@dataclass(frozen=True, eq=False)
class Setup:
    """What was shown and read. A field is None where a simulation, or a file of format 1, cannot tell.

    Attributes:
        rig: What stood on the table. It carries the mask, the camera's patches, the arrays of the parts that
            were made to order, and any others that are known.
        seed: From which its arrays were drawn, unless it came with them.
        exposure: In s.
        corner: [row, column] of the region's first pixel on the sensor.
        tables: A checksum over the look-up table, the flatness map and the mask as sent.
        reference: (pixels,) counts above the dark frame for one fixed pattern.
        placement: How the image lay askew on the sensor, if that was undone in every frame.
    """

    rig: Rig
    seed: int
    exposure: float
    bit_depth: int
    encoding: Encoding | None = None
    corner: list[int] | None = None
    tables: str | None = None
    reference: Array | None = None
    placement: Placement | None = None

    @classmethod
    def simulated(cls, optics: FeatureMap) -> Self:
        """The setup that a simulation stands for."""
        assert optics.exposure is not None
        return cls(optics.rig, optics.seed, optics.exposure, optics.rig.camera.bit_depth, optics.encoding)

    @property
    def is_twin(self) -> bool:
        """Whether this is a simulation of only a measured matrix, which has the bench's mask and optics in it."""
        is_simulated = self.tables is None
        return is_simulated and len(self.rig.elements) == 1 and self.rig.elements[0].is_measured

    @property
    def described_rig(self) -> Rig:
        """The rig without the mask and the camera's patches, as far as the seed gives those again."""
        rig = self.rig
        mask = rig.embedding.realize(rig.slm.pixels, random_stream(self.seed, "embedding"))
        corners = rig.camera.realize(random_stream(self.seed, "camera"), rig.copies)
        for part, name, drawn in (("embedding", "mask", mask), ("camera", "corners", corners)):
            if _equal(rig.arrays_of(part)[name], drawn):
                rig = rig.without_arrays(part)
        return rig

    def to_tree(self) -> dict[str, Any]:
        """Every field, for `save_archive`."""
        encoding = None if self.encoding is None else encoding_to_tree(self.encoding)
        return fields_of(self) | {
            "rig": self.rig.without_arrays().to_dict(),
            "arrays": dict(self.rig.arrays),
            "encoding": encoding,
            "placement": self.placement and self.placement.model_dump(mode="json"),
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        """A stored setup. No file that its rig names is opened.

        Args:
            tree: What `to_tree` gave.
        """
        stored = migrations.setup(tree)
        stored["rig"] = Rig.from_stored(tree["rig"]).with_arrays(stored.pop("arrays"))
        stored["encoding"] = tree["encoding"] and encoding_from_tree(tree["encoding"])
        stored["placement"] = stored["placement"] and Placement(**stored["placement"])
        return cls(**stored)

    def difference(self, other: "Setup") -> str | None:
        """In words, the first way in which another setup departs from this one of a model."""
        if self.bit_depth != other.bit_depth:
            return f"a bit depth of {other.bit_depth}, where the model has {self.bit_depth}"
        mine, theirs = _settings(self.rig), _settings(other.rig)
        compared = ["camera.pixels", "camera.binning", "camera.gamma"] if self.is_twin else list(mine | theirs)
        for key in compared:
            if mine.get(key) != theirs.get(key):
                return f"another rig: {key} is {theirs.get(key)}, where the model has {mine.get(key)}"
        seeds = "" if self.seed == other.seed else f", from seed {other.seed} where the model has seed {self.seed}"
        names = {"embedding/mask": "another mask", "camera/corners": "other camera features"}
        for key in ["camera/corners"] if self.is_twin else other.rig.arrays:
            if key in self.rig.arrays and not _equal(self.rig.arrays[key], other.rig.arrays[key]):
                part, _, array = key.rpartition("/")
                return names.get(key, f"other {array} in its {part}") + seeds
        if self.encoding and other.encoding and not _same_encoding(self.encoding, other.encoding):
            return "another encoding, fitted to its own samples" + seeds
        if self.corner and other.corner and self.corner != other.corner:
            return f"a camera region at {other.corner}, where the model has {self.corner}"
        if self.tables and other.tables and self.placement != other.placement:
            return f"a camera that is {other.placement or 'not registered'}, unlike the model's"
        if self.tables and other.tables and self.tables != other.tables:
            return "another look-up table, sign or flatness map"
        return None


def fields_of(instance: Any) -> dict[str, Any]:
    """The fields of a dataclass by name, without copies."""
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def encoding_to_tree(encoding: Encoding) -> dict[str, Any]:
    """The kind and the fields of an encoding, for `save_archive`."""
    return {"kind": encoding.kind, **fields_of(encoding)}


def encoding_from_tree(tree: dict[str, Any]) -> Encoding:
    """A stored encoding.

    Args:
        tree: What `encoding_to_tree` gave.
    """
    return ENCODINGS[tree["kind"]](**{name: value for name, value in tree.items() if name != "kind"})


def _settings(rig: Rig) -> dict[str, Any]:
    """The rig's fields that decide what a feature means, named as `--set` names them."""
    parts = rig.without_arrays().to_dict()
    parts["camera"] = {key: parts["camera"][key] for key in _OF_THE_CAMERA}
    del parts["tolerances"], parts["drift"]
    if rig.is_linear_in_power:
        del parts["laser"]["power"]
    elements = parts.pop("elements")
    parts["the list of elements"] = [element["name"] for element in elements]
    parts |= {element["name"]: element for element in elements}
    settings: dict[str, Any] = {}
    for part, value in parts.items():
        if isinstance(value, dict):
            # A file's path differs from one computer to the next.
            settings |= {f"{part}.{key}": field for key, field in value.items() if key != "file"}
        else:
            settings[part] = value
    return {key: value for key, value in settings.items() if key not in _HARMLESS}


def _equal(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, atol=1e-5)


def _same_encoding(first: Encoding, second: Encoding) -> bool:
    def text(encoding: Encoding) -> str:
        return json.dumps(encoding_to_tree(encoding), sort_keys=True, default=lambda array: array.tolist())

    return text(first) == text(second)
