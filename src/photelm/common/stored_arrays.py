"""The arrays in NumPy, MATLAB and HDF5 files, read only as far as they are used."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")


class StoredArray:
    """An array on disk, with the axes that the program which saved it shows.

    Args:
        source: Anything with a shape and a dtype that can be sliced.
        reversed_axes: Whether the file holds the axes in reverse, as MATLAB's HDF5 files do.
        samples_first: Whether the first axis is known to count the samples.
    """

    def __init__(self, source: Any, reversed_axes: bool = False, samples_first: bool = False) -> None:
        self._source, self._reversed = source, reversed_axes
        self.shape: tuple[int, ...] = tuple(source.shape)[:: -1 if reversed_axes else 1]
        self.size = math.prod(self.shape)
        self.dtype = source.dtype
        self.samples_first = samples_first

    def read(self, rows: slice = slice(None), axis: int = 0) -> Array:
        """Read a part of the array.

        Args:
            rows: Which positions along `axis` to read.
            axis: The axis to slice, which comes first in the result.
        """
        if not self.shape:
            return np.asarray(self._source[()])
        index = [rows if n == axis % len(self.shape) else slice(None) for n in range(len(self.shape))]
        piece = self._source[tuple(index[::-1])].T if self._reversed else self._source[tuple(index)]
        return np.moveaxis(np.asarray(piece), axis, 0)


UNREAD_TIMES = StoredArray(np.array("NaT", "M8[s]"))
"""It stands for MATLAB's datetime and duration objects, whose format is not published."""


def open_arrays(path: Path) -> dict[str, StoredArray]:
    """Every array of numbers or text in a file, by name.

    The array of a .npy file is named X, and a field of a struct is named STRUCT/FIELD. The cells of a cell array, or
    one field of a struct array, make one array with the cells along its first axis.

    Args:
        path: A .npy, .npz, .mat or HDF5 file.
    """
    suffix = path.suffix.lower()
    if not path.is_file():
        raise PhotelmError(f"there is no file {path}.")
    with readable(path):
        if suffix == ".npy":
            return {"X": StoredArray(np.lib.format.open_memmap(path, mode="r"))}
        if suffix == ".npz":
            return _zipped_arrays(path)
        import h5py
        from scipy.io import loadmat

        if h5py.is_hdf5(path) or suffix != ".mat":
            return dict(_named("", _from_hdf5(h5py.File(path, "r"), from_matlab=suffix == ".mat")))
        variables = {name: value for name, value in loadmat(str(path)).items() if not name.startswith("__")}
        return dict(_named("", {name: _from_matlab(value) for name, value in variables.items()}))


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into one message. Decoders share no class of error."""
    try:
        yield
    except (PhotelmError, MemoryError):
        raise
    except Exception as cause:
        raise PhotelmError(f"cannot read {path} ({cause}). It is damaged, or not what its name says.") from None


def _zipped_arrays(path: Path) -> dict[str, StoredArray]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        if "header.json.npy" in names:
            raise PhotelmError(f"{path} is a model that photelm saved, not data. Give a file of samples.")
        return {name[:-4]: StoredArray(_ZippedArray(archive, name, path)) for name in names}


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


class _Cells:
    """The cells of a MATLAB cell or struct array, as one array with the cells along its first axis."""

    def __init__(self, cells: list[StoredArray]) -> None:
        self._cells = cells
        shapes = {_without_ones(cell.shape) for cell in cells}
        self._is_even = len(shapes) == 1
        self.shape = (len(cells), *shapes.pop()) if self._is_even else (len(cells),)
        self.dtype = np.result_type(*{cell.dtype for cell in cells}) if self._is_even else np.dtype(object)

    def __getitem__(self, index: tuple[slice, ...]) -> Array:
        cells = [cell.read() for cell in self._cells[index[0]]]
        if not self._is_even:
            return np.fromiter(cells, object, len(cells))
        stack = np.array([cell.reshape(self.shape[1:]) for cell in cells], self.dtype)
        return stack[(slice(None), *index[1:])]


def _without_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _named(name: str, value: Any) -> Iterator[tuple[str, StoredArray]]:
    """The arrays in a variable: an array, a struct (a dict), cells (an array of objects) or None for the rest."""
    if isinstance(value, StoredArray):
        yield name, value
    elif isinstance(value, dict):
        for field, content in value.items():
            yield from _named(f"{name}/{field}" if name else field, content)
    elif value is not None and value.size:
        yield from _joined_cells(name, value)


def _joined_cells(name: str, grid: Array) -> Iterator[tuple[str, StoredArray]]:
    cells = list(grid.ravel(order="F"))  # as MATLAB counts them
    if all(isinstance(cell, dict) and cell.keys() == cells[0].keys() for cell in cells):
        yield from _named(name, {field: _objects([cell[field] for cell in cells]) for field in cells[0]})
        return
    kinds = {(cell.dtype.kind == "U", cell.size > 1) if isinstance(cell, StoredArray) else None for cell in cells}
    if len(kinds) == 1 and None not in kinds:
        yield name, StoredArray(_Cells(cells), samples_first=True)
    elif grid.ndim == 2 and min(grid.shape) > 1:  # such as a column of frames beside a column of labels
        columns = grid.T if len(grid) >= grid.shape[1] else grid
        yield from _named(name, {str(number): column for number, column in enumerate(columns, 1)})


def _objects(items: list[Any], shape: tuple[int, ...] = (-1,)) -> Any:
    """Cells as an array of objects, or the content of a single cell."""
    return items[0] if len(items) == 1 else np.fromiter(items, object, len(items)).reshape(shape)


def _from_matlab(value: Any) -> Any:
    """A variable that SciPy has loaded, in the form that `_named` takes."""
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    if not array.size or type(value).__name__ in ("MatlabOpaque", "MatlabFunction"):
        return UNREAD_TIMES if "datetime" in repr(value) or "duration" in repr(value) else None
    if array.dtype.names:
        return {field: _from_matlab(array[field]) for field in array.dtype.names}
    if array.dtype == object:
        return _objects([None if cell is None else _from_matlab(cell) for cell in array.flat], array.shape)
    if array.dtype.kind == "U":
        return StoredArray(np.char.strip(array))
    return StoredArray(array) if array.dtype.kind in "biufc" else None


def _from_hdf5(node: Any, from_matlab: bool, above: tuple[Any, ...] = ()) -> Any:
    """A group or data set, in the form that `_named` takes. `above` guards against links that run in a circle."""
    import h5py

    if not isinstance(node, h5py.Group | h5py.Dataset) or node in above:
        return None
    if "MATLAB_object_decode" in node.attrs or "MATLAB_empty" in node.attrs:
        return UNREAD_TIMES if node.attrs.get("MATLAB_class") in (b"datetime", b"duration") else None
    above = (*above, node)
    if isinstance(node, h5py.Group):
        return {name: _from_hdf5(node.get(name), from_matlab, above) for name in node if not name.startswith("#")}
    if not node.size:
        return None
    if h5py.check_ref_dtype(node.dtype):
        file, links = node.file, np.asarray(node[()]).T
        cells = [_from_hdf5(file[link], from_matlab, above) if link else None for link in links.flat]
        return _objects(cells, links.shape)
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        rows = np.atleast_2d(node[()].T).astype("<u2")
        return StoredArray(np.array([row.tobytes().decode("utf-16-le", "replace").strip() for row in rows]))
    if h5py.check_string_dtype(node.dtype):
        return StoredArray(np.array(node.asstr("utf-8", "replace")[()], str))
    if node.dtype.names == ("real", "imag"):
        return StoredArray(node["real"] + 1j * node["imag"], from_matlab)
    return StoredArray(node, from_matlab) if node.dtype.kind in "biufc" else None
