"""Models from and to pyAgrum. The axes of its tables run in the reverse order of their variables' names."""

from typing import Any

from cavity._core import InputError
from cavity._exchange import add_labelled, choose_kind, merged_tables, plain_tables
from cavity._extras import require
from cavity.model import FactorGraph


def from_pyagrum(network: Any) -> FactorGraph:
    """From a `BayesNet` or a `MarkovRandomField` of pyAgrum. Variables keep their names and their labels."""
    gum = require("pyagrum", "pyagrum")
    is_bayesian = isinstance(network, gum.BayesNet)
    if not is_bayesian and not isinstance(network, gum.MarkovRandomField):
        raise InputError(
            f"expected a BayesNet or a MarkovRandomField of pyAgrum, but got {type(network).__name__}"
        )
    nodes = sorted(network.nodes())
    model = FactorGraph()
    index = add_labelled(model, {each.name(): each.labels() for each in map(network.variable, nodes)})
    for tensor in map(network.cpt, nodes) if is_bayesian else map(network.factor, network.factors()):
        scope = [index[name] for name in reversed(tensor.names)]
        written_out = gum.Tensor()  # A gate or a noisy OR stores no table for `toarray` to read.
        for name in tensor.names:
            written_out.add(network.variable(name))
        table = written_out.fillWith(tensor).toarray()
        if is_bayesian:
            model.add_conditional(scope[-1], scope[:-1], table)
        else:
            model.add_factor(scope, table)
    return model


def to_pyagrum(model: FactorGraph, kind: str) -> Any:
    gum = require("pyagrum", "pyagrum")
    is_bayesian = choose_kind(model, kind, ["markov"]) == "bayesian"
    network = gum.BayesNet() if is_bayesian else gum.MarkovRandomField()
    names = model.variables
    for variable, name in enumerate(names):
        network.add(gum.LabelizedVariable(name, name, model.states(variable)))
    network.beginTopologyTransformation()
    tables = plain_tables(model) if is_bayesian else merged_tables(model)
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
