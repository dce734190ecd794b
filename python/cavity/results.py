"""The answers to queries on a discrete model."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from cavity._core import InputError
from cavity._display import result_html, result_plots
from cavity._neighbours import frames
from cavity.model import FactorGraph, Variable

__all__ = ["Assignment", "BatchResult", "FactorBeliefs", "Marginals", "Region", "Result"]

Value = TypeVar("Value")


class _UnknownVariable(InputError, KeyError):
    __str__ = InputError.__str__


class _ByVariable(Mapping[Variable, Value]):
    """Looks a variable up by its name or its index, and iterates over the names."""

    def __init__(self, model: FactorGraph, indices: Sequence[int]) -> None:
        self._graph = model
        self._indices = indices

    @cached_property
    def _members(self) -> Container[int]:
        return self._indices if isinstance(self._indices, range) else frozenset(self._indices)

    def _index(self, variable: Variable) -> int:
        try:
            index = self._graph.index(variable)
        except InputError as error:
            raise _UnknownVariable(*error.args) from None
        if index not in self._members:
            raise _UnknownVariable(f"{variable!r} is not in this result: its task or query left it out")
        return index

    def __iter__(self) -> Iterator[str]:
        return map(self._graph._model.variable_name, self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    def __repr__(self) -> str:
        shown = [f"{name!r}: {value!r}" for name, value in islice(self.items(), 10)]
        return "{" + ", ".join(shown + ["..."] * (len(self) > len(shown))) + "}"


class Marginals(_ByVariable[NDArray[np.float64]]):
    """From a variable to the probabilities of its states; in a batch, with a row for each case."""

    def __init__(
        self,
        model: FactorGraph,
        starts: NDArray[np.uint64],
        values: NDArray[np.float64],
        query: Sequence[int] | None = None,
    ) -> None:
        super().__init__(model, range(len(starts) - 1) if query is None or len(starts) == 1 else query)
        self._starts = starts
        self._values = values

    def __getitem__(self, variable: Variable) -> NDArray[np.float64]:
        index = self._index(variable)
        return self._values[..., self._starts[index] : self._starts[index + 1]]

    @property
    def array(self) -> NDArray[np.float64]:
        """All of them, with the shape (variables, states). Shorter rows are padded with zeros."""
        indices = (
            np.arange(len(self)) if isinstance(self._indices, range) else np.array(self._indices, dtype=int)
        )
        starts = self._starts.astype(np.int64)
        lengths = np.diff(starts)[indices]
        most = int(lengths.max(initial=0))
        if isinstance(self._indices, range) and (lengths == most).all():
            return self._values.reshape(*self._values.shape[:-1], len(self), most)
        exists = np.arange(most) < lengths[:, None]
        return np.where(exists, self._values[..., (starts[indices, None] + np.arange(most)) * exists], 0.0)

    _repr_html_ = result_html.marginals_html


class Assignment(_ByVariable[str | int]):
    """From a variable to its state's name, or to its index where the states have no names.

    With a `query` it lists just those variables, but any other can still be looked up, unless the task "mmap"
    has summed it out.
    """

    def __init__(
        self, model: FactorGraph, states: NDArray[np.integer[Any]], query: Sequence[int] | None = None
    ) -> None:
        self.array = states.astype(np.int32).astype(np.int64)
        """The index of each variable's state, queried or not; -1 where it was summed out."""
        lists_query = len(states) > 0 and (query or self.array[0] < 0)
        super().__init__(model, query or () if lists_query else range(len(states)))

    @cached_property
    def _members(self) -> Container[int]:
        return frozenset(self._indices) if (self.array < 0).any() else range(len(self.array))

    def __getitem__(self, variable: Variable) -> str | int:
        index = self._index(variable)
        model, state = self._graph._model, int(self.array[index])
        return model.state_name(index, state) if model.has_state_names(index) else state

    _repr_html_ = result_html.assignment_html


class FactorBeliefs(Sequence[NDArray[np.float64]]):
    """Each factor's belief, with an axis for each variable of its scope."""

    def __init__(self, model: FactorGraph, starts: NDArray[np.uint64], values: NDArray[np.float64]) -> None:
        self._graph = model
        self._starts = starts
        self._values = values

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, index: int) -> NDArray[np.float64]: ...
    @overload
    def __getitem__(self, index: slice) -> list[NDArray[np.float64]]: ...
    def __getitem__(self, index: int | slice) -> NDArray[np.float64] | list[NDArray[np.float64]]:
        factor = range(len(self))[index]
        if isinstance(factor, range):
            return [self[each] for each in factor]
        row = self._values[self._starts[factor] : self._starts[factor + 1]]
        shape = [self._graph._model.cardinality(variable) for variable in self._graph.scope(factor)]
        return row.reshape(shape) if row.size else row


@dataclass(frozen=True, eq=False)
class ExpectedCounts:
    """The factor beliefs of many cases, summed with the cases' weights."""

    counts: FactorBeliefs = field(repr=False)
    """For each factor, an array shaped like its table. It is empty for a structured or sparse factor whose
    table would have more than 2**20 entries."""
    log_likelihoods: NDArray[np.float64] = field(repr=False)
    """For each case, whatever its weight, ln P(case | the tree's evidence); -inf if it is impossible."""
    total_weight: float
    """The weight of the possible cases, which each factor's counts sum to."""
    log_z: float
    """ln Z with the tree's evidence alone, by which the likelihoods were normalised."""


@dataclass(frozen=True, eq=False)
class Region:
    """A set of variables whose joint belief generalised BP keeps."""

    variables: tuple[str, ...]
    counting_number: float
    """The weight of its entropy in the Kikuchi free energy."""
    belief: NDArray[np.float64] = field(repr=False)
    """With an axis for each variable."""


@dataclass(frozen=True, eq=False)
class Result:
    """The answer to one query. Logarithms are natural."""

    method: str
    """The method that ran."""
    exact: bool
    """False for an approximation, even one that has converged."""
    converged: bool
    """Whether the method's own check passed. If not, this is the best answer so far."""
    iterations: int
    seconds: float = field(repr=False)
    residuals: NDArray[np.float64] = field(repr=False)
    """The largest change of a message in each sweep."""
    log_z: float | None
    """The logarithm of the total weight given the evidence: for a Bayesian network, of its probability.

    It is NaN where no estimate has support. `log_z_lower` and `log_z_upper` then say what is known.
    """
    marginals: Marginals = field(repr=False)
    """From each variable, observed ones included, to the probabilities of its states."""
    assignment: Assignment = field(repr=False)
    """With task="map" or "mmap"."""
    log_value: float | None
    """The logarithm of the assignment's weight, which task="mmap" sums over the other variables."""
    factor_beliefs: FactorBeliefs = field(repr=False)
    """With factor_beliefs=True, like `energy` and `entropy`."""
    energy: float | None = field(repr=False)
    entropy: float | None = field(repr=False)
    why_not_exact: str | None = field(repr=False)
    """What stood in the way, where method="auto" fell back to an approximation."""
    joint: NDArray[np.float64] | None = field(repr=False)
    """With `joint`, those variables' joint marginal, with an axis for each."""
    best_assignments: NDArray[np.int32] = field(repr=False)
    """With best=k, the likeliest assignments as rows of state indices, the best first."""
    best_log_values: NDArray[np.float64] = field(repr=False)
    samples: NDArray[np.int32] = field(repr=False)
    """With samples=n, independent draws from the posterior as rows of state indices."""

    # A stored result may lack the fields below, and then reads their defaults from the class.
    details: str | None = field(default=None, repr=False)
    """How the method went about it, in a phrase for people."""
    log_z_lower: float | None = field(default=None, repr=False)
    """Like `log_z_upper`, a bound that holds with certainty, where an approximate method gives one."""
    log_z_upper: float | None = field(default=None, repr=False)
    log_z_standard_error: float | None = field(default=None, repr=False)
    standard_errors: Marginals | None = field(default=None, repr=False)
    """From a sampler, those of `marginals`."""
    effective_samples: float | None = field(default=None, repr=False)
    """From importance sampling, how many populations of equal weight its own are worth."""
    r_hat: float | None = field(default=None, repr=False)
    """From Gibbs sampling, the largest R-hat of any state. Well above 1, the chains disagree."""
    log_value_upper: float | None = field(default=None, repr=False)
    """No assignment has a larger `log_value`."""
    gap: float | None = field(default=None, repr=False)
    """log_value_upper - log_value."""
    proved_optimal: bool = field(default=False, repr=False)
    """Whether the assignment is known to be a likeliest one."""
    regions: tuple[Region, ...] = field(default=(), repr=False)
    """From generalised BP, with factor_beliefs=True."""
    log_value_is_estimate: bool = field(default=False, repr=False)
    """With task="mmap", whether the sum was beyond the limits, so that `log_value` only approximates it."""
    _joint_variables: tuple[int, ...] = field(default=(), repr=False)
    _query: Sequence[int] | None = field(default=None, repr=False)

    @property
    def best(self) -> list[tuple[Assignment, float]]:
        """Each of `best_assignments` by name, with the logarithm of its weight."""
        pairs = zip(self.best_assignments, self.best_log_values.tolist(), strict=True)
        model = self.assignment._graph
        return [(Assignment(model, states, self._query), log_value) for states, log_value in pairs]

    @property
    def free_energy(self) -> float | None:
        """energy - entropy, which is -log_z: Bethe's free energy after BP, and Kikuchi's after GBP."""
        return None if self.log_z is None else -self.log_z

    def to_frame(self) -> Any:
        """A pandas DataFrame: `joint`, `best` or `samples` if asked for, else the marginals or assignment."""
        return frames.result_frame(self)

    def plot(self, ax: Any = None, *, variables: Iterable[Variable] | Variable | None = None) -> Any:
        """Draws the marginals, as bars or, if there are many, as a heat map, and returns the axes."""
        return result_plots.plot_marginals(self, variables, ax)

    def plot_convergence(self, ax: Any = None, *, label: str | None = None) -> Any:
        """Draws `residuals` against the sweeps, and returns the axes."""
        return result_plots.plot_convergence(self, ax, label)

    _repr_html_ = result_html.result_html

    @classmethod
    def _from_fields(
        cls,
        model: FactorGraph,
        fields: dict[str, Any],
        query: Sequence[int] | None = None,
        joint: Sequence[int] = (),
    ) -> Self:
        shape = [model._model.cardinality(variable) for variable in joint]
        fields["joint"] = fields["joint"].reshape(shape) if joint else None
        fields["_joint_variables"], fields["_query"] = tuple(joint), query
        for name in "best_assignments", "samples":
            fields[name] = fields[name].view(np.int32)
        starts, values = fields["marginals"]
        fields["marginals"] = Marginals(model, starts, values, query)
        starts, values = fields["standard_errors"]
        fields["standard_errors"] = Marginals(model, starts, values, query) if len(starts) > 1 else None
        fields["regions"] = tuple(
            Region(
                tuple(map(model._model.variable_name, variables)),
                counting_number,
                belief.reshape([model._model.cardinality(variable) for variable in variables]),
            )
            for variables, counting_number, belief in fields["regions"]
        )
        fields["assignment"] = Assignment(model, fields["assignment"], query)
        fields["factor_beliefs"] = FactorBeliefs(model, *fields["factor_beliefs"])
        return cls(**fields)


@dataclass(frozen=True, eq=False)
class BatchResult:
    """The answers to many cases. Each array has a row for each case."""

    possible: NDArray[np.bool_]
    """False where the evidence is impossible: the marginals are then NaN, and the assignment -1."""
    exact: NDArray[np.bool_]
    converged: NDArray[np.bool_]
    iterations: NDArray[np.int64]
    log_z: NDArray[np.float64] | None
    """As in `Result`, and -inf for an impossible case."""
    marginals: Marginals = field(repr=False)
    """From a variable to an array of shape (cases, states)."""
    assignment: NDArray[np.int32] = field(repr=False)
    """With task="map" or "mmap", the index of each variable's state, or of each queried variable's."""
    log_value: NDArray[np.float64] | None
    index: Any = field(default=None, repr=False)
    """That of the cases, if they were a pandas DataFrame."""
    _query: Sequence[int] | None = field(default=None, repr=False)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each case, and a column for each "variable=state" or variable."""
        return frames.batch_frame(self)

    _repr_html_ = result_html.batch_html

    @classmethod
    def _from_fields(
        cls, model: FactorGraph, fields: dict[str, Any], query: Sequence[int] | None, index: Any
    ) -> Self:
        starts, values = fields["marginals"]
        fields["marginals"] = Marginals(model, starts, values, query)
        for flag in ("possible", "exact", "converged"):
            fields[flag] = fields[flag].view(np.bool_)
        return cls(**fields, index=index, _query=query)
