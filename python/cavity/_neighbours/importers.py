"""Models from pgmpy and pyAgrum."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from cavity._core import InputError
from cavity._extras import require
from cavity.model import FactorGraph


def from_pgmpy(network: Any) -> FactorGraph:
    """Converts pgmpy's `DiscreteBayesianNetwork`, `DiscreteMarkovNetwork`, `FactorGraph` or `JunctionTree`.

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
    names = add_labelled(model, {node: states[node] for node in network.nodes if node in states} | states)
    for factor in factors:
        scope = [names[label] for label in factor.variables]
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


def from_pyagrum(network: Any) -> FactorGraph:
    """Converts pyAgrum's `BayesNet` or `MarkovRandomField`. Variables keep their names and their labels."""
    gum = require("pyagrum", "pyagrum")
    is_bayesian = isinstance(network, gum.BayesNet)
    if not is_bayesian and not isinstance(network, gum.MarkovRandomField):
        raise InputError(
            f"expected a BayesNet or a MarkovRandomField of pyAgrum, but got {type(network).__name__}"
        )
    nodes = sorted(network.nodes())
    model = FactorGraph()
    names = add_labelled(model, {each.name(): each.labels() for each in map(network.variable, nodes)})
    for tensor in map(network.cpt, nodes) if is_bayesian else map(network.factor, network.factors()):
        scope = [names[name] for name in reversed(tensor.names)]  # The order of its axes.
        written_out = gum.Tensor()  # A gate or a noisy OR stores no table for `toarray` to read.
        for name in tensor.names:
            written_out.add(network.variable(name))
        table = written_out.fillWith(tensor).toarray()
        if is_bayesian:
            model.add_conditional(scope[-1], scope[:-1], table)
        else:
            model.add_factor(scope, table)
    return model


def add_labelled(model: FactorGraph, states: Mapping[Any, int | Sequence[Any]]) -> dict[Hashable, str]:
    """Gives an empty model a variable for each label, and returns their names, which are `str(label)`.

    Labels 0 to n - 1 become those very indices, since cavity reads a number as an index.
    """
    labels = list(states)
    numbers = [label for label in labels if isinstance(label, Integral)]
    are_indices = sorted(map(int, numbers)) == list(range(len(labels)))
    if are_indices:
        labels.sort()
    elif numbers:
        model._model.refuse_numbers()
    name = model._model.variable_name
    return {
        label: name(model.add_variable(None if are_indices else str(label), _names_or_count(states[label])))
        for label in labels
    }


def _names_or_count(states: Any) -> Any:
    if isinstance(states, str) or not isinstance(states, Iterable):
        return states
    names = [str(state) for state in states]
    return len(names) if names == [str(index) for index in range(len(names))] else names
