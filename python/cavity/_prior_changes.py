"""The forms in which Python takes the priors that differ in each shot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cavity._arrays import as_indices, as_reals
from cavity._core import InputError


@dataclass
class PriorChanges:
    """A sparse matrix with a row for each shot, which an executor can slice like an array."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    priors: NDArray[np.float64]

    @property
    def arrays(self) -> tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.float64]]:
        return self.starts, self.columns, self.priors

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def __getitem__(self, shots: slice) -> Self:
        starts = self.starts[shots.start : shots.stop + 1]
        entries = slice(starts[0], starts[-1])
        return type(self)(starts - starts[0], self.columns[entries], self.priors[entries])


def as_prior_changes(changes: Any, shots: int, columns: int) -> PriorChanges:
    if hasattr(changes, "tocoo"):
        return _from_sparse(changes, shots, columns)
    if isinstance(changes, Mapping):
        changes = [changes]
    if isinstance(changes, Sequence) and all(isinstance(row, Mapping) for row in changes):
        if len(changes) != shots:
            raise InputError(f"expected prior_changes for each of {shots} shots, but got {len(changes)}")
        starts = np.cumsum([0, *map(len, changes)])
        return _compressed(starts, [j for row in changes for j in row], [p for row in changes for p in row.values()])
    if isinstance(changes, tuple) and len(changes) == 3:
        return _from_entries(*changes, shot_count=shots)
    raise InputError(
        "prior_changes must be a dictionary for each shot, a tuple (shots, columns, priors) or a SciPy sparse "
        f"matrix, but got {type(changes).__name__}; full rows go to priors"
    )


def _from_sparse(matrix: Any, shots: int, columns: int) -> PriorChanges:
    """Every stored entry counts, even a zero, and repeated ones are not summed."""
    if matrix.ndim == 1:
        matrix = matrix.reshape(1, -1)
    if matrix.shape != (shots, columns):
        raise InputError(
            f"expected prior_changes of shape {(shots, columns)}, a row for each shot, but got {matrix.shape}"
        )
    if matrix.format == "csr":
        return _compressed(matrix.indptr, matrix.indices, matrix.data)
    if matrix.format == "bsr":
        raise InputError("prior_changes cannot be a BSR matrix, whose blocks store zeros that were never set")
    entries = matrix.tocoo()
    return _from_entries(entries.row, entries.col, entries.data, shot_count=shots)


def _from_entries(shots: Any, columns: Any, priors: Any, *, shot_count: int) -> PriorChanges:
    entries = (
        as_indices(shots, "the shots of prior_changes"),
        as_indices(columns, "the columns of prior_changes"),
        as_reals(priors, "the priors of prior_changes"),
    )
    try:
        shots, columns, priors = (array.ravel() for array in np.broadcast_arrays(*entries))
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in entries)
        raise InputError(f"the shots, columns and priors of prior_changes have unlike shapes: {shapes}") from None
    if (shots >= shot_count).any():
        raise InputError(f"prior_changes names shot {shots.max()}, but there are only {shot_count}")
    if (shots[1:] < shots[:-1]).any():
        order = np.argsort(shots, kind="stable")
        shots, columns, priors = shots[order], columns[order], priors[order]
    return _compressed(np.searchsorted(shots, np.arange(shot_count + 1, dtype=np.uint32)), columns, priors)


def _compressed(starts: NDArray[Any], columns: Any, priors: Any) -> PriorChanges:
    return PriorChanges(
        starts.astype(np.uint64),
        as_indices(columns, "the columns of prior_changes"),
        as_reals(priors, "the priors of prior_changes"),
    )
