"""What the converters to and from other libraries share: models as named variables and plain tables."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cavity._core import InputError, LimitError

if TYPE_CHECKING:
    from cavity.model import FactorGraph

Table = tuple[list[int], NDArray[np.float64]]
"""A scope, and weights with an axis for each of its variables."""


def add_labelled(model: "FactorGraph", states: Mapping[Any, int | Sequence[Any]]) -> dict[Hashable, int]:
    """Gives an empty model a variable for each label, named `str(label)`, and returns their indices.

    Labels 0 to n - 1 become those very indices, since cavity reads a number as an index.
    """
    labels = list(states)
    numbers = [label for label in labels if isinstance(label, Integral)]
    are_indices = sorted(map(int, numbers)) == list(range(len(labels)))
    if are_indices:
        labels.sort()
    elif numbers:
        warnings.warn(
            f"the variables are not numbered 0 to {len(labels) - 1}, so name them as text: "
            f"'{numbers[0]}' is the variable of that name, but {numbers[0]} is an index",
            stacklevel=3,
        )
    return {
        label: model.add_variable(None if are_indices else str(label), _names_or_count(states[label]))
        for label in labels
    }


def _names_or_count(states: Any) -> Any:
    if isinstance(states, str) or not isinstance(states, Iterable):
        return states
    names = [str(state) for state in states]
    return len(names) if names == [str(index) for index in range(len(names))] else names


def state_labels(model: "FactorGraph", variable: int) -> list[Any]:
    """The names of the states, or their indices where they have none."""
    names = model.states(variable)
    return names if model._model.has_state_names(variable) else list(range(len(names)))


def choose_kind(model: "FactorGraph", kind: str, others: Sequence[str]) -> str:
    kinds = ["auto", "bayesian", *others]
    if kind not in kinds:
        raise InputError(f"unknown kind {kind!r}; the choices are {', '.join(kinds)}")
    if kind == "bayesian" and not model.is_bayesian_network:
        raise InputError("this model is not a Bayesian network; use kind='markov'")
    return kind if kind != "auto" else "bayesian" if model.is_bayesian_network else "markov"


def plain_tables(model: "FactorGraph") -> list[Table]:
    """Every factor written out. A conditional has its child last."""
    return [
        (scope := model.scope(factor), _written_out(model, factor, scope))
        for factor in range(model.factor_count)
    ]


def _written_out(model: "FactorGraph", factor: int, scope: list[int]) -> NDArray[np.float64]:
    table: NDArray[np.float64] = model.potential(factor).to_table()
    return table if scope else table.reshape(())


def merged_tables(model: "FactorGraph") -> list[Table]:
    """The same product, with one table for each set of variables, none empty, and every variable in one.

    pyAgrum refuses a second factor on the same variables, and pgmpy keeps factors in sets.
    """
    merged: dict[frozenset[int], Table] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        for scope, table in plain_tables(model):
            if (twin := merged.get(frozenset(scope))) is not None:
                table = twin[1] * table.transpose([scope.index(variable) for variable in twin[0]])
                scope = twin[0]
            merged[frozenset(scope)] = scope, table
        _, constant = merged.pop(frozenset(), (None, 1.0))
        tables = list(merged.values())
        alone = set(range(model.variable_count)).difference(*merged)
        tables += [([variable], np.ones(model._model.cardinality(variable))) for variable in sorted(alone)]
        tables[:1] = [(scope, table * constant) for scope, table in tables[:1]]
    for scope, table in tables:
        if not 0 < table.max() < np.inf:
            names = ", ".join(map(model._model.variable_name, scope))
            raise LimitError(
                f"the weights on {names} are all zero or too large for a float64; "
                "subtract their maximum from logarithms"
            )
    return tables
