"""A Gaussian factor graph with vector variables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_indices, as_reals
from cavity._core import InputError
from cavity._display.html import attributes_html
from cavity.gaussian._inputs import with_variances
from cavity.gaussian.solver import Array, Solution

_PICKLE_FORMAT = 2
"""Format 1, which has no number, holds each factor's information instead of its whitened rows."""


@dataclass(frozen=True, eq=False)
class GraphSolution(Solution):
    """`x` and `variances` hold one variable after another, and `offsets` says where each begins."""

    offsets: NDArray[np.int64] = field(repr=False)
    _covariances: Array | None = field(repr=False)

    def mean(self, variables: ArrayLike) -> Array:
        """The mean of one variable, or of an array of variables of dimension d. It adds an axis of d."""
        indices, d = self._select(variables)
        return np.asarray(self.x[self.offsets[indices][..., np.newaxis] + np.arange(d)])

    def covariance(self, variables: ArrayLike) -> Array:
        """Each variable's own covariance matrix. It adds two axes to the shape of `variables`."""
        if self._covariances is None:
            raise InputError(self.reason or 'there are no covariances; solve with variances="exact" or "bp"')
        indices, d = self._select(variables)
        places = self._covariance_starts[indices][..., np.newaxis, np.newaxis] + np.arange(d * d).reshape(
            d, d
        )
        return np.asarray(self._covariances[places])

    @cached_property
    def _covariance_starts(self) -> NDArray[np.int64]:
        return np.concatenate(([0], np.cumsum(np.diff(self.offsets) ** 2)))

    def _select(self, variables: ArrayLike) -> tuple[NDArray[np.uint32], int]:
        indices = as_indices(variables, "variables")
        if indices.size and indices.max() >= len(self.offsets) - 1:
            raise InputError(f"there is no variable {indices.max()}; the graph had {len(self.offsets) - 1}")
        dimensions = np.unique(self.offsets[indices + 1] - self.offsets[indices])
        if len(dimensions) > 1:
            raise InputError(f"the variables must have one dimension, but have {dimensions.tolist()}")
        return indices, int(dimensions.sum())


class FactorGraph:
    """Vector variables, priors and linear measurements. It may change between runs, which are warm-started.

    Each `add_` method takes one variable or an array of them. Its other arguments are then shared by the
    whole array, or have a first axis with an item for each. A number stands for a multiple of the identity,
    and a vector, as a covariance, for a diagonal.

    >>> graph = FactorGraph()
    >>> x = graph.add_variables(3, dimension=2)
    >>> prior = graph.add_prior(x[0], mean=[0, 0], covariance=1)
    >>> steps = graph.add_measurement([x[1:], x[:-1]], [1, -1], value=[1, 2], covariance=0.5)
    >>> result = graph.solve(variances="exact")
    >>> result.mean(x[2]).round(6).tolist(), result.covariance(x[2]).round(6).tolist()
    ([2.0, 4.0], [[2.0, 0.0], [0.0, 2.0]])
    >>> graph.replace_measurement(steps, [1, -1], value=[3, 0], covariance=2)
    >>> graph.solve().mean(x[2]).round(6).tolist(), graph.covariance(x[1], x[2]).round(6).tolist()
    ([6.0, 0.0], [[3.0, 0.0], [0.0, 3.0]])
    """

    def __init__(self) -> None:
        self._graph = _core.GaussianGraph()
        self._lock = _core.Lock()  # A run releases the GIL.

    @property
    def variable_count(self) -> int:
        return self._graph.variable_count

    @property
    def factor_count(self) -> int:
        return self._graph.factor_count

    def add_variable(self, dimension: int = 1) -> int:
        """Adds a vector variable, and returns its index."""
        return int(self.add_variables(1, dimension)[0])

    def add_variables(self, count: int, dimension: int = 1) -> NDArray[np.int64]:
        """Adds vector variables of one dimension, and returns their indices."""
        count = as_count(count, "count")
        with self._lock:
            first = self._graph.add_variables(count, as_count(dimension, "dimension"))
        return np.arange(first, first + count)

    def add_prior(self, variable: ArrayLike, mean: ArrayLike, covariance: ArrayLike) -> int:
        """Adds the prior variable = mean + noise of that covariance. Returns the batch's number."""
        return self.add_measurement([variable], [1], mean, covariance)

    def add_measurement(
        self,
        variables: Sequence[ArrayLike],
        jacobians: Sequence[ArrayLike],
        value: ArrayLike,
        covariance: ArrayLike,
    ) -> int:
        """Adds the measurement value = Σ jacobians[k] @ variables[k] + noise of that covariance.

        Returns the number of this batch of factors, for `replace_measurement`.
        """
        _require_terms(variables, jacobians)
        terms = [as_indices(term, "variables").ravel() for term in variables]
        if len({len(term) for term in terms} - {1}) > 1:
            raise InputError(f"the arrays of variables differ in length: {[len(term) for term in terms]}")
        scopes = np.stack(np.broadcast_arrays(*terms), axis=1)
        with self._lock:
            numbers = self._numbers(scopes[:1].ravel().tolist(), len(scopes), jacobians, value, covariance)
            return self._graph.add_measurements(scopes, *numbers)

    def replace_measurement(
        self, batch: int, jacobians: Sequence[ArrayLike], value: ArrayLike, covariance: ArrayLike
    ) -> None:
        """Gives a batch new numbers on the same variables. The next run keeps the order of elimination.

        A prior's `jacobians` are `[1]`.
        """
        batch = as_count(batch, "batch")
        with self._lock:
            count, scope = self._graph.batch_shape(batch)
            self._graph.replace_measurements(
                batch, *self._numbers(scope, count, jacobians, value, covariance)
            )

    def _numbers(
        self,
        scope: list[int],
        count: int,
        jacobians: Sequence[ArrayLike],
        value: ArrayLike,
        covariance: ArrayLike,
    ) -> tuple[Array, Array, Array]:
        """The three arrays of `count` measurements whose variables are like those of `scope`."""
        if count == 0:
            return np.empty((0, 1, 0)), np.empty(0), np.empty(0)
        _require_terms(scope, jacobians)
        dimensions = map(self._graph.dimension, scope)
        blocks = [_jacobians(*pair, count) for pair in zip(jacobians, dimensions, strict=True)]
        rows, items = blocks[0].shape[1], max(len(block) for block in blocks)
        if any(block.shape[1] != rows for block in blocks):
            raise InputError(f"the Jacobians differ in their rows: {[block.shape[1] for block in blocks]}")
        joined = np.concatenate([np.broadcast_to(block, (items, *block.shape[1:])) for block in blocks], 2)
        return (
            np.ascontiguousarray(joined),
            _values(value, rows, count),
            _covariances(covariance, rows, count),
        )

    def solve(
        self, method: str = "auto", variances: str | bool | None = None, tol: float = 1e-8, **options: Any
    ) -> GraphSolution:
        """Finds the means. The options are `gaussian.solve`'s; "gabp" passes messages on whole variables."""
        with self._lock:
            fields = self._graph.solve(with_variances(variances, {"method": method, "tol": tol, **options}))
            return GraphSolution(**fields, offsets=self._graph.offsets())

    def log_determinant(self, **options: Any) -> float:
        """ln det of the precision matrix.

        This and the next three methods eliminate, and share one factor until the graph changes. Their options
        are `memory_limit` and `threads`.
        """
        return self._posterior(options).log_determinant()

    def log_z(self, **options: Any) -> float:
        """ln ∫ Π N(value; Σ J x, covariance) dx: the log-likelihood of the values."""
        return self._posterior(options).log_z()

    def sample(self, count: int = 1, seed: int = 0, **options: Any) -> Array:
        """Draws from the posterior, a row each, laid out as a solution's `x`."""
        return self._posterior(options).sample(as_count(count, "count"), as_count(seed, "seed"))

    def covariance(self, first: ArrayLike, second: ArrayLike | None = None, **options: Any) -> Array:
        """The covariance matrix between two variables or lists of them. `second` is `first` by default."""
        lists = (
            as_indices(each, "variables").ravel() for each in (first, first if second is None else second)
        )
        with self._lock:
            rows, columns = map(self._graph.rows_of, lists)
        return self._posterior(options).covariance(rows, columns).reshape(len(rows), len(columns))

    def _posterior(self, options: dict[str, Any]) -> _core.GaussianPosterior:
        with self._lock:
            return self._graph.posterior(options)

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            return np.diff(self._graph.offsets()), self._graph.stored_batches(), _PICKLE_FORMAT

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        dimensions, factors, version = (*state, 1)[:3]
        if version > _PICKLE_FORMAT:
            raise InputError("this graph was pickled by a later release of cavity")
        FactorGraph.__init__(self)
        for dimension, run in groupby(dimensions.tolist()):
            self._graph.add_variables(len(list(run)), dimension)
        (self._graph.restore_information if version == 1 else self._graph.restore_batches)(*factors)

    _repr_html_ = attributes_html("variable_count", "factor_count")


def _require_terms(variables: Sequence[Any], jacobians: Sequence[Any]) -> None:
    try:
        if not 0 < len(variables) == len(jacobians):
            raise InputError(f"got {len(variables)} variables, but {len(jacobians)} Jacobians")
    except TypeError:
        raise InputError("variables and jacobians must be lists, with an item for each term") from None


def _shared_or_each(array: Array, item: tuple[int, ...], count: int, what: str) -> Array:
    """`array`, with a first axis of 1 or `count`. Items of one number need no axes of their own."""
    if array.shape in (item, (1, *item), (count, *item)) or (set(item) == {1} and array.shape == (count,)):
        return array.reshape(-1, *item)
    raise InputError(f"{what} must have the shape {item} or {(count, *item)}, but has {array.shape}")


def _jacobians(jacobian: ArrayLike, dimension: int, count: int) -> Array:
    array = as_reals(jacobian, "a Jacobian")
    if array.ndim == 0:
        array = array * np.eye(dimension)
    elif array.shape == (dimension,):
        array = array[np.newaxis]
    rows = array.shape[-2] if array.ndim > 1 else 1
    return _shared_or_each(array, (max(rows, 1), dimension), count, "a Jacobian")


def _values(value: ArrayLike, rows: int, count: int) -> Array:
    array = as_reals(value, "a value")
    return _shared_or_each(np.full(rows, array) if array.ndim == 0 else array, (rows,), count, "a value")


def _covariances(covariance: ArrayLike, rows: int, count: int) -> Array:
    array = as_reals(covariance, "a covariance")
    if array.shape in ((), (rows,)):
        array = np.diag(np.broadcast_to(array, rows))
    return _shared_or_each(array, (rows, rows), count, "a covariance")
