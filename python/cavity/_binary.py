"""Bits and matrices over GF(2), between NumPy or SciPy and the extension."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_numbers
from cavity._core import InputError


def as_bits(values: ArrayLike, what: str) -> NDArray[Any]:
    """An array of booleans or integers that are all 0 or 1."""
    array = as_numbers(values, what)
    kind = array.dtype.kind
    if kind == "b" or (
        kind != "f" and array.max(initial=0) <= 1 and (kind == "u" or array.min(initial=0) == 0)
    ):
        return array
    bits: NDArray[np.bool_] = array == 1
    if (wrong := bits != array).any():
        raise InputError(f"{what} must hold only 0 and 1, but got {array[wrong][0]}; reduce it modulo 2")
    return bits


def as_binary_matrix(matrix: Any, what: str) -> _core.BinaryMatrix:
    """Converts a dense array-like, or any SciPy sparse matrix without making it dense."""
    if hasattr(matrix, "tocoo") and matrix.ndim == 2:
        matrix = matrix.tocoo(copy=True)
        matrix.sum_duplicates()
        ones = as_bits(matrix.data, what).astype(bool)
        rows, columns = matrix.row[ones], matrix.col[ones]
    else:
        matrix = as_bits(matrix, what)
        if matrix.ndim != 2:
            raise InputError(f"{what} must have two dimensions, but has the shape {matrix.shape}")
        rows, columns = np.nonzero(matrix)
    row_count, column_count = (as_count(size, f"the shape of {what}") for size in matrix.shape)
    return _core.BinaryMatrix(row_count, column_count, rows.astype(np.uint32), columns.astype(np.uint32))


def owners(starts: NDArray[Any]) -> NDArray[np.uint32]:
    """For each entry of a compressed sparse matrix, the number of the list that holds it."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.uint32), np.diff(starts).astype(np.intp))


def entries_of(matrix: _core.BinaryMatrix) -> tuple[int, int, NDArray[np.uint32], NDArray[np.uint32]]:
    """The arguments that make this matrix again."""
    return matrix.row_count, matrix.column_count, matrix.rows(), owners(matrix.starts())


def to_scipy(matrix: _core.BinaryMatrix) -> Any:
    from scipy.sparse import csc_array

    row_count, column_count, rows, columns = entries_of(matrix)
    return csc_array((np.ones(len(rows), np.uint8), (rows, columns)), shape=(row_count, column_count))
