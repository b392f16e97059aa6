"""The arrays in NumPy, MATLAB and HDF5 files, read only as far as they are used."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")


class StoredArray:
    """An array on disk, with the axes that the program which saved it shows."""

    def __init__(self, source: Any, reversed_axes: bool = False) -> None:
        self._source, self._reversed = source, reversed_axes
        self.shape: tuple[int, ...] = tuple(source.shape)[:: -1 if reversed_axes else 1]
        self.dtype = source.dtype

    def read(self, rows: slice = slice(None), axis: int = 0) -> Array:
        """Some `rows` along `axis`, which comes first in the result."""
        if not self.shape:
            return np.asarray(self._source[()])
        index = [rows if n == axis % len(self.shape) else slice(None) for n in range(len(self.shape))]
        piece = self._source[tuple(index[::-1])].T if self._reversed else self._source[tuple(index)]
        return np.moveaxis(np.asarray(piece), axis, 0)


def open_arrays(path: Path) -> dict[str, StoredArray]:
    """Every array of numbers or text in the file, by name. That of a .npy file is named X."""
    import h5py

    with readable(path):
        if path.suffix.lower() == ".npy":
            return {"X": StoredArray(np.load(path, mmap_mode="r"))}
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                return {name[:-4]: StoredArray(_ZippedArray(archive, name, path)) for name in names}
        if h5py.is_hdf5(path) or path.suffix.lower() != ".mat":
            return _hdf5_arrays(h5py.File(path, "r"), from_matlab=path.suffix.lower() == ".mat")
        from scipy.io import loadmat

        stored = {name: value for name, value in loadmat(str(path)).items() if not name.startswith("__")}
        return dict(_matlab_arrays(stored))


@contextmanager
def readable(path: Path) -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    try:
        yield
    except PhotelmError:
        raise
    except (ValueError, EOFError, OSError, IndexError, MatReadError, zipfile.BadZipFile, zlib.error) as cause:
        raise PhotelmError(f"cannot read {path} ({cause}). It is damaged, or not what its name says.") from None


class _ZippedArray:
    """A member of a .npz file. Slices along its slowest axis are read without unpacking the rest."""

    def __init__(self, archive: zipfile.ZipFile, name: str, path: Path) -> None:
        self._name, self._path = name, path
        self._file: Any = None
        with archive.open(name) as file:
            old = np.lib.format.read_magic(file) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            self.shape, self._fortran, self.dtype = read_header(file)
            self._start = file.tell()

    def __getitem__(self, index: tuple[slice, ...]) -> Array:
        if self.dtype.hasobject:
            raise PhotelmError(
                f"{self._name[:-4]} in {self._path} holds Python objects, which are unsafe to load. "
                "Save it again with numpy.savez, with text as array.astype(str)."
            )
        shape, index = (self.shape[::-1], index[::-1]) if self._fortran else (self.shape, index)
        first, last, _ = index[0].indices(shape[0]) if shape else (0, 1, 1)
        size = int(np.prod(shape[1:])) * self.dtype.itemsize
        with readable(self._path):
            if self._file is None:
                with zipfile.ZipFile(self._path) as archive:
                    self._file = archive.open(self._name)
            self._file.seek(self._start + first * size)
            rows = np.frombuffer(self._file.read((last - first) * size), self.dtype)
            if last == (shape or (1,))[0]:
                self._file = self._file.close()
            piece = rows.reshape(last - first, *shape[1:])[(slice(None), *index[1:])] if shape else rows.reshape(())
        return piece.T if self._fortran else piece


def _matlab_arrays(stored: dict[str, Any]) -> Iterator[tuple[str, StoredArray]]:
    for name, value in stored.items():
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.names and array.size == 1:
            yield from _matlab_arrays({f"{name}/{field}": array[field].item() for field in array.dtype.names})
        elif array.dtype == object and all(np.asarray(cell).dtype.kind == "U" for cell in array.flat):
            yield name, StoredArray(np.array(["".join(cell.flat) for cell in array.flat]))
        elif array.dtype.kind in "biufcU":
            yield name, StoredArray(np.char.strip(array) if array.dtype.kind == "U" else array)


def _hdf5_arrays(file: Any, from_matlab: bool) -> dict[str, StoredArray]:
    arrays = {}

    def letters(codes: Array) -> str:
        return codes.astype("<u2").tobytes().decode("utf-16-le").strip()

    def collect(name: str, node: Any) -> None:
        if not hasattr(node, "dtype") or name.startswith("#"):
            return
        kind = node.attrs.get("MATLAB_class", b"")
        if kind == b"cell":
            cells = [file[reference] for reference in node[()].flat]
            if all(cell.attrs.get("MATLAB_class") == b"char" for cell in cells):
                arrays[name] = StoredArray(np.array([letters(cell[()]) for cell in cells]))
        elif kind == b"char":
            arrays[name] = StoredArray(np.array([letters(row) for row in node[()].T]))
        elif node.dtype.kind in "OS":
            arrays[name] = StoredArray(np.array(node.asstr()[()], str))
        elif node.dtype.names == ("real", "imag"):
            arrays[name] = StoredArray(node["real"] + 1j * node["imag"], from_matlab)
        elif "MATLAB_object_decode" not in node.attrs:
            arrays[name] = StoredArray(node, from_matlab)

    file.visititems(collect)
    return arrays
