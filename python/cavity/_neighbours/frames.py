"""Results as pandas DataFrames. The work is by column, never by row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cavity._core import Model
from cavity._extras import require

if TYPE_CHECKING:
    from cavity.results import BatchResult, Result


def listed_states(result: "Result") -> tuple[Sequence[int], NDArray[Any], dict[str, NDArray[Any]]] | None:
    """The joint marginal, the best assignments or the samples: variables, rows of states, and any values."""
    if result.joint is not None and result._joint_variables:
        rows = np.indices(result.joint.shape, np.int32).reshape(result.joint.ndim, -1).T
        return result._joint_variables, rows, {"probability": result.joint.ravel()}
    if len(result.best_assignments) > 0:
        rows, values = result.best_assignments, {"log_value": result.best_log_values}
    elif len(result.samples) > 0:
        rows, values = result.samples, {}
    else:
        return None
    if result._query:
        return result._query, rows[:, result._query], values
    return range(rows.shape[1]), rows, values


def _state_columns(model: Model, variables: Sequence[int], rows: NDArray[Any]) -> list[Any]:
    pandas, name = require("pandas", "pandas"), model.variable_name
    return [
        pandas.Series(
            pandas.Categorical.from_codes(states, model.state_labels(variable)), name=name(variable)
        )
        for variable, states in zip(variables, rows.T, strict=True)
    ]


def result_frame(result: "Result") -> Any:
    pandas, model = require("pandas", "pandas"), result.marginals._graph._model
    if listed := listed_states(result):
        variables, states, values = listed
        numbers = [pandas.Series(column, name=title) for title, column in values.items()]
        return pandas.concat(_state_columns(model, variables, states) + numbers, axis="columns")
    if result.log_value is not None:
        return pandas.Series(dict(result.assignment), name="state").rename_axis("variable").to_frame()
    if not result.marginals:
        return pandas.DataFrame({"log_z": [result.log_z]})
    rows = [(name, state) for name in result.marginals for state in model.state_labels(name)]
    columns = {"probability": result.marginals, "standard_error": result.standard_errors}
    return pandas.DataFrame(
        {title: np.concatenate(list(each.values())) for title, each in columns.items() if each},
        pandas.MultiIndex.from_tuples(rows, names=["variable", "state"]),
    )


def batch_frame(batch: "BatchResult") -> Any:
    pandas, model = require("pandas", "pandas"), batch.marginals._graph._model
    parts = [pandas.DataFrame(status_columns(batch))]
    if batch.marginals:
        titles = [f"{name}={state}" for name in batch.marginals for state in model.state_labels(name)]
        values = np.hstack(list(batch.marginals.values())) if batch._query else batch.marginals._values.copy()
        parts.append(pandas.DataFrame(values, columns=titles, copy=False))
    parts += _state_columns(model, assigned_variables(batch), batch.assignment)
    frame = pandas.concat(parts, axis="columns")
    return frame if batch.index is None else frame.set_axis(batch.index)


def status_columns(batch: "BatchResult") -> dict[str, NDArray[Any]]:
    names = "possible", "exact", "converged", "log_z", "log_value"
    return {name: values for name in names if (values := getattr(batch, name)) is not None}


def assigned_variables(batch: "BatchResult") -> Sequence[int]:
    """The variable that each column of `batch.assignment` belongs to."""
    count = batch.assignment.shape[1]
    return batch._query if batch._query and count else range(count)
