"""What the `plot` methods share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cavity._core import InputError
from cavity._extras import require


def axes(ax: Any = None, size: tuple[float, float] | None = None) -> Any:
    """`ax`, or else the axes of a new matplotlib figure of `size` inches."""
    if ax is None:
        _, ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")
    elif not hasattr(ax, "set_xlabel"):
        raise InputError(f"expected matplotlib axes, but got {type(ax).__name__}; the rest go by keyword")
    return ax


def literal(text: object) -> str:
    """Escapes a user's text, so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def shorten(text: object, longest: int) -> str:
    """Puts text on one line, and cuts it in the middle, since names often differ only at their ends."""
    whole = "".join(c if c.isprintable() else " " for c in str(text))
    tail = (longest - 1) // 3
    return whole if len(whole) <= longest else f"{whole[: longest - 1 - tail]}…{whole[len(whole) - tail :]}"


def label(text: object, longest: int = 24) -> str:
    """A user's name, fit to stand in a figure."""
    return literal(shorten(text, longest))


def plot_course(ax: Any, curves: Mapping[str, ArrayLike], step: str, title: str, **style: Any) -> Any:
    """Draws quantities against the steps of an iteration, counted from 1, on a logarithmic scale.

    What that scale has no place for is marked at its edges: zero below, and infinity above.
    """
    ax = axes(ax)
    for name, curve in curves.items():
        values = np.asarray(curve, np.float64)
        steps = np.arange(1, len(values) + 1)
        shown = np.where((values > 0) & (values < np.inf), values, np.nan)
        options = {"label": name, "marker": "." if len(values) <= 60 else "", **style}
        colour = ax.plot(steps, shown, **options)[0].get_color()
        for off_scale, height, marker in ((values == 0, 0.02, "v"), (values == np.inf, 0.98, "^")):
            heights = np.full(off_scale.sum(), height)
            ax.plot(steps[off_scale], heights, marker, color=colour, ms=4, transform=ax.get_xaxis_transform())
    if not any(
        np.isfinite(line.get_ydata()).any() for line in ax.lines if line.get_transform() == ax.transData
    ):
        ax.set_ylim(1e-16, 1)
    ax.set(xlabel=step, yscale="log", title=title)
    ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    ax.grid(visible=True, alpha=0.25)
    if len(curves) == 1:
        ax.set_ylabel(*curves)
    if len(curves) > 1 or "label" in style:
        ax.legend()
    if "label" in style:
        ax.set_title("")  # A title would describe only one of the runs.
    return ax
