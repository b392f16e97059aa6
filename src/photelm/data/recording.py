"""What a bench measured, in a Zarr folder that survives being killed while it is written."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import check_format, write_json
from photelm.common.types import Array, Arrays

FORMAT = 1
BLOCK = 64
"""Samples between two reference frames, and per chunk."""
_PROGRESS, _LOCK = "progress.json", "photelm.lock"


def is_recording(path: Path) -> bool:
    return (path / _PROGRESS).is_file() and (path / "zarr.json").is_file()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The right to write the recording at `path`. The system takes it back when the process dies."""
    from filelock import FileLock, Timeout

    if path.is_file() or (
        path.is_dir() and any(path.iterdir()) and not is_recording(path) and not (path / _LOCK).exists()
    ):
        raise PhotelmError(f"{path} exists and is no recording. Choose another --out.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / _LOCK).acquire(timeout=0)
    except Timeout:
        raise PhotelmError(f"another process is writing {path}. Wait for it, or choose another --out.") from None
    with held:
        yield


class Recording:
    """Arrays are in the order of acquisition, and only their first `done` rows count. docs/formats.md lists them."""

    def __init__(self, path: Path, mode: Any = "r") -> None:
        import zarr

        if not is_recording(path):
            raise PhotelmError(f"{path} is no recording, or was stopped before its first frame.")
        self.path = path
        self._arrays: dict[str, Any] = {}
        self.group: Any = zarr.open_group(path, mode=mode)
        self.facts: dict[str, Any] = dict(self.group.attrs)
        check_format(self.facts.get("format"), FORMAT, path)
        progress = json.loads((path / _PROGRESS).read_text(encoding="utf-8"))
        self.done: int = progress["done"]
        self.retries: dict[str, int] = progress["retries"]
        self.total: int = self["order"].shape[0]

    @classmethod
    def create(
        cls, path: Path, facts: dict[str, Any], fixed: Arrays, per_sample: Arrays, per_block: Arrays
    ) -> "Recording":
        """`per_sample` and `per_block` hold one row of each array that `append` will be given."""
        import zarr

        group, total = zarr.open_group(path, mode="a"), len(fixed["order"])
        group.attrs.put({"format": FORMAT} | facts)
        for name, array in fixed.items():
            group.create_array(name, data=array, overwrite=True)
        for rows, count, chunk in ((per_sample, total, BLOCK), (per_block, -(-total // BLOCK), 1)):
            for name, row in rows.items():
                group.create_array(
                    name, shape=(count, *row.shape), chunks=(chunk, *row.shape), dtype=row.dtype, overwrite=True
                )
        _sync(file for file in path.rglob("*") if file.name != _LOCK)
        write_json(path / _PROGRESS, {"done": 0, "retries": {}})
        return cls(path, "r+")

    def append(self, per_sample: Arrays, per_block: Arrays, retries: dict[str, int]) -> None:
        """Store one block. It counts as done only once its data is on the disk."""
        block, count = self.done // BLOCK, len(per_sample["features"])
        for name, array in (per_sample | per_block).items():
            self[name][slice(self.done, self.done + count) if name in per_sample else block] = array
            chunk = self.path / name / "c" / str(block)
            _sync([chunk, *(chunk.rglob("*") if chunk.is_dir() else ())])
        self.retries = {fault: self.retries.get(fault, 0) + retries.get(fault, 0) for fault in self.retries | retries}
        write_json(self.path / _PROGRESS, {"done": self.done + count, "retries": self.retries})
        self.done += count

    def __getitem__(self, name: str) -> Any:
        if name not in self._arrays:
            self._arrays[name] = self.group[name]
        return self._arrays[name]

    @property
    def rows(self) -> Array:
        """Where each recorded sample is stored, in the order of the data."""
        return np.argsort(self["order"][: self.done])

    def column(self, name: str) -> Array | None:
        """`targets`, `is_test` or `groups` of the recorded samples, in the order of the data."""
        if name not in self.group:
            return None
        values = self[name][: self.done][self.rows]
        return np.asarray(
            np.array(self.facts["labels"])[values] if name == "targets" and self.facts["labels"] else values
        )

    def corrected(self) -> Iterator[tuple[Array, Array]]:
        """Places in the data's order, with blocks of features less the dark frame and over the laser's power."""
        places = np.argsort(self.rows)
        for block, start in enumerate(range(0, self.done, BLOCK)):
            rows = slice(start, min(start + BLOCK, self.done))
            times, powers, _ = self["references"][block].T
            power = np.interp(self["times"][rows], times, powers).astype(np.float32)
            yield places[rows], (self["features"][rows] - self["darks"][block]) / power[:, None]

    def notes(self) -> list[str]:
        if not self.done:
            raise PhotelmError(f"{self.path} holds no samples yet. Run the same `record` command again.")
        _, powers, likeness = self["references"][: -(-self.done // BLOCK)].reshape(-1, 3).T
        found = {
            f"Only {self.done:,} of {self.total:,} samples are recorded so far.": self.done < self.total,
            f"The laser's power moved between {powers.min():.0%} and {powers.max():.0%}, which is corrected.": np.ptp(
                powers
            )
            > 0.02,
            f"The speckle drifted to a correlation of {likeness.min():.3f} with the start. "
            "That costs accuracy, and the "
            "readout will age.": likeness.min() < 0.99,
            f"Taken again: {', '.join(f'{count:,} {fault}' for fault, count in self.retries.items())}.": self.retries,
        }
        return [*self.facts["notes"], *(note for note, applies in found.items() if applies)]


def _sync(paths: Any) -> None:
    for path in paths:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
