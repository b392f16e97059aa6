"""Features that were measured, whether they come from frames or from a recording."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples
from photelm.common.types import Array, Progress
from photelm.data import Dataset
from photelm.model.frame_map import FrameMap
from photelm.model.setup import Setup


@dataclass(frozen=True, eq=False)
class Measured:
    """Targets, and features that have not been read yet.

    Attributes:
        dataset: The targets, with the frames or, for a recording, row numbers as samples.
        blocks: Yields row numbers (rows,) with their features (rows, features), in the order of acquisition.
        inputs: (samples, values) what the SLM showed, from 0 to 1, if that was recorded.
        split: How a recording's test samples were chosen.
        saturated: The share of a recording's pixels that are saturated.
        samples: What the SLM showed, as the user stored it, if no recording says.
    """

    dataset: Dataset
    front: FrameMap
    blocks: Callable[[], Iterator[tuple[Array, Array]]]
    setup: Setup | None = None
    inputs: Array | None = None
    split: str = ""
    saturated: float | None = None
    samples: Samples | None = None

    @contextmanager
    def stored(self, progress: Progress) -> Iterator[Callable[[Array], Array]]:
        """Read all features once, into a scratch file from which training can take them in any order.

        Yields:
            A function from row numbers to (rows, features).
        """
        count, width = len(self.dataset.targets), len(self.front.positions)
        first, varies, done = None, False, 0
        with tempfile.TemporaryFile() as scratch:
            for rows, block in self.blocks():
                first = block[0] if first is None else first
                varies = varies or bool((block != first).any())
                for row, features in zip(rows.tolist(), block.astype(np.float32, copy=False), strict=True):
                    scratch.seek(4 * width * row)
                    scratch.write(features.tobytes())
                done += len(block)
                progress("Reading", done, count)
            if not varies:
                raise PhotelmError(
                    "all frames are the same: dark, saturated or frozen. Check the region and the recording."
                )

            def read(rows: Array) -> Array:
                block = np.empty((len(rows), width), np.float32)
                for row, features in zip(rows.tolist(), block, strict=True):
                    scratch.seek(4 * width * row)
                    scratch.readinto(features.data)
                return block

            yield read
