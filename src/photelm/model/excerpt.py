"""The few thousand samples that a result keeps, for its pictures and for `diagnose`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from photelm.common.archive import load_archive, save_archive
from photelm.common.samples import spread_rows
from photelm.common.types import Array

FORMAT = 1
FILE_NAME = "excerpt.npz"
_TRAIN_ROWS, _TEST_ROWS = 3000, 1000


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some samples, with their inputs, their features or both.

    Attributes:
        targets: (samples,) or (samples, targets).
        is_test: (samples,) which of them were tested.
        inputs: (samples, values) as they were encoded.
        features: (samples, features) as they were measured.
    """

    FILE_NAME: ClassVar[str] = FILE_NAME
    targets: Array
    is_test: Array
    inputs: Array | None = None
    features: Array | None = None

    def examples(self, count: int = 4) -> Array:
        """A few test rows whose targets differ as much as they can."""
        tested = np.flatnonzero(self.is_test)
        distinct = tested[np.unique(self.targets[tested], axis=0, return_index=True)[1]]
        return np.asarray(distinct[np.unique(np.linspace(0, len(distinct) - 1, count).astype(int))])

    def save(self, path: Path) -> None:
        """Write the samples, with real inputs in half precision."""
        inputs = self.inputs if self.inputs is None or np.iscomplexobj(self.inputs) else self.inputs.astype(np.float16)
        save_archive(path, {"format": FORMAT, **vars(self), "inputs": inputs})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        tree = load_archive(path, FORMAT)
        inputs = None if tree["inputs"] is None else tree["inputs"].astype(np.result_type(tree["inputs"], np.float32))
        return cls(tree["targets"], tree["is_test"], inputs, tree["features"])


def excerpt_rows(train: Array, test: Array) -> tuple[Array, Array]:
    """The rows to keep, and which of them are test rows.

    Args:
        train: (training samples,) row numbers.
        test: (test samples,) row numbers.
    """
    parts = train[spread_rows(len(train), _TRAIN_ROWS)], test[spread_rows(len(test), _TEST_ROWS)]
    return np.concatenate(parts), np.repeat([False, True], [len(part) for part in parts])
