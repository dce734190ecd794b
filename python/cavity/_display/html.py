"""Tables for notebooks. All text is escaped and cut here, and only the first rows and columns are read."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from html import escape
from itertools import islice
from typing import Any

import numpy as np

from cavity._display.plots import shorten

MOST_ROWS = 20
MOST_COLUMNS = 16
_LONGEST_NAME = 40
_LONGEST_FACT = 300
_LEFT = ' style="text-align: left; padding-right: 1em"'


class Markup(str):
    """A cell that this module made, which is not escaped again."""


def cell(value: object, longest: int = _LONGEST_NAME) -> Markup:
    if isinstance(value, Markup):
        return value
    if isinstance(value, float | np.floating):
        value = f"{value:.6g}"
    elif isinstance(value, np.ndarray) and value.ndim > 0:
        first = [f"{x:.4g}" if isinstance(x, float) else str(x) for x in value.flat[:6].tolist()]
        last = ["…", f"{value.flat[-1]:.4g}"] if value.size > len(first) else []
        value = f"[{', '.join(first + last)}], shape {value.shape}"
    elif isinstance(value, list | tuple):
        return listing(value, len(value), most=3)
    return Markup(escape(shorten("" if value is None else value, longest)))


def listing(items: Iterable[object], count: int, most: int = 8) -> Markup:
    shown = [cell(item) for item in islice(items, most)]
    return Markup(", ".join([*shown, f"… ({count:,} in all)"] if count > most else shown))


def bar(probability: float) -> Markup:
    width = 80 * probability if 0 <= probability <= 1 else 0
    style = f"display: inline-block; height: 0.8em; width: {width:.0f}px; background: #4c78a8"
    return Markup(f'<span style="{style}"></span> {probability:.4g}')


def table(header: Iterable[object], rows: Iterable[Iterable[object]], count: int, unit: str) -> Markup:
    """`count` is the number of rows in all, and `unit` what they are."""

    def line(tag: str, values: Iterable[object]) -> str:
        cells = list(islice(values, MOST_COLUMNS + 1))
        cells[MOST_COLUMNS:] = ["…"] * (len(cells) > MOST_COLUMNS)
        return "<tr>" + "".join(f"<{tag}{_LEFT}>{cell(value)}</{tag}>" for value in cells) + "</tr>"

    body = "".join(line("td", row) for row in islice(rows, MOST_ROWS))
    note = f"<small>The first {MOST_ROWS} of {count:,} {unit}</small>" * (count > MOST_ROWS)
    return Markup(f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>{note}")


def card(title: str, facts: Mapping[str, object], *tables: Markup) -> str:
    """A title, the facts that are not None, and the tables. CSS classes stop MathJax from reading "$"."""
    lines = "".join(
        f"<tr><th{_LEFT}>{cell(name)}</th><td{_LEFT}>{cell(value, _LONGEST_FACT)}</td></tr>"
        for name, value in facts.items()
        if value is not None and not (isinstance(value, str) and value == "")
    )
    summary = f"<table>{lines}</table>" * bool(lines)
    heading = f"<strong>{cell(title, _LONGEST_FACT)}</strong>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{summary}{"".join(tables)}</div>'


def attributes_html(*names: str) -> Any:
    """A `_repr_html_` method that shows these attributes, or else all the fields of a dataclass."""

    def _repr_html_(self: Any) -> str:
        shown = names or [field.name for field in fields(self)]
        return card(type(self).__name__, {name: getattr(self, name) for name in shown})

    return _repr_html_


def batch_summary(decoded: Any, unit: str) -> str:
    """Summarises a decoder's result, which has a `method`, and `valid` and `iterations` for each row."""
    count, failed = np.size(decoded.valid), np.flatnonzero(np.logical_not(decoded.valid))
    facts = {"method": decoded.method, unit: f"{count:,}", "valid": f"{count - len(failed):,}"}
    if len(failed) > 0:
        facts["invalid rows"] = listing(failed, len(failed))
    if count > 0:
        facts["iterations"] = (
            f"{np.mean(decoded.iterations):.4g} on average, {np.max(decoded.iterations)} at most"
        )
    return card(type(decoded).__name__, facts)
