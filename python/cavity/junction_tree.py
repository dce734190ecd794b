"""Exact answers to many cases on one plan."""

from collections.abc import Iterable
from copy import deepcopy
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from cavity import _core
from cavity._arrays import as_count, as_reals
from cavity._cases import answer_cases, rows_of_cases
from cavity._core import InputError
from cavity._display.drawings import draw_junction_tree
from cavity._display.html import attributes_html
from cavity.model import Evidence, FactorGraph, Variable, check_model, query_indices
from cavity.results import BatchResult, ExpectedCounts, FactorBeliefs


class JunctionTree:
    """Answers a table of cases exactly. For one case, `infer` is quicker: it plans for that case's evidence.

    `observed` names the columns of the cases, and `query` the variables to report; both are all variables by
    default, and fewer make less work. `evidence` holds in every case. The options are `memory_limit`,
    `seed` and `threads`, as in `infer`, and `factor_beliefs`, which `expected_counts` needs. Later changes to
    `model` do not reach this object. The task "mmap" needs a `query`, and sums the other variables out.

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
        self._query = query_indices(self._graph, query, task)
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

    def expected_counts(
        self, states: ArrayLike, weights: ArrayLike | None = None, *, threads: int | None = None
    ) -> ExpectedCounts:
        """Sums each factor's belief over the cases, which are as for `query_batch`.

        The tree must have been made with `factor_beliefs=True`. `weights` has a number, 0 or more, for each
        case. An observed variable has all its belief on the observed state. An impossible case adds nothing,
        and has a log-likelihood of -inf. The sums do not depend on the threads.

        >>> model = FactorGraph()
        >>> _ = model.add_variables(2)
        >>> _ = model.add_conditional(0, [], [0.5, 0.5])
        >>> _ = model.add_conditional(1, [0], [[0.9, 0.1], [0.3, 0.7]])
        >>> tree = JunctionTree(model, factor_beliefs=True)
        >>> tree.expected_counts([[1, 1], [-1, 0]], weights=[1, 4]).counts[1].round(4)
        array([[3., 0.],
               [1., 1.]])
        """
        rows = rows_of_cases(states, self._graph._model, self._observed)
        reals = None if weights is None else as_reals(weights, "weights")
        if reals is not None and reals.shape != (len(rows),):
            raise InputError(f"weights must have the shape ({len(rows)},), but has {reals.shape}")
        count = None if threads is None else as_count(threads, "threads")
        fields = self._tree.expected_counts(rows, reals, count)
        return ExpectedCounts(FactorBeliefs(self._graph, *fields.pop("counts")), **fields)

    def with_values(self, model: FactorGraph) -> Self:
        """A tree like this one for a model with the same variables and scopes, but other potentials.

        It answers exactly as a new tree would, and this one is unchanged. The cliques are kept, unless the
        new values rule out other states by their zeros, make a table ignore other variables, or change which
        conditionals can be left out because they sum to 1.
        """
        tree = object.__new__(type(self))
        vars(tree).update(vars(self), _graph=check_model(model).copy())
        tree._tree = self._tree.with_values(tree._graph._model)
        return tree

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
