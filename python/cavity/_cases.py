"""Takes a table of cases to an engine, here or on an executor's workers."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from cavity._arrays import as_cases, as_count
from cavity._core import InputError
from cavity._frames import frame_states, is_frame
from cavity.results import BatchResult


def answer_cases(
    engine: Any,
    states: Any,
    threads: int | None,
    executor: Any,
    observed: Sequence[int] | None = None,
    query: Sequence[int] | None = None,
) -> BatchResult:
    """`engine` pickles, and has a `_graph` and an `_answer_rows(rows, threads)` that returns the fields."""
    model, index = engine._graph, None
    if is_frame(states):
        index, states = states.index, frame_states(states, model, observed)
    elif isinstance(states[0] if isinstance(states, list) and states else states, Mapping):
        raise InputError("cases by name must be a DataFrame; pass pandas.DataFrame(cases)")
    rows = as_cases(states, model.variable_count if observed is None else len(observed))
    work = partial(_answer_piece, None if threads is None else as_count(threads, "threads"))
    if executor is None:
        fields = work(engine, rows)
    else:
        from cavity._workers import map_rows

        fields = _joined(map_rows(executor, engine, work, [rows], "rows"))
    return BatchResult._from_fields(model, {**fields, "index": index, "_query": query}, query)


def _answer_piece(threads: int | None, engine: Any, rows: Any) -> Any:
    return engine._answer_rows(rows, threads)


def _joined(pieces: list[dict[str, Any]]) -> dict[str, Any]:
    starts, _ = pieces[0]["marginals"]
    fields: dict[str, Any] = {
        "marginals": (starts, np.concatenate([piece.pop("marginals")[1] for piece in pieces]))
    }
    for name, first in pieces[0].items():
        fields[name] = None if first is None else np.concatenate([piece[name] for piece in pieces])
    return fields
