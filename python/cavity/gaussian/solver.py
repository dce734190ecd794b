"""A x = b, once or for many right-hand sides."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_indices, as_reals
from cavity._core import InputError
from cavity._display.html import attributes_html
from cavity._display.plots import literal, plot_course
from cavity.gaussian._inputs import matrix_parts, with_variances

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Solution:
    """With several right-hand sides, everything but `x` describes the one that fared worst."""

    method: str
    """The method that gave `x`: "tree", "gabp", "cg" or "direct"."""
    status: str
    """One of "converged", "unfinished" and "diverged". In the last two, `x` is the best so far."""
    reason: str
    """Why it has not converged."""
    residual: float
    """‖b − Ax‖ / ‖b‖, recomputed from A."""
    backward_error: float
    """‖b − Ax‖ over the norm of |A||x| + |b|."""
    x: Array
    variances: Array | None
    """The diagonal of A⁻¹, if asked for; BP's approximation of it unless `variances_exact`."""
    variances_exact: bool
    history: Array
    """The iteration's running estimate of `residual`, after each step."""

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def iterations(self) -> int:
        return len(self.history)

    def plot(self, ax: Any = None, label: str | None = None) -> Any:
        """Draws the residual against the iterations, and returns the axes. Elimination counts as one more."""
        eliminated = [self.residual] * (self.method in ("tree", "direct"))
        name = literal(label or self.method + f": {self.status}" * (not self.converged))
        curve = {"relative residual": [*self.history, *eliminated] or [self.residual]}
        return plot_course(ax, curve, "iteration", "", label=name)

    _repr_html_ = attributes_html(
        "method", "status", "reason", "iterations", "residual", "backward_error", "x", "variances"
    )


class Solver:
    """Keeps the factor, the preconditioner or BP's precisions of one matrix. Threads may share it.

    The options are those of `solve`. "auto" weighs the cost of a factor against `expected_solves` solves.

    >>> solver = Solver([[4, 1], [1, 3]])
    >>> solver.solve([5, 4]).x.round(6).tolist(), solver.solve([[4, 1], [1, 3]]).x.round(6).tolist()
    ([1.0, 1.0], [[1.0, 0.0], [0.0, 1.0]])
    """

    def __init__(
        self,
        A: Any,
        method: str = "auto",
        variances: str | bool | None = None,
        tol: float = 1e-8,
        *,
        expected_solves: int = 100,
        **options: Any,
    ) -> None:
        options = with_variances(variances, {"method": method, "tol": tol, **options})
        self.__setstate__((matrix_parts(A), as_count(expected_solves, "expected_solves"), options))

    @property
    def method(self) -> str:
        """What "auto" has chosen. With few solves expected, it can stay "auto": each then chooses."""
        return self._solver.method

    def solve(self, b: ArrayLike | None = None, start: ArrayLike | None = None) -> Solution:
        """Solves A x = b. `b`, `start` and `x` have the shape (n,), or (n, k) for k right-hand sides."""
        size = self._solver.size
        rhs = np.ones(size) if b is None else _as_columns(b)
        if len(rhs) != size:
            raise InputError(f"the matrix has {size} rows, but the right-hand side has {len(rhs)}")
        guess = np.empty(0) if start is None else as_reals(start, "start")
        if start is not None and guess.shape != rhs.shape:
            raise InputError(f"start must have the shape of b, {rhs.shape}, but has {guess.shape}")
        fields = self._solver.solve(rhs.ravel("F"), guess.ravel("F"), _column_count(rhs))
        fields["x"] = fields["x"].reshape(rhs.shape, order="F")
        return Solution(**fields)

    def with_values(self, A: Any) -> "Solver":
        """A solver with the same options for another matrix.

        If `A` has no entry outside this one's pattern, the order of elimination is not sought again.
        """
        other = Solver.__new__(Solver)
        other._settings, other._solver = self._settings, self._solver.with_values(matrix_parts(A))
        return other

    def log_determinant(self) -> float:
        """ln det A. This and the next three methods eliminate, whatever the method, and share one factor."""
        return self._posterior(np.zeros(self._solver.size)).log_determinant()

    def log_z(self, b: ArrayLike | None = None) -> float:
        """ln ∫ exp(−xᵀAx/2 + bᵀx) dx, for a vector `b` that is all ones by default."""
        return self._posterior(b).log_z()

    def sample(self, b: ArrayLike | None = None, count: int = 1, seed: int = 0) -> Array:
        """Draws with the mean A⁻¹b and the covariance A⁻¹, a row each."""
        return self._posterior(b).sample(as_count(count, "count"), as_count(seed, "seed"))

    def covariance(self, rows: ArrayLike, columns: ArrayLike | None = None) -> Array:
        """Entries of A⁻¹, with the axes of `rows` and then those of `columns`, by default the same."""
        first, second = (
            as_indices(each, "rows and columns") for each in (rows, rows if columns is None else columns)
        )
        found = self._posterior(np.zeros(self._solver.size)).covariance(first.ravel(), second.ravel())
        return found.reshape(first.shape + second.shape)

    def _posterior(self, b: ArrayLike | None) -> _core.GaussianPosterior:
        rhs = np.ones(self._solver.size) if b is None else as_reals(b, "b")
        if rhs.ndim != 1:
            raise InputError(f"b must be a vector, but has the shape {rhs.shape}")
        return self._solver.posterior(rhs)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._solver.matrix_parts(), *self._settings

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._settings = state[1:]
        self._solver = _core.GaussianSolver(*state)


def solve(
    A: Any,
    b: ArrayLike | None = None,
    method: str = "auto",
    variances: str | bool | None = None,
    tol: float = 1e-8,
    *,
    start: ArrayLike | None = None,
    **options: Any,
) -> Solution:
    """Solves A x = b for a symmetric positive definite A: an array, a SciPy sparse matrix or a file's path.

    `b` is a vector, or has a column for each right-hand side; by default it is all ones. `method` is "auto",
    "gabp", "cg", "direct" or "tree". `variances` is "exact" (or True), or "bp" for BP's approximation.
    `start` is a guess at x. The options are max_iter, schedule, damping, memory_limit and threads.
    """
    rhs = None if b is None else _as_columns(b)
    count = 1 if rhs is None else _column_count(rhs)
    return Solver(A, method, variances, tol, expected_solves=count, **options).solve(rhs, start)


def _as_columns(b: ArrayLike) -> Array:
    rhs = as_reals(b, "b")
    if rhs.ndim not in (1, 2):
        raise InputError(f"b must be a vector or a matrix, but has the shape {rhs.shape}")
    return rhs


def _column_count(rhs: Array) -> int:
    return int(rhs.shape[1]) if rhs.ndim == 2 else 1
