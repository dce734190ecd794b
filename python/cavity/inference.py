"""Queries on a discrete model."""

from collections.abc import Iterable
from typing import Any

from cavity import _core
from cavity._core import InputError
from cavity.model import Evidence, FactorGraph, Variable, check_model, query_indices
from cavity.results import Result


def infer(
    model: FactorGraph,
    evidence: Evidence | None = None,
    task: str = "marginals",
    method: str = "auto",
    *,
    query: Iterable[Variable] | Variable | None = None,
    joint: Iterable[Variable] = (),
    regions: Iterable[Iterable[Variable]] = (),
    **options: Any,
) -> Result:
    """Computes the "marginals", the likeliest assignment ("map"), marginal MAP ("mmap") or "log-z".

    The method "auto" is exact where that fits `memory_limit` and `time_limit`. Otherwise it gives the best
    approximation that they allow: the result's `method` and `details` say which, and `why_not_exact` why. The
    other methods are "exact", "bp", "gbp", "trw", "mean-field", "importance" and "gibbs". The tasks "map"
    and "mmap" also have "search".

    `query` limits the marginals to some variables. With "map" it only chooses which part of the likeliest
    full assignment is listed. For the likeliest states of those variables, with the rest summed out, use
    "mmap". `joint` asks for a joint marginal. `regions` gives the method "gbp" its clusters of variables.

    The options are the flags of `cavity infer`, with underscores: `work_limit`, `best`, `samples`, `seed`,
    `schedule`, `damping`, `max_iter`, `tol`, `factor_beliefs`, `threads` and the rest.

    >>> model = FactorGraph()
    >>> _ = model.add_variable("rain", ["no", "yes"]), model.add_variable("grass", ["dry", "wet"])
    >>> _ = model.add_conditional("rain", [], [0.8, 0.2])
    >>> _ = model.add_conditional("grass", ["rain"], [[0.9, 0.1], [0.4, 0.6]])
    >>> result = infer(model, {"grass": "wet"})
    >>> result.exact, result.marginals["rain"]
    (True, array([0.4, 0.6]))
    """
    snapshot = check_model(model).copy()
    if not isinstance(regions, Iterable):
        raise InputError(f"regions must be a list of lists of variables, but got {regions!r}")
    wanted = query_indices(snapshot, query, task)
    together = snapshot._model.variables(joint)
    if together and not wanted:
        wanted = together
    keywords = {"task": task, "method": method, **options}
    fields = _core.infer(snapshot._model, evidence, wanted or [], together, regions, keywords)
    return Result._from_fields(snapshot, fields, wanted, together)


def value_of_observing(
    model: FactorGraph,
    target: Variable,
    evidence: Evidence | None = None,
    *,
    query: Iterable[Variable] | Variable | None = None,
    method: str = "exact",
    **options: Any,
) -> dict[str, float]:
    """The bits that observing each variable would tell about the target, given the evidence, the most first.

    `query` names the candidates, which are otherwise all the other variables. `method` and the options are
    those of `infer`, and apply to each of the queries that this makes, one for each state of the target.
    """
    snapshot = check_model(model).copy()
    index = snapshot.index(target)
    candidates = query_indices(snapshot, query, None)
    if candidates is None:
        candidates = [variable for variable in range(snapshot.variable_count) if variable != index]
    keywords = {"method": method, **options}
    bits = _core.value_of_observing(snapshot._model, index, evidence, candidates or [index], keywords)
    ranked = sorted(zip(candidates, bits, strict=False), key=lambda pair: -pair[1])
    return {snapshot._model.variable_name(variable): value for variable, value in ranked}
