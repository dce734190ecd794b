"""Takes an array or a DataFrame of cases to an engine, here or on an executor's workers."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cavity._arrays import as_cases, as_count
from cavity._cluster.workers import map_rows
from cavity._core import InputError, Model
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
    model, index = engine._graph, states.index if _is_frame(states) else None
    rows = rows_of_cases(states, model._model, observed)
    work = partial(_answer_piece, None if threads is None else as_count(threads, "threads"))
    if executor is None:
        fields = work(engine, rows)
    else:
        fields = _joined(map_rows(executor, engine, work, [rows], "rows"))
    return BatchResult._from_fields(model, fields, query, index)


def rows_of_cases(states: Any, model: Model, observed: Sequence[int] | None) -> NDArray[np.int32]:
    """An array or a DataFrame as the engines take it, with a column for each observed variable."""
    if _is_frame(states):
        states = _frame_states(states, model, observed)
    elif isinstance(states[0] if isinstance(states, list) and states else states, Mapping):
        raise InputError("cases by name must be a DataFrame; pass pandas.DataFrame(cases)")
    return as_cases(states, model.variable_count if observed is None else len(observed))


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


def _is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def _frame_states(frame: Any, model: Model, observed: Sequence[int] | None) -> NDArray[np.int32]:
    """The states of the `observed` variables, or of all, in each row; -1 where the frame gives none."""
    variables = range(model.variable_count) if observed is None else observed
    if observed is not None and list(frame.columns) == list(range(len(observed))):
        places = dict(zip(observed, frame.columns, strict=True))  # An array's columns, which have no labels.
    else:
        places = _places(frame, model, observed)
    states = np.full((len(variables), len(frame)), -1, np.int32)
    for row, variable in zip(states, variables, strict=True):
        if variable in places:
            _read_column(frame.iloc[:, places[variable]], model, variable, row)
    return np.ascontiguousarray(states.T)


def _places(frame: Any, model: Model, observed: Sequence[int] | None) -> dict[int, int]:
    """From a variable to the position of its column."""
    places: dict[int, int] = {}
    for place, label in enumerate(frame.columns):
        try:
            variable = _variable(label, model)
        except InputError as error:
            if observed is not None:
                continue
            raise InputError(
                f"column {label!r} must be a variable, be dropped, or become the index: {error}"
            ) from None
        if places.setdefault(variable, place) != place:
            raise InputError(f"two columns name the variable {model.variable_name(variable)!r}")
    for variable in observed or ():
        if variable not in places:
            name = model.variable_name(variable)
            raise InputError(f"the frame has no column for the observed variable {name!r}")
    return places


def _variable(label: Any, model: Model) -> int:
    """A number is the variable of that name if there is one, and otherwise an index."""
    try:
        return model.variable(str(label))
    except InputError:
        return model.variable(label.strip() if isinstance(label, str) else label)


def _read_column(column: Any, model: Model, variable: int, states: NDArray[np.int32]) -> None:
    try:
        codes, cells = column.factorize()
    except TypeError:
        raise InputError(f"column {column.name!r} must hold one state in each cell") from None
    known = np.full(len(cells) + 1, -1, np.int32)  # The code of a missing value is -1.
    for code, cell in enumerate(cells):
        try:
            known[code] = model.case_state(variable, cell)
        except InputError as error:
            raise InputError(f"row {column.index[np.argmax(codes == code)]}: {error}") from None
    np.take(known, codes, out=states, mode="wrap")
