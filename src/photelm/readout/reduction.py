"""A symmetric matrix as Q T Q' with a tridiagonal T, by LAPACK.

SciPy's usual wrappers keep Python's lock, so that all other threads would wait. Its entry points for Cython do not.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import cython_lapack

from photelm.common.types import Array

_BLOCK = 64  # columns that LAPACK may work on at once


class Reduction:
    """Args:
        matrix: (size, size) in float32 or float64 and in Fortran's order. Its lower triangle is read, and overwritten.

    Attributes:
        diagonal: (size,) of T.
        beside: (size - 1,) the entries next to that.
    """

    def __init__(self, matrix: Array) -> None:
        size = len(matrix)
        diagonal, beside, self._factors = np.empty((3, size), matrix.dtype)
        work, self._reflectors = np.empty(_BLOCK * size, matrix.dtype), matrix
        self._call("sytrd", b"L", size, matrix, size, diagonal, beside, self._factors, work, len(work))
        self.diagonal, self.beside = diagonal.astype(float), beside[:-1].astype(float)

    def rotated(self, columns: Array, back: bool = False) -> Array:
        """Q' times columns (size, count) or, on the way `back`, Q times them."""
        result = np.array(columns, self._reflectors.dtype, order="F")
        (size, count), how = result.shape, b"N" if back else b"T"
        work = np.empty(_BLOCK * (count + _BLOCK + 1), result.dtype)
        reflectors = self._reflectors, size, self._factors
        self._call("ormtr", b"L", b"L", how, size, count, *reflectors, result, size, work, len(work))
        return result

    def _call(self, name: str, *arguments: Array | bytes | int) -> None:
        """Fortran takes everything by its address, and last a status that only wrong arguments would set."""
        arrays = [np.array(own, np.intc) if isinstance(own, int) else np.asarray(own) for own in (*arguments, 0)]
        _routine(("s" if self._reflectors.dtype == np.float32 else "d") + name)(*(own.ctypes for own in arrays))
        assert arrays[-1] == 0


@cache
def _routine(name: str) -> Any:
    capsule, api = cython_lapack.__pyx_capi__[name], ctypes.pythonapi
    label = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))(capsule)
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", api))
    return ctypes.CFUNCTYPE(None)(address_of(capsule, label))
