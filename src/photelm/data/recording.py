"""What a bench measured, in a Zarr folder that survives being killed while it is written."""

import itertools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common import migrations
from photelm.common.archive import load_archive, save_archive
from photelm.common.errors import PhotelmError
from photelm.common.files import atomically, check_format, write_json
from photelm.common.own_files import check_outside_recordings, is_recording
from photelm.common.types import Array, Arrays

FORMAT = 3
BLOCK = 64
"""Samples that share a dark frame and two reference frames. A chunk holds a whole number of blocks."""
_PROGRESS, _LOCK, _SETUP = "progress.json", "photelm.lock", "setup.npz"
_FACTS = ("name", "split", "credit", "notes", "task", "labels", "simulated", "rig", "bench", "exposure", "identity")
_PER_SAMPLE, _PER_BLOCK = ("features", "times", "saturated", "inputs", "frames"), ("darks", "references")
_EVERY_CHUNK = {"array.write_empty_chunks": True}  # or a lost chunk would read as zeros


def _open_group(path: Path, mode: Any) -> Any:
    """The Zarr group in a folder, whose files are written as all others are: whole, on the disk, and patiently."""
    import zarr

    class Store(zarr.storage.LocalStore):
        async def set(self, key: str, value: Any) -> None:
            self._check_writable()
            with atomically(self.root / key) as scratch:
                scratch.write_bytes(value.to_bytes())

        async def set_if_not_exists(self, key: str, value: Any) -> None:
            if not (self.root / key).exists():
                await self.set(key, value)

    return zarr.open_group(path if mode == "r" else Store(path), mode=mode)


@contextmanager
def _reading(path: Path, part: str) -> Iterator[None]:
    """Turn any failure to read a `part` of the recording at `path` into one message."""
    try:
        yield
    except (MemoryError, PermissionError):  # neither is a sign of damage
        raise
    except Exception as cause:  # each codec, and each way to be cut short, raises its own
        raise PhotelmError(
            f"the recording {path} is damaged: {part} is missing, cut short or changed. "
            "Copy it again from where it came, or record anew with another --out."
        ) from cause


class _StoredArray:
    """A Zarr array that tells of damage in plain words."""

    def __init__(self, recording: Path, name: str, array: Any) -> None:
        self._recording, self._name, self.array = recording, name, array
        self.shape: tuple[int, ...] = array.shape

    def __getitem__(self, rows: int | slice) -> Array:
        with _reading(self._recording, f"a chunk of {self._name}"):
            return np.asarray(self.array[rows])


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The right to write a recording. The system takes it back when the process dies.

    If nothing gets written, nothing is left behind.

    Args:
        path: The recording's folder. It need not exist.
    """
    from filelock import FileLock, Timeout

    if not is_recording(path):
        check_outside_recordings(path)
    holds_files = path.is_dir() and any(path.iterdir())
    if path.is_file() or (holds_files and not is_recording(path) and not (path / _LOCK).exists()):
        raise PhotelmError(f"{path} exists and is no recording. Choose another --out.")
    new_folders = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / _LOCK).acquire(timeout=0)
    except Timeout:
        raise PhotelmError(f"another process is writing {path}. Wait for it, or choose another --out.") from None
    try:
        with held:
            try:
                yield
            finally:
                with suppress(OSError):  # Windows deletes the file itself, and only once it is released
                    if list(path.iterdir()) == [path / _LOCK]:
                        (path / _LOCK).unlink()
    finally:
        with suppress(OSError):  # a folder that holds anything stays
            for folder in new_folders:
                folder.rmdir()


class Recording:
    """What a bench measured. It serves wherever the path of its folder does.

    `recording["features"][:]` reads an array. The arrays are in the order of acquisition, and only their
    first `done` rows count. docs/recordings.md lists them.

    Args:
        path: The folder that `record` wrote.
        mode: "r" to read, or "r+" to go on writing.
        model_name: What the summary calls the model that it was recorded for.
    """

    def __init__(self, path: "str | os.PathLike[str]", mode: Any = "r", model_name: str = "MODEL") -> None:
        import zarr

        path, self._model_name = Path(path).expanduser(), model_name
        if not is_recording(path):
            raise PhotelmError(f"{path} is no recording, or was stopped before its first frame.")
        self.path = path
        with _reading(path, "zarr.json"):
            self.group: Any = _open_group(path, mode)
            self.facts: dict[str, Any] = dict(self.group.attrs)
            version = self.facts["format"]
        check_format(version, FORMAT, path)
        with _reading(path, "zarr.json"):
            if missing := set(_FACTS) - set(self.facts):
                raise KeyError(missing)
            self.facts = migrations.recording(self.facts, path)
            names = list(self.facts["arrays"])
        self._arrays: dict[str, _StoredArray] = {}
        for name in names:
            with _reading(path, f"{name}/zarr.json"), zarr.config.set(_EVERY_CHUNK):
                self._arrays[name] = _StoredArray(path, name, self.group[name])
        self.total: int = self["order"].shape[0]
        self._chunk: int = self["features"].array.chunks[0]
        with _reading(path, _PROGRESS):
            progress = json.loads((path / _PROGRESS).read_text(encoding="utf-8"))
            self.done: int = progress["done"]
            self.retries: dict[str, int] = dict(progress["retries"])
            if not isinstance(self.done, int) or self.done not in (*range(0, self.total, BLOCK), self.total):
                raise ValueError(self.done)
        for name in names:
            if name not in self.facts["sparse"]:
                self._require_chunks(name)

    def _require_chunks(self, name: str) -> None:
        counts = list(self[name].array.cdata_shape)
        if name in _PER_SAMPLE or name in _PER_BLOCK:
            counts[0] = -(-self.done // self._chunk)
        for index in itertools.product(*map(range, counts)):
            chunk = "/".join([name, "c", *map(str, index)])
            with _reading(self.path, chunk):
                (self.path / chunk).stat()

    @classmethod
    def create(
        cls,
        path: Path,
        facts: dict[str, Any],
        setup: dict[str, Any],
        fixed: Arrays,
        per_sample: Arrays,
        per_block: Arrays,
        chunk: int = BLOCK,
    ) -> "Recording":
        """An empty recording, open for writing.

        Args:
            path: Its folder.
            facts: Whatever JSON can hold.
            setup: Settings and arrays that a model must share with it.
            fixed: Arrays that are known beforehand. `order` (samples,) is one of them.
            per_sample: One row of each array that gets a row for each sample.
            per_block: One row of each array that gets a row for each block.
            chunk: The samples in one file, which should be as many as are appended at once.
        """
        import zarr
        from zarr.codecs import ZstdCodec

        group, total = _open_group(path, "a"), len(fixed["order"])
        group.attrs.put(facts | {"format": FORMAT, "arrays": [*fixed, *per_sample, *per_block]})
        save_archive(path / _SETUP, {"format": FORMAT, "setup": setup})
        options: dict[str, Any] = {"overwrite": True, "compressors": ZstdCodec(level=1, checksum=True)}
        with zarr.config.set(_EVERY_CHUNK):
            for name, array in fixed.items():
                group.create_array(name, data=array, **options)
        for rows, count, size in ((per_sample, total, chunk), (per_block, -(-total // BLOCK), chunk // BLOCK)):
            for name, row in rows.items():
                shape, chunks = (count, *row.shape), (size, *row.shape)
                group.create_array(name, shape=shape, chunks=chunks, dtype=row.dtype, **options)
        write_json(path / _PROGRESS, {"done": 0, "retries": {}})
        return cls(path, "r+")

    def setup_tree(self) -> dict[str, Any] | None:
        """The `setup` that it was created with. Format 1 has none."""
        if self.facts["format"] == 1:
            return None
        with _reading(self.path, _SETUP):
            return dict(load_archive(self.path / _SETUP, FORMAT)["setup"])

    def append(self, per_sample: Arrays, per_block: Arrays, retries: dict[str, int]) -> None:
        """Store one or more blocks. They count as done only once their data is on the disk.

        Args:
            per_sample: Arrays (samples, ...).
            per_block: One row of each array, which holds for all these blocks.
            retries: How often each fault made a frame be taken again meanwhile.
        """
        count = len(per_sample["features"])
        blocks = slice(self.done // BLOCK, -(-(self.done + count) // BLOCK))
        for name, array in per_sample.items():
            self[name].array[self.done : self.done + count] = array
        for name, row in per_block.items():
            self[name].array[blocks] = np.repeat(row[None], blocks.stop - blocks.start, axis=0)
        self.retries = {fault: self.retries.get(fault, 0) + retries.get(fault, 0) for fault in self.retries | retries}
        write_json(self.path / _PROGRESS, {"done": self.done + count, "retries": self.retries})
        self.done += count

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return (
            f"<Recording {self.path}: {self.done:,} of {self.total:,} samples, {self['features'].shape[1]:,} features>"
        )

    def __str__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes()] if self.done else []
        advice = f"Train on them with: photelm fit {self.path}"
        if "targets" not in self:
            advice = f"Next: photelm predict {self._model_name} {self.path} --out predictions.csv"
        return "\n".join([*self.facts["understood"], *notes, f"Recorded {self.done:,} samples. {advice}"])

    def __getitem__(self, name: str) -> _StoredArray:
        return self._arrays[name]

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    @property
    def rows(self) -> Array:
        """Where each recorded sample is stored, in the order of the data."""
        return np.argsort(self["order"][: self.done])

    def column(self, name: str) -> Array | None:
        """(samples,) one fact of each recorded sample, in the order of the data; None if it is not stored.

        Args:
            name: "targets", "is_test" or "groups".
        """
        if name not in self:
            return None
        values = self[name][: self.done][self.rows]
        if name == "targets" and self.facts["labels"]:
            values = np.array(self.facts["labels"])[values]
        return np.asarray(values)

    def corrected(self) -> Iterator[tuple[Array, Array]]:
        """Places in the data's order, with blocks of features less the dark frame and over the laser's power."""
        places = np.argsort(self.rows)
        for first in range(0, self.done, self._chunk):
            rows = slice(first, min(first + self._chunk, self.done))
            blocks = slice(first // BLOCK, -(-rows.stop // BLOCK))
            features, times = self["features"][rows], self["times"][rows]
            for block, (dark, references) in enumerate(
                zip(self["darks"][blocks], self["references"][blocks], strict=True)
            ):
                own = slice(block * BLOCK, (block + 1) * BLOCK)
                power = np.interp(times[own], references[:, 0], references[:, 1]).astype(np.float32)
                yield places[rows][own], (features[own] - dark) / power[:, None]

    def notes(self) -> list[str]:
        """What the user should know about the data, and about how the bench behaved."""
        if not self.done:
            raise PhotelmError(f"{self.path} holds no samples yet. Run the same `record` command again.")
        _, powers, likeness = self["references"][: -(-self.done // BLOCK)].reshape(-1, 3).T
        notes = list(self.facts["notes"])
        if self.done < self.total:
            notes.append(f"Only {self.done:,} of {self.total:,} samples are recorded so far.")
        if np.ptp(powers) > 0.02:
            notes.append(
                f"The laser's power moved between {powers.min():.0%} and {powers.max():.0%}, which is corrected."
            )
        if likeness.min() < 0.99:
            notes.append(
                f"The speckle drifted to a correlation of {likeness.min():.3f} with the start. "
                "That costs accuracy, and the readout will age."
            )
        if self.retries:
            notes.append(f"Taken again: {', '.join(f'{count:,} {fault}' for fault, count in self.retries.items())}.")
        return notes
