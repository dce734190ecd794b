"""Matrices and options, in the forms that the extension takes."""

import os
from typing import Any

import numpy as np

from cavity._arrays import as_path, as_reals
from cavity._core import InputError


def matrix_parts(A: Any) -> tuple[Any, ...]:
    if isinstance(A, str | os.PathLike):
        return (as_path(A),)
    if hasattr(A, "tocsr") and A.ndim == 2:
        csr = A.tocsr()
        if not csr.has_canonical_format:
            csr = csr.copy()
            csr.sum_duplicates()
        index = np.int32 if csr.indptr.dtype == csr.indices.dtype == np.int32 else np.int64
        starts, columns = (np.ascontiguousarray(part, index) for part in (csr.indptr, csr.indices))
        return csr.shape, as_reals(csr.data, "A"), starts, columns
    entries = as_reals(A, "A")
    if entries.ndim != 2:
        raise InputError(f"A must be a matrix, but has the shape {entries.shape}")
    return entries.shape, entries


def with_variances(variances: str | bool | None, options: dict[str, Any]) -> dict[str, Any]:
    if isinstance(variances, bool | np.bool_):
        variances = "exact" if variances else None
    return {**options, "variances": variances}
