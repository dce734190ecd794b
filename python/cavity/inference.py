"""Queries on a discrete model."""

from collections.abc import Iterable
from typing import Any

from cavity import _core
from cavity.model import Evidence, FactorGraph, Variable, check_model
from cavity.results import Result


def infer(
    model: FactorGraph,
    evidence: Evidence | None = None,
    task: str = "marginals",
    method: str = "auto",
    *,
    query: Iterable[Variable] | Variable | None = None,
    **options: Any,
) -> Result:
    """Computes the "marginals", the likeliest assignment ("map") or "log-z", given the evidence.

    `query` limits the marginals to some variables. The options are the flags of `cavity infer`, with
    underscores: `schedule`, `damping`, `max_iter`, `tol`, `factor_beliefs`, `threads` and the rest.

    >>> model = FactorGraph()
    >>> _ = model.add_variable("rain", ["no", "yes"]), model.add_variable("grass", ["dry", "wet"])
    >>> _ = model.add_conditional("rain", [], [0.8, 0.2])
    >>> _ = model.add_conditional("grass", ["rain"], [[0.9, 0.1], [0.4, 0.6]])
    >>> result = infer(model, {"grass": "wet"})
    >>> result.exact, result.marginals["rain"]
    (True, array([0.4, 0.6]))
    """
    snapshot = check_model(model).copy()
    wanted = None if query is None else list(dict.fromkeys(snapshot._model.variables(query)))
    fields = _core.infer(snapshot._model, evidence, wanted, {"task": task, "method": method, **options})
    return Result._from_fields(snapshot, fields, wanted)
