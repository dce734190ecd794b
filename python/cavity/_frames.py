"""pandas DataFrames as cases and as results. The work is by column, never by row."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cavity._core import InputError
from cavity._exchange import state_labels
from cavity._extras import require

if TYPE_CHECKING:
    from cavity.model import FactorGraph
    from cavity.results import BatchResult, Result


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def frame_states(frame: Any, model: "FactorGraph", observed: Sequence[int] | None) -> NDArray[np.int32]:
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


def _places(frame: Any, model: "FactorGraph", observed: Sequence[int] | None) -> dict[int, int]:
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
            raise InputError(f"two columns name the variable {model._model.variable_name(variable)!r}")
    for variable in observed or ():
        if variable not in places:
            name = model._model.variable_name(variable)
            raise InputError(f"the frame has no column for the observed variable {name!r}")
    return places


def _variable(label: Any, model: "FactorGraph") -> int:
    """A number is the variable of that name if there is one, and otherwise an index."""
    try:
        return model.index(str(label))
    except InputError:
        return model.index(label.strip() if isinstance(label, str) else label)


def _read_column(column: Any, model: "FactorGraph", variable: int, states: NDArray[np.int32]) -> None:
    try:
        codes, cells = column.factorize()
    except TypeError:
        raise InputError(f"column {column.name!r} must hold one state in each cell") from None
    known = np.full(len(cells) + 1, -1, np.int32)  # The code of a missing value is -1.
    for code, cell in enumerate(cells):
        try:
            known[code] = model._model.case_state(variable, cell)
        except InputError as error:
            raise InputError(f"row {column.index[np.argmax(codes == code)]}: {error}") from None
    np.take(known, codes, out=states, mode="wrap")


def listed_states(result: "Result") -> tuple[Sequence[int], NDArray[Any], dict[str, NDArray[Any]]] | None:
    """The joint marginal, the best assignments or the samples: variables, rows of states, and any values."""
    every = range(result.marginals._graph.variable_count)
    if result.joint is not None and result._joint_variables:
        rows = np.indices(result.joint.shape, np.int32).reshape(result.joint.ndim, -1).T
        return result._joint_variables, rows, {"probability": result.joint.ravel()}
    if len(result.best_assignments) > 0:
        return every, result.best_assignments, {"log_value": result.best_log_values}
    return (every, result.samples, {}) if len(result.samples) > 0 else None


def _state_columns(model: "FactorGraph", variables: Sequence[int], rows: NDArray[Any]) -> list[Any]:
    pandas, name = require("pandas", "pandas"), model._model.variable_name
    return [
        pandas.Series(
            pandas.Categorical.from_codes(states, state_labels(model, variable)), name=name(variable)
        )
        for variable, states in zip(variables, rows.T, strict=True)
    ]


def result_frame(result: "Result") -> Any:
    pandas, model = require("pandas", "pandas"), result.marginals._graph
    if listed := listed_states(result):
        variables, states, values = listed
        numbers = [pandas.Series(column, name=title) for title, column in values.items()]
        return pandas.concat(_state_columns(model, variables, states) + numbers, axis="columns")
    if result.assignment:
        return pandas.Series(dict(result.assignment), name="state").rename_axis("variable").to_frame()
    if not result.marginals:
        return pandas.DataFrame({"log_z": [result.log_z]})
    rows = [(name, state) for name in result.marginals for state in state_labels(model, model.index(name))]
    columns = {"probability": result.marginals, "standard_error": result.standard_errors}
    return pandas.DataFrame(
        {title: np.concatenate(list(each.values())) for title, each in columns.items() if each},
        pandas.MultiIndex.from_tuples(rows, names=["variable", "state"]),
    )


def batch_frame(batch: "BatchResult") -> Any:
    pandas, model = require("pandas", "pandas"), batch.marginals._graph
    parts = [pandas.DataFrame(status_columns(batch))]
    if batch.marginals:
        titles = [f"{name}={state}" for name in batch.marginals for state in model.states(name)]
        values = np.hstack(list(batch.marginals.values())) if batch._query else batch.marginals._values.copy()
        parts.append(pandas.DataFrame(values, columns=titles, copy=False))
    parts += _state_columns(model, assigned_variables(batch), batch.assignment)
    frame = pandas.concat(parts, axis="columns")
    return frame if batch.index is None else frame.set_axis(batch.index)


def status_columns(batch: "BatchResult") -> dict[str, NDArray[Any]]:
    names = "possible", "exact", "converged", "log_z", "log_value"
    return {name: values for name in names if (values := getattr(batch, name)) is not None}


def assigned_variables(batch: "BatchResult") -> Sequence[int]:
    """Those of the columns of `batch.assignment`."""
    count = batch.assignment.shape[1]
    return batch._query if batch._query and count else range(count)
