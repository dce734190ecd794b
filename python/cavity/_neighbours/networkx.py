"""Pairwise models from NetworkX graphs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cavity import factors
from cavity._core import InputError, Potential
from cavity._extras import require
from cavity._neighbours.importers import add_labelled
from cavity.model import FactorGraph


def from_networkx(
    graph: Any, *, unary: Any = None, pairwise: Any = "pairwise", states: Any = None, log: bool = False
) -> FactorGraph:
    """A variable for each node, named `str(node)`, and a factor for each edge and each unary table.

    Each keyword is the name of an attribute, one value for all, a mapping from nodes or from pairs (u, v),
    or a function of `(node, attributes)` or `(u, v, attributes)`. The attributes "unary" and "states" are
    read by default; the tables give the number of states where nothing else does. A pairwise table has a row
    for each state of u. With `log`, tables hold natural logarithms.
    """
    if not isinstance(graph, require("networkx", "networkx").Graph):
        raise InputError(f"expected a graph of NetworkX, but got {type(graph).__name__}")
    converted: dict[int, tuple[Any, Potential]] = {}  # A table that many share is stored once.

    def potential(table: Any, scope: tuple[Any, ...]) -> Potential:
        try:
            if id(table) not in converted:
                made = table if isinstance(table, Potential) else factors.table(table, log=log)
                converted[id(table)] = table, made
            if len(shape := (made := converted[id(table)][1]).shape) != len(scope):
                raise InputError(f"expected a table with an axis for each node, but got the shape {shape}")
        except InputError as error:
            raise InputError(f"{_describe(scope)}: {error}") from None
        return made

    tables = [((node,), table) for node, table in _by_node(graph, unary, "unary").items()]
    tables += _by_edge(graph, pairwise)
    potentials = [(scope, potential(table, scope)) for scope, table in tables]
    sizes = {
        node: size for scope, each in potentials[::-1] for node, size in zip(scope, each.shape, strict=True)
    }
    sizes |= _by_node(graph, states, "states")
    if lacking := [node for node in graph if node not in sizes]:
        raise InputError(f"node {lacking[0]!r} has no table to give its number of states; pass states=")

    model = FactorGraph()
    names = add_labelled(model, {node: sizes[node] for node in graph})
    for scope, each in potentials:
        try:
            model._model.add_factor([names[node] for node in scope], each)
        except InputError as error:
            raise InputError(f"{_describe(scope)}: {error}") from None
    return model


def _describe(scope: tuple[Any, ...]) -> str:
    return f"node {scope[0]!r}" if len(scope) == 1 else f"edge {scope!r}"


def _by_node(graph: Any, given: Any, default: str) -> dict[Any, Any]:
    if given is None or isinstance(given, str):
        values = dict(graph.nodes(data=given or default))
        if given and values and all(value is None for value in values.values()):
            raise InputError(f"no node has the attribute {given!r}")
    elif isinstance(given, Mapping):
        if strangers := [node for node in given if node not in graph]:
            raise InputError(f"{default} is given for {strangers[0]!r}, which is not a node")
        values = dict(given)
    elif callable(given):
        values = {node: given(node, attributes) for node, attributes in graph.nodes(data=True)}
    else:
        values = dict.fromkeys(graph, given)
    return {node: value for node, value in values.items() if value is not None}


def _by_edge(graph: Any, given: Any) -> list[tuple[tuple[Any, ...], Any]]:
    is_directed = graph.is_directed()
    if isinstance(given, Mapping):
        for pair in given:
            if not isinstance(pair, tuple) or len(pair) != 2 or not graph.has_edge(*pair):
                raise InputError(f"pairwise is given for {pair!r}, which is not an edge")
        for u, v in graph.edges():
            if (u, v) not in given and (is_directed or (v, u) not in given):
                raise InputError(f"pairwise has no table for the edge {(u, v)!r}")
        return list(given.items())
    if callable(given):
        return [((u, v), given(u, v, attributes)) for u, v, attributes in graph.edges(data=True)]

    tables: list[tuple[tuple[Any, ...], Any]] = []
    for u, v, attributes in graph.edges(data=True):
        if (table := attributes.get(given) if isinstance(given, str) else given) is None:
            raise InputError(f"edge {(u, v)!r} has no attribute {given!r}; set it, or pass pairwise=")
        if not is_directed and not (tables and table is tables[-1][1]) and not _is_symmetric(table):
            raise InputError(
                f"the table of edge {(u, v)!r} is not symmetric, and an undirected graph forgets which end "
                "came first; use a DiGraph, or pass pairwise={(u, v): table}"
            )
        tables.append(((u, v), table))
    return tables


def _is_symmetric(table: Any) -> bool:
    """Also returns True for anything that is not a matrix of numbers, which a later check refuses."""
    try:
        array = table.to_table(log=True) if isinstance(table, Potential) else np.asarray(table, np.float64)
    except (TypeError, ValueError):
        return True
    if array.ndim != 2 or np.array_equal(array, array.T):
        return True
    return array.shape == array.T.shape and np.allclose(array, array.T, rtol=1e-12, atol=0, equal_nan=True)
