"""The arrays that travel with a rig: a drawn mask, a fiber's modes, trained plates."""

import hashlib
import os
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from photelm.common.archive import load_archive, save_archive
from photelm.common.errors import PhotelmError
from photelm.common.types import Array

FORMAT = 2
SEEN = "trained.on"
"""In place of a part's name, for the arrays that say which samples the optics was trained on."""


class ArraysName(str):
    """The name of the arrays' file. JSON and TOML store only that, while in Python it still leads to them."""

    arrays: "RigArrays"


class RigArrays(Mapping[str, Array]):
    """Arrays that never change, by names of the form "PART/ARRAY".

    Args:
        arrays: The arrays. They are not copied, and cannot be written to through this mapping.
    """

    def __init__(self, arrays: Mapping[str, Array] | None = None) -> None:
        self._arrays = {name: np.asarray(array).view() for name, array in (arrays or {}).items()}
        for array in self._arrays.values():
            array.flags.writeable = False

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RigArrays) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"RigArrays({', '.join(self)})"

    @cached_property
    def digest(self) -> str:
        """A checksum of all names, shapes and values."""
        digest = hashlib.sha256()
        for name, array in sorted(self.items()):
            digest.update(f"{name} {array.dtype} {array.shape}".encode())
            digest.update(array.tobytes())
        return digest.hexdigest()

    @property
    def file_name(self) -> ArraysName:
        """It ends in the checksum, so the file never takes the place of another."""
        name = ArraysName(f"arrays-{self.digest[:12]}.npz")
        name.arrays = self
        return name

    def save(self, folder: Path) -> None:
        """Write the file, unless it is there already."""
        path = folder / self.file_name
        if not os.path.lexists(path):
            save_archive(path, {"format": FORMAT, "arrays": dict(self)})
        elif self.load(path) != self:
            raise PhotelmError(f"{path} is in the way of the rig's arrays. Move it, or choose another folder.")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        if not path.is_file():
            raise PhotelmError(f"the rig's arrays, {path}, are missing. Keep that file beside the rig file.")
        return cls(load_archive(path, FORMAT)["arrays"])


def random_stream(seed: int, part: str) -> np.random.Generator:
    """Each part has its own random numbers, so changing one part leaves the others as they were."""
    return np.random.default_rng([seed, zlib.crc32(part.encode())])
