"""What the `plot` methods share."""

from typing import Any

from cavity._extras import require


def axes(ax: Any = None, size: tuple[float, float] | None = None) -> Any:
    """`ax`, or else the axes of a new matplotlib figure of `size` inches."""
    if ax is None:
        _, ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")
    return ax


def literal(text: object) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")
