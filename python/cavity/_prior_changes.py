"""The forms in which Python takes the priors that differ in each shot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cavity._arrays import as_indices, as_reals
from cavity._core import InputError

Compressed = tuple[Any, Any, Any]
"""Where each shot's entries start, their indices and their priors."""


@dataclass
class PriorChanges:
    """A sparse matrix with a row for each shot, which an executor can slice like an array."""

    starts: NDArray[np.uint64]
    indices: NDArray[np.uint32]
    priors: NDArray[np.float64]
    are_of_mechanisms: bool

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.starts, self.indices, self.priors, self.are_of_mechanisms

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.indices.nbytes + self.priors.nbytes

    def __getitem__(self, shots: slice) -> Self:
        starts = self.starts[shots.start : shots.stop + 1]
        entries = slice(starts[0], starts[-1])
        return replace(
            self, starts=starts - starts[0], indices=self.indices[entries], priors=self.priors[entries]
        )


def as_prior_changes(changes: Any, name: str, shape: tuple[int, int]) -> PriorChanges:
    """`name` is the keyword that they came by, and `shape` counts the shots and the indices."""
    if isinstance(changes, Mapping) and not hasattr(changes, "tocoo"):
        changes = [changes]
    if hasattr(changes, "tocoo"):
        starts, indices, priors = _from_sparse(changes, name, shape)
    elif isinstance(changes, Sequence) and all(isinstance(row, Mapping) for row in changes):
        starts, indices, priors = _from_dictionaries(changes, name, shape[0])
    elif isinstance(changes, tuple) and len(changes) == 3:
        starts, indices, priors = _from_entries(changes, name, shape[0])
    else:
        raise InputError(
            f"{name} must be a dictionary for each shot, a tuple (shots, indices, priors) or a SciPy sparse "
            f"matrix, but got {type(changes).__name__}; full rows go to priors"
        )
    indices, priors = as_indices(indices, f"the indices of {name}"), as_reals(priors, f"the priors of {name}")
    return PriorChanges(starts.astype(np.uint64), indices, priors, name == "mechanism_changes")


def _from_dictionaries(rows: Sequence[Mapping[Any, Any]], name: str, shots: int) -> Compressed:
    if len(rows) != shots:
        raise InputError(f"expected {name} for each of {shots} shots, but got {len(rows)}")
    priors = [prior for row in rows for prior in row.values()]
    return np.cumsum([0, *map(len, rows)]), [index for row in rows for index in row], priors


def _from_sparse(matrix: Any, name: str, shape: tuple[int, int]) -> Compressed:
    """Every stored entry counts, even a zero, and repeated ones are not summed."""
    if matrix.ndim == 1:
        matrix = matrix.reshape(1, -1)
    if matrix.shape != shape:
        raise InputError(f"expected {name} of shape {shape}, a row for each shot, but got {matrix.shape}")
    if matrix.format == "csr":
        return matrix.indptr, matrix.indices, matrix.data
    if matrix.format == "bsr":
        raise InputError(f"{name} cannot be a BSR matrix, whose blocks store zeros that were never set")
    entries = matrix.tocoo()
    return _from_entries((entries.row, entries.col, entries.data), name, shape[0])


def _from_entries(entries: tuple[Any, ...], name: str, shot_count: int) -> Compressed:
    arrays = (
        as_indices(entries[0], f"the shots of {name}"),
        as_indices(entries[1], f"the indices of {name}"),
        as_reals(entries[2], f"the priors of {name}"),
    )
    try:
        shots, indices, priors = (array.ravel() for array in np.broadcast_arrays(*arrays))
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise InputError(f"the shots, indices and priors of {name} have unlike shapes: {shapes}") from None
    if (shots >= shot_count).any():
        raise InputError(f"{name} names shot {shots.max()}, but there are only {shot_count}")
    if (shots[1:] < shots[:-1]).any():
        order = np.argsort(shots, kind="stable")
        shots, indices, priors = shots[order], indices[order], priors[order]
    return np.searchsorted(shots, np.arange(shot_count + 1, dtype=np.uint32)), indices, priors
