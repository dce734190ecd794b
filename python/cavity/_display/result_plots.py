"""Plots of the answer to a query on a discrete model."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cavity._core import InputError, Model
from cavity._display.plots import axes, label, literal, plot_course

if TYPE_CHECKING:
    from cavity.results import Result

_MOST_BARS = 40
_MOST_NAMED_ROWS = 60
_STATE_COLOURS = "#9ecae9 #ffbf79 #88d27a #ff9d98 #d6a5c9 #f2cf5b #83bcb6 #d8b5a5 #bab0ac #fcbfd2".split()  # noqa: SIM905


def plot_marginals(result: "Result", variables: Any, ax: Any) -> Any:
    marginals, model = result.marginals, result.marginals._graph._model
    if not marginals:
        raise InputError("this result has no marginals to plot; ask for task='marginals'")
    indices = marginals._indices if variables is None else model.variables(variables)
    if not indices:
        raise InputError("name at least one variable to plot")
    if variables is None and len(indices) > _MOST_NAMED_ROWS:
        ax = _heat_map(ax, model, indices, marginals.array)
    else:
        rows = {index: marginals[model.variable_name(index)] for index in indices}
        most = max(map(len, rows.values()))
        if sum(map(len, rows.values())) <= _MOST_BARS:
            ax = _bars(ax, model, rows, result.standard_errors)
        elif len(rows) <= _MOST_NAMED_ROWS and most <= len(_STATE_COLOURS):
            ax = _stacked_bars(ax, model, rows)
        else:
            padded = np.array([np.pad(row, (0, most - len(row))) for row in rows.values()])
            ax = _heat_map(ax, model, list(rows), padded)
    quality = "" if result.converged else ", not converged"
    ax.set_title("Exact marginals" if result.exact else f"Approximate marginals by {result.method}{quality}")
    return ax


def _bars(ax: Any, model: Model, rows: dict[int, NDArray[np.float64]], errors: Any) -> Any:
    """A bar for each state."""
    places = []
    names: list[str] = []
    for group, (variable, values) in enumerate(rows.items()):
        places.append(len(names) + 0.6 * group + np.arange(len(values)))
        name = label(model.variable_name(variable))
        names += [f"{name} = {label(state)}" for state in model.state_labels(variable)]
    ax = axes(ax, (6.4, 1.1 + 0.22 * (places[-1][-1] + 1)))
    for group, (variable, values) in enumerate(rows.items()):
        spread = None if errors is None else errors[model.variable_name(variable)]
        bars = ax.barh(places[group], values, 0.85, xerr=spread, color=("#4c78a8", "#9ecae9")[group % 2])
        ax.bar_label(bars, [f"{value:.3g}" for value in values], padding=3, fontsize=8)
    ax.set_yticks(np.concatenate(places), names, fontsize=9)
    ax.set(xlim=(0, 1.1), ylim=(places[-1][-1] + 0.8, -0.8))
    ax.set_xlabel("probability" + " ± standard error" * (errors is not None))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _stacked_bars(ax: Any, model: Model, rows: dict[int, NDArray[np.float64]]) -> Any:
    """A bar for each variable, split among its states, which are named where there is room."""
    ax = axes(ax, (7.5, 1.1 + 0.22 * len(rows)))
    letters_across = 11 * ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    for place, (variable, values) in enumerate(rows.items()):
        left = np.cumsum(values) - values
        ax.barh(place, values, 0.85, left, color=_STATE_COLOURS[: len(values)])
        for state, start, value in zip(model.state_labels(variable), left, values, strict=True):
            fitting = [
                t for t in (f"{label(state)}: {value:.2f}", label(state)) if len(t) <= value * letters_across
            ]
            if fitting:
                ax.text(
                    start + value / 2, place, fitting[0], ha="center", va="center", size=7.5, color="black"
                )
    ax.set_yticks(range(len(rows)), [label(model.variable_name(v)) for v in rows], fontsize=8)
    ax.set(xlabel="probability", xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6))
    return ax


def _heat_map(ax: Any, model: Model, indices: Any, values: NDArray[np.float64]) -> Any:
    ax = axes(ax, (8, 4))
    absent = np.arange(values.shape[1]) >= model.cardinalities()[np.asarray(indices)][:, None]
    style = {"aspect": "auto", "origin": "lower", "interpolation": "nearest", "vmin": 0}
    image = ax.imshow(np.ma.array(values, mask=absent).T, **style)
    ax.figure.colorbar(image, ax=ax, label="probability")
    ticks = np.unique(np.linspace(0, len(indices) - 1, 30).round().astype(int)).tolist()
    names = [label(model.variable_name(indices[tick]), 16) for tick in ticks]
    ax.set_xticks(ticks, names, rotation=90, fontsize=8)
    ax.yaxis.get_major_locator().set_params(integer=True)
    ax.set(xlabel="variable", ylabel="state")
    return ax


def plot_convergence(result: "Result", ax: Any, name: str | None) -> Any:
    if len(result.residuals) == 0:
        raise InputError(f"the method {result.method} made no sweeps here, so it has no convergence to plot")
    ending = "converged" if result.converged else "not converged"
    title = f"{result.method}: {ending} after {result.iterations:,} sweeps"
    style = {} if name is None else {"label": literal(name)}
    return plot_course(ax, {"change in a sweep": result.residuals}, "sweep", title, **style)
