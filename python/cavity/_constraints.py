"""The formulas and graphs of `cavity.survey`."""

import os
from collections.abc import Iterable
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_indices, as_integers, as_path, as_real, as_seed
from cavity._core import InputError
from cavity._display.html import attributes_html

Path = str | os.PathLike[str]


class Formula:
    """Clauses of DIMACS literals: variables count from 1, and a minus sign negates.

    `clauses` is any iterable of iterables, or an array with a clause in each row.
    """

    def __init__(self, clauses: Iterable[Iterable[int]], variable_count: int | None = None) -> None:
        literals: ArrayLike
        lengths: ArrayLike
        if isinstance(clauses, np.ndarray) and clauses.ndim == 2:
            literals, lengths = clauses.ravel(), np.full(len(clauses), clauses.shape[1])
        else:
            try:
                rows = [row if isinstance(row, list | tuple) else list(row) for row in clauses]
            except TypeError:
                raise InputError("clauses must be lists of literals, as in [[1, -2], [2, 3]]") from None
            literals, lengths = list(chain.from_iterable(rows)), list(map(len, rows))
        declared = 0 if variable_count is None else as_count(variable_count, "variable_count")
        self.__setstate__((declared, literals, lengths))
        if variable_count is not None and self.variable_count > declared:
            raise InputError(f"the formula has {declared} variables, but uses variable {self.variable_count}")

    @classmethod
    def _of(cls, core: _core.Formula) -> Self:
        formula = cls.__new__(cls)
        formula._core = core
        return formula

    @property
    def variable_count(self) -> int:
        return self._core.variable_count

    @property
    def clause_count(self) -> int:
        return self._core.clause_count

    @property
    def literals(self) -> NDArray[np.int32]:
        """All the clauses' literals, end to end. Clause c is `literals[starts[c]:starts[c + 1]]`."""
        return self._core.literals()

    @property
    def starts(self) -> NDArray[np.int64]:
        """Where each clause begins in `literals`, and where the last ends."""
        return self._core.starts()

    @property
    def clauses(self) -> list[list[int]]:
        literals, starts = self.literals.tolist(), self.starts.tolist()
        return [literals[starts[c] : starts[c + 1]] for c in range(self.clause_count)]

    def is_satisfied_by(self, assignment: ArrayLike) -> bool:
        """`assignment[v - 1]` is the truth value of variable v."""
        values = as_integers(assignment, "assignment", np.uint8)
        if values.shape != (self.variable_count,) or values.max(initial=0) > 1:
            raise InputError(
                f"assignment must hold a truth value for each of {self.variable_count} variables"
            )
        return self._core.is_satisfied_by(values)

    def save(self, path: Path) -> None:
        """Writes a DIMACS .cnf file, compressed if the name ends in .gz."""
        self._core.save(as_path(path))

    def __repr__(self) -> str:
        return f"<Formula: {self.variable_count} variables, {self.clause_count} clauses>"

    def __getstate__(self) -> tuple[int, ArrayLike, ArrayLike]:
        return self.variable_count, self.literals, np.diff(self.starts)

    def __setstate__(self, state: tuple[int, ArrayLike, ArrayLike]) -> None:
        count, literals, lengths = state
        numbers = as_integers(literals, "clauses", np.int32)
        if numbers.ndim != 1:
            raise InputError("a literal must be one number, as in [[1, -2], [2, 3]]")
        self._core = _core.Formula(count, numbers, as_integers(lengths, "lengths", np.uint32))

    _repr_html_ = attributes_html("variable_count", "clause_count")


class Graph:
    """Pairs of vertices, which count from 0. An edge that repeats, in either direction, is kept once.

    `edges` may also be a SciPy sparse adjacency matrix, or a NetworkX graph whose nodes are 0 to n - 1.
    """

    def __init__(self, edges: Any, vertex_count: int | None = None) -> None:
        least = 0
        if hasattr(edges, "tocoo"):
            least = max(edges.shape)
            edges = np.transpose(edges.nonzero())
        elif hasattr(edges, "number_of_nodes"):
            if set(edges) != set(range(least := len(edges))):
                raise InputError("number the nodes from 0, as networkx.convert_node_labels_to_integers does")
            edges = list(edges.edges())
        elif isinstance(edges, Iterable) and not hasattr(edges, "__array__"):
            edges = list(edges)
        ends = as_indices(edges, "edges")
        if ends.shape != (0,) and (ends.ndim != 2 or ends.shape[1] != 2):
            raise InputError(f"edges must have the shape (edges, 2), but has {ends.shape}")
        if vertex_count is None:
            self._core = _core.Graph(max(least, int(ends.max()) + 1 if ends.size else 0), ends)
        else:
            self._core = _core.Graph(as_count(vertex_count, "vertex_count"), ends)

    @classmethod
    def _of(cls, core: _core.Graph) -> Self:
        graph = cls.__new__(cls)
        graph._core = core
        return graph

    @property
    def vertex_count(self) -> int:
        return self._core.vertex_count

    @property
    def edges(self) -> NDArray[np.int32]:
        return self._core.edges()

    def save(self, path: Path) -> None:
        """Writes a DIMACS .col file, which counts from 1. It is compressed if the name ends in .gz."""
        self._core.save(as_path(path))

    def __repr__(self) -> str:
        return f"<Graph: {self.vertex_count} vertices, {self._core.edge_count} edges>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.edges, self.vertex_count)

    _repr_html_ = attributes_html("vertex_count", "edges")


def load_cnf(path: Path) -> Formula:
    """Reads a DIMACS .cnf file, gzipped or not."""
    return Formula._of(_core.read_cnf(as_path(path)))


def load_col(path: Path) -> Graph:
    """Reads a DIMACS .col file. The file's vertex 1 becomes vertex 0."""
    return Graph._of(_core.read_col(as_path(path)))


def random_formula(variables: int, alpha: float, k: int = 3, *, seed: int = 0) -> Formula:
    """Random k-SAT with `alpha` clauses a variable."""
    count, length = as_count(variables, "variables"), as_count(k, "k")
    return Formula._of(_core.random_formula(count, as_real(alpha, "alpha"), length, as_seed(seed)))


def random_graph(vertices: int, mean_degree: float, *, seed: int = 0) -> Graph:
    """Draws uniformly among the graphs with round(mean_degree * vertices / 2) edges."""
    count, degree = as_count(vertices, "vertices"), as_real(mean_degree, "mean_degree")
    return Graph._of(_core.random_graph(count, degree, as_seed(seed)))


def as_formula(clauses: Any) -> Formula:
    if isinstance(clauses, str | os.PathLike):
        return load_cnf(clauses)
    return clauses if isinstance(clauses, Formula) else Formula(clauses)


def as_graph(edges: Any) -> Graph:
    if isinstance(edges, str | os.PathLike):
        return load_col(edges)
    return edges if isinstance(edges, Graph) else Graph(edges)
