"""One physical specimen of a rig: its mask, its fiber's modes and mixing, its camera patches."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import like
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays
from photelm.rig.description import Rig


@dataclass(frozen=True, eq=False)
class Realization:
    """A rig with everything drawn that its description leaves to chance."""

    rig: Rig
    arrays: Arrays
    """Keyed "PART/ARRAY"."""

    @classmethod
    def draw(cls, rig: Rig, seed: int, patterns: Array | None = None) -> Self:
        """Each part has its own random stream, so changing one part leaves the others as they were.

        Parts that are made to suit the data take their cue from the training `patterns`.
        """
        stream = partial(_stream, seed)
        arrays = {
            "embedding/mask": rig.embedding.realize(rig.slm.pixels, stream("embedding")),
            "camera/corners": rig.camera.realize(stream("camera"), rig.copies),
        }
        for element in rig.elements:
            with blamed_on(element.name):
                specimen = element.realize(rig.laser.wavelength, stream(element.name))
                if patterns is not None:
                    specimen = element.adapted(specimen, _on_macropixels(patterns, rig), stream(element.name))
            arrays |= {f"{element.name}/{key}": array for key, array in specimen.items()}
        return cls(rig, arrays)

    def with_camera_of(self, rig: Rig, seed: int) -> Self:
        """What `draw` gives for a `rig` that has the same optics as this one."""
        return type(self)(
            rig, self.arrays | {"camera/corners": rig.camera.realize(_stream(seed, "camera"), rig.copies)}
        )

    def specimen(self, part: str) -> Arrays:
        return {key.rpartition("/")[2]: array for key, array in self.arrays.items() if key.rpartition("/")[0] == part}

    def features(self, frames: Array) -> Array:
        """(frames, features): the counts in `frames` (frames, rows, columns), summed over each feature's square."""
        flat = frames.reshape(len(frames), -1)
        if self.rig.camera.binning == 1 and np.array_equal(self.feature_pixels.ravel(), np.arange(flat.shape[1])):
            return flat
        xp = array_namespace(flat)
        squares = xp.take(flat, like(flat, self.feature_pixels.T.ravel()), axis=1).reshape(
            len(flat), -1, len(self.feature_pixels)
        )
        sums: Array = xp.sum(squares, axis=1, dtype=xp.float32)
        return sums

    @cached_property
    def feature_pixels(self) -> Array:
        """(features, binning^2) indices into a flattened frame."""
        camera = self.rig.camera
        square = np.arange(camera.binning)[:, None] * camera.pixels[1] + np.arange(camera.binning)
        return np.asarray((self.arrays["camera/corners"] @ [camera.pixels[1], 1])[:, None] + square.ravel())


def _on_macropixels(patterns: Array, rig: Rig) -> Array:
    for axis, active in enumerate(rig.slm.active_area, start=1):
        count = active // rig.slm.macropixel if rig.slm.macropixel else patterns.shape[axis]
        patterns = patterns.take((2 * np.arange(count) + 1) * patterns.shape[axis] // (2 * count), axis)
    return patterns


def _stream(seed: int, part: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(part.encode())])


@contextmanager
def blamed_on(part: str) -> Iterator[None]:
    """Start any message with the name of the part at fault."""
    try:
        yield
    except PhotelmError as error:
        raise PhotelmError(f"{part}: {error}") from None
