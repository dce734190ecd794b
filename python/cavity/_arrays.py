"""Turns array-likes into the C-ordered arrays that the extension takes, copying only where it must."""

import os
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity._core import InputError

Integer = TypeVar("Integer", bound=np.integer[Any])

_FLOAT64 = np.dtype(np.float64)


def as_numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    """An array of booleans, integers or reals. A SciPy sparse matrix is expanded."""
    if hasattr(values, "filled") and np.ma.is_masked(values):
        raise InputError(f"{what} must have no masked values; say what they stand for with .filled()")
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, but got {array.dtype}")
    return array if array.flags.aligned else array.copy()


def as_reals(values: ArrayLike, what: str) -> NDArray[np.float64]:
    if type(values) is np.ndarray and values.dtype is _FLOAT64 and values.flags.carray:
        return values
    return np.asarray(as_numbers(values, what), dtype=np.float64, order="C")


def as_integers(values: ArrayLike, what: str, dtype: type[Integer]) -> NDArray[Integer]:
    """Refuses what the cast would change, such as 1.5, or -1 as an unsigned number."""
    array = as_numbers(values, what)
    with np.errstate(invalid="ignore"):
        integers = np.asarray(array, dtype=dtype, order="C")
    if array.dtype != dtype and (changed := integers != array).any():
        limits = np.iinfo(dtype)
        raise InputError(
            f"{what} must hold whole numbers from {limits.min} to {limits.max}, but got {array[changed][0]}"
        )
    return integers


def as_indices(values: ArrayLike, what: str) -> NDArray[np.uint32]:
    """Refuses a mask, which would pass for the indices 0 and 1."""
    if (array := as_numbers(values, what)).dtype == bool:
        raise InputError(f"{what} must list indices; for a mask, pass numpy.flatnonzero(mask)")
    return as_integers(array, what, np.uint32)


def as_real(value: float, what: str) -> float:
    real = as_reals(value, what)
    if real.ndim != 0:
        raise InputError(f"{what} must be one number, but got an array of shape {real.shape}")
    return float(real)


def as_count(value: int, what: str) -> int:
    if type(value) is int and 0 <= value < 2**32:
        return value
    if value is None:
        raise InputError(f"{what} must be a whole number, but got None")
    count = as_integers(value, what, np.uint32)
    if count.ndim != 0:
        raise InputError(f"{what} must be one number, but got an array of shape {count.shape}")
    return int(count)


def decoding_threads(threads: int | None, device: str, executor: object) -> int:
    """One by default, but all where they feed a GPU that this process has to itself."""
    if threads is None:
        return 0 if device == "cuda" and executor is None else 1
    return as_count(threads, "threads")


def as_cases(states: ArrayLike, columns: int) -> NDArray[np.int32]:
    rows = as_integers(states, "states", np.int32)
    if rows.ndim != 2 or rows.shape[1] != columns:
        raise InputError(f"states must have the shape (cases, {columns}), but has {rows.shape}")
    return rows


def as_seed(value: int) -> int:
    if not isinstance(value, int | np.integer) or not 0 <= int(value) < 2**64:
        raise InputError(f"seed must be a whole number from 0 to 2^64 - 1, but got {value!r}")
    return int(value)


def as_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, but got {value!r}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} must be valid Unicode, but got {value!r}") from None
    return value


def as_path(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InputError(f"expected a path, but got {type(path).__name__}")
    if "\0" in (text := as_text(os.fsdecode(path), "a path")):
        raise InputError(f"a path cannot hold a zero byte, but got {text[:80]!r}")
    return text
