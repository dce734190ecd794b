"""Discrete models."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core, factors
from cavity._arrays import as_count, as_indices, as_integers, as_path, as_reals, as_text
from cavity._core import InputError, Potential
from cavity._display import drawings, model_html
from cavity._neighbours import exporters

Variable = str | int
"""A variable's name or its index."""

Evidence = Mapping[Any, Any]
"""From a variable to its state (a name or an index), or to a likelihood for each of its states."""


class FactorGraph:
    """A distribution in proportion to a product of factors, each a function of a few discrete variables.

    >>> model = FactorGraph()
    >>> rain = model.add_variable("rain", ["no", "yes"])
    >>> spins = model.add_variables(3, states=2)
    >>> _ = model.add_factors([[0, 1], [1, 2], [2, 3]], [[2, 1], [1, 2]])
    >>> model
    <FactorGraph of 4 variables and 3 factors>
    """

    def __init__(self) -> None:
        self._model = _core.Model()

    @classmethod
    def _wrap(cls, model: _core.Model) -> Self:
        graph = cls()
        graph._model = model
        return graph

    def add_variable(self, name: str | None = None, states: int | Iterable[object] = 2) -> int:
        """Adds a variable with a number of states, or with a list of their names, and returns its index."""
        if name is not None and not isinstance(name, str):
            raise InputError(f"a variable's name must be text, but got {name!r}; the states come second")
        name = as_text(name or "", "a variable's name")
        if _is_many(states):
            return self._model.add_named_states(name, [as_text(str(state), "a state") for state in states])
        if isinstance(states, str):
            raise InputError(f"states must be a number or a list of names, but got {states!r}")
        return self._model.add_variable(as_count(cast(int, states), "states"), name)

    def add_variables(self, shape: int | Sequence[int], states: ArrayLike = 2) -> NDArray[np.int64]:
        """Adds unnamed variables and returns their indices, in an array of this shape.

        `states` is one number for all of them, or an array of that shape.
        """
        sizes = as_integers(shape, "shape", np.uint32).ravel().tolist()
        count = as_count(np.prod(sizes, dtype=object), "the number of variables")
        counts = as_integers(states, "states", np.uint32)
        if counts.ndim != 0 and list(counts.shape) != sizes:
            raise InputError(
                f"states must be a number or have the shape {tuple(sizes)}, but has {counts.shape}"
            )
        first = self._model.add_variables(count, counts)
        return np.arange(first, first + count, dtype=np.int64).reshape(sizes)

    def add_factor(
        self, scope: Iterable[Variable] | Variable, potential: Potential | ArrayLike, *, log: bool = False
    ) -> int:
        """Adds a factor and returns its index.

        `potential` comes from `cavity.factors`, or is a table with an axis for each variable of the scope.
        With `log`, the table holds natural logarithms.
        """
        if scope is None:
            raise InputError("a scope is a list of variables, but got None")
        if isinstance(potential, Potential):
            _refuse_log(log)
            return self._model.add_factor(scope, potential)
        return self._model.add_table(scope, as_reals(potential, "a table"), bool(log))

    def add_factors(
        self,
        scopes: ArrayLike,
        potential: Potential | ArrayLike,
        *,
        log: bool = False,
        strengths: ArrayLike | None = None,
    ) -> range:
        """Adds a factor for each row of variable indices in `scopes`, and returns their indices.

        `potential` is one that all of them share, or an array of tables with a first axis that runs over the
        factors. A flat `scopes` gives factors of one variable each. `strengths` has a number for each
        factor, which multiplies the costs of the shared potential: the factor is the potential to that power.
        """
        rows = as_indices(scopes, "scopes")
        if rows.ndim not in (1, 2):
            raise InputError(f"scopes must have the shape (factors, arity), but has {rows.shape}")
        arity = rows.shape[1] if rows.ndim == 2 else 1
        if isinstance(potential, Potential):
            _refuse_log(log)
        else:
            tables = as_reals(potential, "tables")
            if tables.ndim == arity + 1:
                if strengths is not None:
                    raise InputError("strengths need one potential that all the factors share")
                if len(tables) != len(rows):
                    raise InputError(f"there are {len(rows)} scopes, but {len(tables)} tables")
                return range(self._model.add_tables(rows, tables, bool(log)), self.factor_count)
            potential = factors.table(tables, log=log)
        if len(potential.shape) != arity:
            raise InputError(
                f"each scope has {arity} variables, but the potential has the shape {potential.shape}"
            )
        if strengths is None:
            return range(self._model.add_factors(rows, potential), self.factor_count)
        powers = as_reals(strengths, "strengths")
        if powers.ndim != 1:
            raise InputError(
                f"strengths must be flat, with one for each scope, but have the shape {powers.shape}"
            )
        return range(self._model.add_powers(rows, potential, powers), self.factor_count)

    def add_conditional(
        self, child: Variable, parents: Iterable[Variable] | Variable, table: Potential | ArrayLike
    ) -> int:
        """Adds P(child | parents) to a Bayesian network and returns the factor's index.

        The table has an axis for each parent and a last one for the child. Rows that miss 1 by rounding are
        normalised. A potential, such as `factors.noisy_or`, is used as it is.
        """
        family = [*parents, child] if _is_many(parents) else [parents, child]
        scope = self._model.variables(family)
        if isinstance(table, Potential):
            factor = self._model.add_factor(family, table)
            self._model.mark_conditional(factor)
            return factor
        return self._model.add_conditional(scope, self._rows_of(table, child, scope))

    def _rows_of(self, table: ArrayLike, child: Variable, family: list[int]) -> NDArray[np.float64]:
        rows = as_reals(table, "a table")
        shape = tuple(self._model.cardinality(variable) for variable in family)
        if rows.shape != shape:
            raise InputError(
                f"the table of {child!r} must have the shape {shape}, the child last, but has {rows.shape}"
            )
        return rows

    def do(self, settings: Evidence) -> Self:
        """A new model in which these variables are set, to states or distributions, by force."""
        return self._wrap(self._model.intervene(settings))

    def with_conditional(self, child: Variable, table: Potential | ArrayLike) -> Self:
        """A new model with another P(child | the same parents), given as to `add_conditional`."""
        factor = self._model.conditional_of(index := self.index(child))
        if isinstance(table, Potential):
            return self.with_potential(factor, table)
        return self._wrap(
            self._model.with_conditional(index, self._rows_of(table, child, self.scope(factor)))
        )

    def with_potential(self, factor: int, potential: Potential | ArrayLike, *, log: bool = False) -> Self:
        """A new model in which one factor has another table or potential."""
        if isinstance(potential, Potential):
            _refuse_log(log)
        else:
            potential = factors.table(potential, log=log)
        return self._wrap(self._model.with_potential(as_count(factor, "a factor's index"), potential))

    @property
    def variable_count(self) -> int:
        return self._model.variable_count

    @property
    def factor_count(self) -> int:
        return self._model.factor_count

    @property
    def variables(self) -> list[str]:
        """The names, in order. A variable without one goes by its index."""
        return self._model.variable_names()

    @property
    def cardinalities(self) -> NDArray[np.int64]:
        """The number of states of each variable."""
        return self._model.cardinalities().astype(np.int64)

    @property
    def is_bayesian_network(self) -> bool:
        """Whether the factors are one normalised conditional for each variable, with no directed cycle."""
        return self._model.is_bayesian_network()

    def index(self, variable: Variable) -> int:
        """The index of a variable that is given by name or by index."""
        return self._model.variable(variable)

    def states(self, variable: Variable) -> list[str]:
        """The names of a variable's states, in order."""
        return list(map(str, self._model.state_labels(self.index(variable))))

    def scope(self, factor: int) -> list[int]:
        """The indices of a factor's variables, in the order of its axes."""
        return self._model.scope(as_count(factor, "a factor's index"))

    def potential(self, factor: int) -> Potential:
        """A factor's function; `to_table()` writes it out."""
        return self._model.potential(as_count(factor, "a factor's index"))

    def log_value(self, assignment: Evidence | ArrayLike) -> float:
        """The logarithm of the product of all factors at a state for each variable: a mapping or a row."""
        if hasattr(assignment, "keys") and (  # A pandas Series is a row unless it has labels.
            isinstance(assignment, Mapping) or list(assignment.keys()) != list(range(self.variable_count))
        ):
            assignment = self._row_of(assignment)
        return self._model.log_value(as_integers(assignment, "an assignment", np.uint32))

    def _row_of(self, assignment: Any) -> NDArray[np.int32]:
        row = self._model.observed_states(assignment)
        for variable in np.flatnonzero(row < 0).tolist():  # The answer to a query lists only some of its own.
            if (state := assignment.get(name := self._model.variable_name(variable))) is None:
                raise InputError(f"the assignment lacks {name!r}")
            row[variable] = self._model.case_state(variable, state)
        return row

    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Writes the format that the path names: uai, fg or dot, or for a Bayesian network bif or xmlbif."""
        self._model.save(as_path(path), _as_format(format))

    def to_pgmpy(self, kind: str = "auto") -> Any:
        """Converts to pgmpy. `kind` is "bayesian" (the default if it is one), "markov" or "factor-graph"."""
        return exporters.to_pgmpy(self._model, kind)

    def to_pyagrum(self, kind: str = "auto") -> Any:
        """Converts to pyAgrum. `kind` is "bayesian" (the default if this is one) or "markov"."""
        return exporters.to_pyagrum(self._model, kind)

    def plot(
        self, ax: Any = None, *, around: Iterable[Variable] | Variable | None = None, depth: int = 2
    ) -> Any:
        """Draws the graph, or what lies within `depth` factors `around` some variables. Returns the axes."""
        return drawings.draw_factor_graph(self._model, around, depth, ax)

    def copy(self) -> Self:
        """An independent model. Memory is shared until one of the two changes."""
        return self._wrap(self._model.snapshot())

    __copy__ = copy

    def __repr__(self) -> str:
        return f"<FactorGraph of {self.variable_count} variables and {self.factor_count} factors>"

    def _repr_html_(self) -> str:
        return model_html.model_html(self._model)


def load(path: str | os.PathLike[str], format: str | None = None) -> FactorGraph:
    """Reads a .uai, .LG, .bif, .xmlbif, .net or .fg file, gzipped or not.

    `format` overrides the extension. "uai-pyagrum", "uai-pgmpy" and "uai-standard" name the tables' order.
    """
    return FactorGraph._wrap(_core.load_model(as_path(path), _as_format(format)))


def load_evidence(path: str | os.PathLike[str], model: FactorGraph) -> dict[str, Any]:
    """Reads a UAI .evid file or a JSON object, into the form that `infer` takes."""
    evidence: dict[str, Any] = {}
    for variable, given in _core.load_evidence(as_path(path), check_model(model)._model):
        name = model._model.variable_name(variable)
        value = model._model.state_name(variable, given) if isinstance(given, int) else given
        if evidence.setdefault(name, value) != value:
            raise InputError(f"{path}: variable {name!r} is given twice, as {evidence[name]!r} and {value!r}")
    return evidence


def check_model(model: object) -> FactorGraph:
    if not isinstance(model, FactorGraph):
        raise InputError(
            f"expected a FactorGraph, but got {type(model).__name__}; cavity.load reads one from a file"
        )
    return model


def _is_many(value: object) -> TypeGuard[Iterable[Any]]:
    """Text is one value, and so is an array with no axis."""
    if isinstance(value, (int, str, bytes)):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def _as_format(name: str | None) -> str | None:
    return None if name is None else as_text(name, "format")


def _refuse_log(log: bool) -> None:
    if log:
        raise InputError("log applies to a table given as an array; a potential has its own scale")


def load_query(path: str | os.PathLike[str], model: FactorGraph) -> list[str]:
    """Reads a UAI .query file, as the names that `infer` takes for its `query`."""
    core = check_model(model)._model
    return list(map(core.variable_name, _core.load_query(as_path(path), core)))


def query_indices(
    model: FactorGraph, query: Iterable[Variable] | Variable | None, task: object
) -> list[int] | None:
    """The variables of a query, each of them once."""
    if query is not None:
        return list(dict.fromkeys(model._model.variables(query)))
    if isinstance(task, str) and task.lower() == "mmap":
        raise InputError("the task 'mmap' needs query=, the variables to maximise over; 'map' takes them all")
    return None
