"""Belief propagation on a model that is compiled once."""

from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from cavity import _core
from cavity._arrays import as_text
from cavity._cases import answer_cases
from cavity.model import Evidence, FactorGraph, check_model
from cavity.results import BatchResult, Result


class BeliefPropagation:
    """Answers many queries on one model. It is exact if the model has no cycle, and approximate otherwise.

    The options are those of `infer`. Later changes to `model` do not reach this object.

    >>> model = FactorGraph()
    >>> _ = model.add_variables(3)
    >>> _ = model.add_factors([[0, 1], [1, 2], [2, 0]], [[2, 1], [1, 2]])
    >>> engine = BeliefPropagation(model)
    >>> engine.run({0: 1}).marginals[2].round(4)
    array([0.2857, 0.7143])
    >>> engine.query_batch([[0, -1, -1], [1, 1, -1]]).marginals[2].round(4)
    array([[0.7143, 0.2857],
           [0.2   , 0.8   ]])
    """

    def __init__(self, model: FactorGraph, task: str = "marginals", **options: Any) -> None:
        self._graph = check_model(model).copy()
        self._task = task
        self._options = options
        self._engine = _core.BeliefPropagation(self._graph._model, as_text(task, "task"), options)

    def run(self, evidence: Evidence | None = None) -> Result:
        """Starts from uniform messages."""
        return Result._from_fields(self._graph, self._engine.run(evidence, warm=False))

    def update(self, evidence: Evidence | None = None) -> Result:
        """Starts from the messages of the last `update`. `evidence` replaces the earlier evidence."""
        return Result._from_fields(self._graph, self._engine.run(evidence, warm=True))

    def query_batch(
        self, states: ArrayLike, threads: int | None = None, *, executor: Any = None
    ) -> BatchResult:
        """Answers each row of an array of shape (cases, variables), which holds -1 where unobserved.

        `states` may be a pandas DataFrame, with a column for each observed variable. `executor` is a
        `concurrent.futures` executor or a Dask client.
        """
        return answer_cases(self, states, threads, executor)

    def with_values(self, model: FactorGraph) -> Self:
        """An engine like this one for a model with the same variables and scopes, but other potentials.

        It answers exactly as a new engine would, so its first `update` starts from uniform messages. This one
        is unchanged. The layout of the messages is shared, unless the new values change which factors are
        Potts, sparse or widely shared tables.
        """
        engine = object.__new__(type(self))
        vars(engine).update(vars(self), _graph=check_model(model).copy())
        engine._engine = self._engine.with_values(engine._graph._model)
        return engine

    def _answer_rows(self, rows: Any, threads: int | None) -> Any:
        return self._engine.run_batch(rows, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(BeliefPropagation, **self._options), (self._graph, self._task)
