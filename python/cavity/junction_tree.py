"""Exact answers to many cases on one plan."""

from collections.abc import Iterable
from copy import deepcopy
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from cavity import _core
from cavity._cases import answer_cases
from cavity._drawings import draw_junction_tree
from cavity._html import attributes_html
from cavity.model import Evidence, FactorGraph, Variable, check_model
from cavity.results import BatchResult


class JunctionTree:
    """Answers a table of cases exactly. For one case, `infer` is quicker: it plans for that case's evidence.

    `observed` names the columns of the cases, and `query` the variables to report; both are all variables by
    default, and fewer make less work. `evidence` holds in every case. The options are `memory_limit`,
    `seed` and `threads`, as in `infer`. Later changes to `model` do not reach this object.

    >>> model = FactorGraph()
    >>> _ = model.add_variables(3)
    >>> _ = model.add_factors([[0, 1], [1, 2], [2, 0]], [[2, 1], [1, 2]])
    >>> JunctionTree(model).query_batch([[0, -1, -1], [1, 1, -1]]).marginals[2].round(4)
    array([[0.7143, 0.2857],
           [0.2   , 0.8   ]])
    """

    def __init__(
        self,
        model: FactorGraph,
        task: str = "marginals",
        *,
        observed: Iterable[Variable] | Variable | None = None,
        query: Iterable[Variable] | Variable | None = None,
        evidence: Evidence | None = None,
        **options: Any,
    ) -> None:
        self._graph = check_model(model).copy()
        core = self._graph._model
        self._observed = None if observed is None else core.variables(observed)
        columns = list(range(core.variable_count)) if self._observed is None else self._observed
        self._query = None if query is None else list(dict.fromkeys(core.variables(query)))
        self._options = {"task": task, **options}
        self._tree = _core.JunctionTree(core, columns, self._query or [], evidence, self._options)
        self._evidence = None if evidence is None else deepcopy(dict(evidence))

    @property
    def width(self) -> int:
        """The number of variables in the widest clique, less one."""
        return self._tree.width

    @property
    def operations(self) -> float:
        """The table entries that one case reads and writes."""
        return self._tree.operations

    @property
    def memory(self) -> int:
        """The bytes that the plan and one case need."""
        return int(self._tree.bytes)

    @property
    def cliques(self) -> list[tuple[list[str], int | None]]:
        """Each clique's variables, and the index of its parent or None. Fixed variables are left out."""
        name = self._graph._model.variable_name
        return [(list(map(name, variables)), parent) for variables, parent in self._tree.cliques()]

    def query_batch(
        self, states: ArrayLike, threads: int | None = None, *, executor: Any = None
    ) -> BatchResult:
        """Answers each row of an array of shape (cases, variables), which holds -1 where unobserved.

        `states` may be a pandas DataFrame, with a column for each observed variable. `executor` is a
        `concurrent.futures` executor or a Dask client. A row's answer depends on neither the other rows nor
        the threads and workers.
        """
        return answer_cases(self, states, threads, executor, self._observed, self._query)

    def _answer_rows(self, rows: Any, threads: int | None) -> Any:
        return self._tree.query_batch(rows, threads)

    def plot(self, ax: Any = None, *, around: Variable | None = None, depth: int = 3) -> Any:
        """Draws the cliques and separators, or those `depth` steps `around` a variable. Returns the axes."""
        return draw_junction_tree(self._graph._model, self._tree.cliques(), around, depth, ax)

    _repr_html_ = attributes_html("width", "operations", "memory")

    def __reduce__(self) -> tuple[Any, ...]:
        given: dict[str, Any] = {"evidence": self._evidence}
        for keyword, indices in [("observed", self._observed), ("query", self._query)]:
            given[keyword] = None if indices is None else list(map(self._graph._model.variable_name, indices))
        return partial(JunctionTree, **given, **self._options), (self._graph,)
