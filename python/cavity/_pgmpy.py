"""Models from and to pgmpy."""

from itertools import combinations
from typing import Any

import numpy as np

from cavity._core import InputError
from cavity._exchange import add_labelled, choose_kind, merged_tables, plain_tables, state_labels
from cavity._extras import require
from cavity.model import FactorGraph


def from_pgmpy(network: Any) -> FactorGraph:
    """From a `DiscreteBayesianNetwork`, `DiscreteMarkovNetwork`, `FactorGraph` or `JunctionTree` of pgmpy.

    Variables and states keep their names, as text.
    """
    models = require("pgmpy.models", "pgmpy")
    is_bayesian = isinstance(network, models.DiscreteBayesianNetwork)
    if not is_bayesian and not isinstance(
        network, (models.DiscreteMarkovNetwork, models.FactorGraph, models.ClusterGraph)
    ):
        raise InputError(
            "expected a discrete Bayesian network, Markov network, factor graph or junction tree of pgmpy, "
            f"but got {type(network).__name__}"
        )
    try:
        network.check_model()
    except ValueError as error:
        raise InputError(f"pgmpy finds fault with this model: {error}") from None

    factors = network.get_cpds() if is_bayesian else network.get_factors()
    states: dict[Any, list[Any]] = {}
    for factor in factors:
        for label in factor.variables:
            if label not in states or _are_unnamed(states[label]):
                states[label] = list(factor.state_names[label])
    model = FactorGraph()
    index = add_labelled(model, {node: states[node] for node in network.nodes if node in states} | states)
    for factor in factors:
        scope = [index[label] for label in factor.variables]
        orders = [_order(label, states[label], list(factor.state_names[label])) for label in factor.variables]
        table = np.asarray(factor.values, np.float64)[np.ix_(*orders)]
        if is_bayesian:
            model.add_conditional(scope[0], scope[1:], np.moveaxis(table, 0, -1))
        else:
            model.add_factor(scope, table)
    return model


def _are_unnamed(states: list[Any]) -> bool:
    return states == list(range(len(states)))


def _order(label: Any, states: list[Any], listed: list[Any]) -> list[int]:
    """Where a factor, which has its own list of a variable's states, keeps each of `states`."""
    places = {state: place for place, state in enumerate(listed)}
    if places.keys() == set(states):
        return [places[state] for state in states]
    if _are_unnamed(listed):
        return listed
    raise InputError(f"{label!r} has the states {states} in one factor, but {listed} in another")


def to_pgmpy(model: FactorGraph, kind: str) -> Any:
    models, discrete = require("pgmpy.models", "pgmpy"), require("pgmpy.factors.discrete", "pgmpy")
    kind = choose_kind(model, kind, ["markov", "factor-graph"])
    names = model.variables

    def states_of(scope: list[int]) -> dict[str, list[Any]]:
        return {names[variable]: state_labels(model, variable) for variable in scope}

    classes = {"bayesian": "DiscreteBayesianNetwork", "markov": "DiscreteMarkovNetwork"}
    network = getattr(models, classes.get(kind, "FactorGraph"))()
    network.add_nodes_from(names)
    if kind == "bayesian":
        for scope, table in plain_tables(model):
            *parents, child = states = states_of(scope)
            *sizes, size = table.shape
            network.add_edges_from([(parent, child) for parent in parents])
            columns = table.reshape(-1, size).T
            network.add_cpds(discrete.TabularCPD(child, size, columns, parents, sizes, states))
        return network
    factors = []
    for scope, table in merged_tables(model):
        states = states_of(scope)
        factors.append(factor := discrete.DiscreteFactor(list(states), table.shape, table, states))
        edges = combinations(states, 2) if kind == "markov" else ((name, factor) for name in states)
        network.add_edges_from(list(edges))
    network.add_factors(*factors)
    return network
