"""Models for pgmpy and pyAgrum, as named variables and plain tables."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cavity._arrays import as_text
from cavity._core import InputError, LimitError, Model
from cavity._extras import require

Table = tuple[list[int], NDArray[np.float64]]
"""A scope, and weights with an axis for each of its variables."""


def to_pgmpy(model: Model, kind: str) -> Any:
    models, discrete = require("pgmpy.models", "pgmpy"), require("pgmpy.factors.discrete", "pgmpy")
    kind = _choose_kind(model, kind, ["markov", "factor-graph"])
    names = model.variable_names()

    def states_of(scope: list[int]) -> dict[str, list[Any]]:
        return {names[variable]: model.state_labels(variable) for variable in scope}

    classes = {"bayesian": "DiscreteBayesianNetwork", "markov": "DiscreteMarkovNetwork"}
    network = getattr(models, classes.get(kind, "FactorGraph"))()
    network.add_nodes_from(names)
    if kind == "bayesian":
        for scope, table in _plain_tables(model):
            *parents, child = states = states_of(scope)
            *sizes, size = table.shape
            network.add_edges_from([(parent, child) for parent in parents])
            columns = table.reshape(-1, size).T
            network.add_cpds(discrete.TabularCPD(child, size, columns, parents, sizes, states))
        return network
    factors = []
    for scope, table in _merged_tables(model):
        states = states_of(scope)
        factors.append(factor := discrete.DiscreteFactor(list(states), table.shape, table, states))
        edges = combinations(states, 2) if kind == "markov" else ((name, factor) for name in states)
        network.add_edges_from(list(edges))
    network.add_factors(*factors)
    return network


def to_pyagrum(model: Model, kind: str) -> Any:
    """Converts a model. The axes of pyAgrum's tables run in the reverse order of their variables' names."""
    gum = require("pyagrum", "pyagrum")
    is_bayesian = _choose_kind(model, kind, ["markov"]) == "bayesian"
    network = gum.BayesNet() if is_bayesian else gum.MarkovRandomField()
    names = model.variable_names()
    for variable, name in enumerate(names):
        network.add(gum.LabelizedVariable(name, name, list(map(str, model.state_labels(variable)))))
    network.beginTopologyTransformation()
    tables = _plain_tables(model) if is_bayesian else _merged_tables(model)
    for scope, _ in tables:
        if is_bayesian:
            for parent in scope[:-1]:
                network.addArc(parent, scope[-1])
        else:
            network.addFactor([names[variable] for variable in scope])
    network.endTopologyTransformation()
    for scope, table in tables:
        tensor = network.cpt(scope[-1]) if is_bayesian else network.factor(set(scope))
        axes = [scope.index(network.idFromName(name)) for name in reversed(tensor.names)]
        tensor.fillWith(table.transpose(axes).ravel().tolist())
    return network


def _choose_kind(model: Model, kind: str, others: Sequence[str]) -> str:
    kinds = ["auto", "bayesian", *others]
    if as_text(kind, "kind") not in kinds:
        raise InputError(f"unknown kind {kind!r}; the choices are {', '.join(kinds)}")
    if kind == "bayesian" and not model.is_bayesian_network():
        raise InputError("this model is not a Bayesian network; use kind='markov'")
    return kind if kind != "auto" else "bayesian" if model.is_bayesian_network() else "markov"


def _plain_tables(model: Model) -> list[Table]:
    """Every factor written out. A conditional has its child last."""
    tables = []
    for factor in range(model.factor_count):
        scope, potential = model.scope(factor), model.potential(factor)
        tables.append((scope, table := potential.to_table()))
        if not table.all():
            _refuse_lost_weights(model, scope, table, potential.to_table(log=True) > -np.inf)
    return tables


def _refuse_lost_weights(model: Model, scope: list[int], table: Any, is_positive: Any) -> None:
    """A weight that underflowed would become a hard zero, which no other factor can outweigh."""
    if np.any(is_positive & (table == 0)):
        names = ", ".join(map(model.variable_name, scope))
        raise LimitError(f"a weight on {names} is too small for a float64; set it to zero, or raise it")


def _merged_tables(model: Model) -> list[Table]:
    """The same product, with one table for each set of variables, none empty, and every variable in one.

    pyAgrum refuses a second factor on the same variables, and pgmpy keeps factors in sets.
    """
    merged: dict[frozenset[int], Table] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        for scope, table in _plain_tables(model):
            if (twin := merged.get(frozenset(scope))) is not None:
                turned = table.transpose([scope.index(variable) for variable in twin[0]])
                scope, table = twin[0], twin[1] * turned
                _refuse_lost_weights(model, scope, table, (twin[1] > 0) & (turned > 0))
            merged[frozenset(scope)] = scope, table
        _, constant = merged.pop(frozenset(), (None, 1.0))
        tables = list(merged.values())
        alone = set(range(model.variable_count)).difference(*merged)
        tables += [([variable], np.ones(model.cardinality(variable))) for variable in sorted(alone)]
        tables[:1] = [(scope, table * constant) for scope, table in tables[:1]]
    for scope, table in tables:
        if not 0 < table.max() < np.inf:
            names = ", ".join(map(model.variable_name, scope))
            raise LimitError(
                f"the weights on {names} are all zero or too large for a float64; "
                "subtract their maximum from logarithms"
            )
    return tables
