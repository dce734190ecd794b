"""The answers to queries, as a notebook shows them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from cavity._core import Model
from cavity._display.html import Markup, bar, card, cell, table
from cavity._neighbours.frames import assigned_variables, listed_states, status_columns

if TYPE_CHECKING:
    from cavity.results import Assignment, BatchResult, Marginals, Result

_MOST_STATES = 6
_RESULT_FACTS = (
    "details why_not_exact log_z log_z_standard_error log_z_lower log_z_upper log_value log_value_upper "
    "effective_samples r_hat"
)


def result_html(result: "Result") -> str:
    ending = "converged" if result.converged else "NOT converged"
    quality = "exact" if result.exact else f"approximate, {ending} after {result.iterations:,} iterations"
    tables = [_marginals_table(result.marginals)] if result.marginals else []
    tables += [_assignment_table(result.assignment)] if result.assignment else []
    if listed := listed_states(result):
        tables = [_states_table(result.marginals._graph._model, *listed)]
    facts = {"method": result.method} | {name: getattr(result, name) for name in _RESULT_FACTS.split()}
    if result.log_value_is_estimate:
        quality += "; log_value is an estimate"
    return card(f"Result: {quality}", facts, *tables)


def marginals_html(marginals: "Marginals") -> str:
    if marginals._values.ndim == 1:
        return card("Marginals", {}, _marginals_table(marginals))
    count = len(marginals._values)
    rows = (chain([row], _probabilities(marginals, row)) for row in range(count))
    return card("Marginals", {}, table(chain([""], _state_titles(marginals)), rows, count, "cases"))


def assignment_html(assignment: "Assignment") -> str:
    return card("Assignment", {}, _assignment_table(assignment))


def batch_html(batch: "BatchResult") -> str:
    core, count = batch.marginals._graph._model, len(batch.possible)
    status, assigned = status_columns(batch), assigned_variables(batch)

    def cells(row: int) -> Iterator[Any]:
        yield row if batch.index is None else batch.index[row]
        yield from (values[row] for values in status.values())
        yield from _probabilities(batch.marginals, row)
        for variable, state in zip(assigned, batch.assignment[row], strict=True):
            yield core.state_name(variable, int(state)) if state >= 0 else None

    header = chain([""], status, _state_titles(batch.marginals), map(core.variable_name, assigned))
    flaws = {
        "impossible": ~batch.possible,
        "approximate": batch.possible & ~batch.exact,
        "not converged": batch.possible & ~batch.converged,
    }
    facts = {name: np.count_nonzero(rows) or None for name, rows in flaws.items()}
    return card(f"Answers to {count:,} cases", facts, table(header, map(cells, range(count)), count, "cases"))


def _marginals_table(marginals: "Marginals") -> Markup:
    def row(name: str | int) -> list[object]:
        values = marginals[name]
        shown = np.sort(np.argsort(-values, kind="stable")[:_MOST_STATES]).tolist()
        states: list[str] = [cell(marginals._graph._model.state_name(name, state)) for state in shown]
        states += [f"… ({len(values) - len(shown):,} less likely)"] * (len(values) > len(shown))
        bars = [bar(values[state]) for state in shown] + ["&nbsp;"] * (len(states) - len(shown))
        return [name, Markup("<br>".join(states)), Markup("<br>".join(bars))]

    return table(["variable", "state", "probability"], map(row, marginals), len(marginals), "variables")


def _states_table(model: Model, variables: Sequence[int], rows: Any, values: Mapping[str, Any]) -> Markup:
    def cells(row: int) -> Iterator[object]:
        yield from (column[row] for column in values.values())
        yield from map(model.state_name, variables, rows[row].tolist())

    header = chain(values, map(model.variable_name, variables))
    return table(header, map(cells, range(len(rows))), len(rows), "rows")


def _assignment_table(assignment: "Assignment") -> Markup:
    return table(["variable", "state"], assignment.items(), len(assignment), "variables")


def _state_titles(marginals: "Marginals") -> Iterator[str]:
    return (f"{name}={state}" for name in marginals for state in marginals._graph.states(name))


def _probabilities(marginals: "Marginals", row: int) -> Iterator[float]:
    return (probability for values in marginals.values() for probability in values[row])
