"""Drawings of factor graphs and junction trees. Lengths are in inches, at the size of a new figure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cavity._arrays import as_count
from cavity._core import InputError, LimitError, Model
from cavity._display.layout import Points, distances_from, spring_layout, tree_layout
from cavity._display.plots import axes, label

_MOST_NODES = 300
_MOST_CLIQUES = 80
_FONT_SIZE = 8
_LETTER_WIDTH, _LINE_HEIGHT = 0.078, 0.135
_LINE, _NODE, _CHOSEN = "#8a8a8a", "#dcebf7", "#ffd8a8"


def draw_factor_graph(model: Model, around: Any, depth: int, ax: Any) -> Any:
    count = model.variable_count  # The nodes are the variables, and then the factors.
    if around is None:
        _check_size(count + model.factor_count, _MOST_NODES, "variables and factors", is_whole=True)
    neighbours: dict[int, list[int]] = defaultdict(list)
    for factor in range(count, count + model.factor_count):
        neighbours[factor] = scope = model.scope(factor - count)
        for variable in scope:
            neighbours[variable].append(factor)
    chosen = [] if around is None else model.variables(around)
    nodes = list(range(count + model.factor_count)) if around is None else []
    nodes += distances_from(chosen, neighbours, 2 * as_count(depth, "depth"))
    _check_size(len(nodes), _MOST_NODES, "variables and factors", is_whole=False)

    names = [label(model.variable_name(node), 18) if node < count else "" for node in nodes]
    sizes = np.array([_size([name]) + 0.16 if name else (0.24, 0.24) for name in names])
    links = _among(nodes, neighbours)
    points = spring_layout(links, sizes, edge=0.45)
    ax, scale = _canvas(ax, points, sizes)
    is_directed = model.is_bayesian_network()
    for place, node in enumerate(nodes):
        if node >= count:
            continue
        is_cut = len(links[place]) < len(neighbours[node])
        box = _box(ax, points[place], names[place], scale, is_chosen=node in chosen, is_cut=is_cut)
        for factor in links[place]:
            is_child = is_directed and neighbours[nodes[factor]][-1] == node
            arrow = {"arrowstyle": "-|>" if is_child else "-", "color": _LINE, "patchB": box, "shrinkA": 0}
            arrow |= {"linewidth": scale, "mutation_scale": 10 * scale, "shrinkB": 0}
            ax.annotate("", points[place], points[factor], arrowprops=arrow, zorder=4 if is_child else 1)
    ax.plot(*points[np.array(nodes) >= count].T, "s", color="#333333", markersize=6 * scale, zorder=5)
    return ax


def draw_junction_tree(
    model: Model,
    cliques: Sequence[tuple[list[int], int | None]],
    around: Any,
    depth: int,
    ax: Any,
) -> Any:
    neighbours: dict[int, list[int]] = defaultdict(list)
    for clique, (_, parent) in enumerate(cliques):
        if parent is not None:
            neighbours[clique].append(parent)
            neighbours[parent].append(clique)
    nodes = list(range(len(cliques)))[::-1]
    chosen = None if around is None else model.variable(around)
    if chosen is not None:
        if not (holders := [clique for clique in nodes if chosen in cliques[clique][0]]):
            raise InputError(f"{around!r} is in no clique: its state is fixed, or the query does not need it")
        nodes = list(distances_from(holders[:1], neighbours, as_count(depth, "depth")))
    _check_size(len(nodes), _MOST_CLIQUES, "cliques", is_whole=around is None)

    members = [cliques[node][0] for node in nodes]
    links = _among(nodes, neighbours)
    grid, parents = tree_layout(links)
    texts = [_lines(model, variables) for variables in members]
    shared = {
        child: _lines(model, sorted({*members[child]} & {*members[parent]}))
        for child, parent in parents.items()
    }
    sizes = np.array([_size(lines) + 0.12 for lines in texts])
    # From the top, each level has a band for its separators and then one for its cliques.
    levels = grid[:, 1].astype(int)
    bands = np.zeros((levels.max() + 1, 2))
    for place, level in enumerate(levels):
        heights = 0.85 * _size(shared.get(place, [""]))[1] + 0.15, sizes[place, 1] + 0.2
        bands[level] = np.maximum(bands[level], heights)
    bottoms = -np.cumsum(bands).reshape(-1, 2)
    middles = bottoms + bands / 2
    points = np.c_[grid[:, 0] * (max(sizes[:, 0].max(), 0.7) + 0.1), middles[levels, 1]]

    ax, scale = _canvas(ax, points, sizes + 0.1)
    for place, node in enumerate(nodes):
        is_cut = len(links[place]) < len(neighbours[node])
        _box(ax, points[place], "\n".join(texts[place]), scale, chosen in members[place], is_cut)
    style = {"size": 0.85 * _FONT_SIZE * scale, "color": "#555555", "ha": "center", "va": "center"}
    paper = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    for child, parent in parents.items():
        (x0, y0), (x1, y1), fork = points[parent], points[child], bottoms[levels[parent], 1]
        ax.plot([x0, x0, x1, x1], [y0, fork, fork, y1], color=_LINE, linewidth=scale, zorder=1)
        ax.text(x1, middles[levels[child], 0] - 0.04, "\n".join(shared[child]), bbox=paper, **style)
    return ax


def _check_size(count: int, most: int, what: str, is_whole: bool) -> None:
    if count == 0:
        raise InputError(f"there are no {what} to draw")
    if count > most:
        advice = "pass around=VARIABLE to draw a neighbourhood" if is_whole else "pass a smaller depth"
        raise LimitError(f"{count:,} {what} are too many to draw, as the limit is {most}; {advice}")


def _among(nodes: Sequence[int], neighbours: Mapping[int, Sequence[int]]) -> dict[int, list[int]]:
    """The graph on some nodes, numbered by their places in the list."""
    places = {node: place for place, node in enumerate(nodes)}
    return {places[node]: [places[other] for other in neighbours[node] if other in places] for node in nodes}


def _lines(model: Model, variables: Sequence[int], width: int = 12, most: int = 12) -> list[str]:
    names = [label(model.variable_name(variable), 18) for variable in variables[:most]]
    lines: list[str] = []
    for name in names + [f"+{len(variables) - most} more"] * (len(variables) > most):
        if lines and len(lines[-1]) + len(name) + 2 <= width:
            lines[-1] += f", {name}"
        else:
            lines.append(name)
    return lines or ["(auxiliary)"]


def _size(lines: Sequence[str]) -> Points:
    return np.array([max(map(len, lines)) * _LETTER_WIDTH, len(lines) * _LINE_HEIGHT])


def _canvas(ax: Any, points: Points, sizes: Points) -> tuple[Any, float]:
    """Blank axes that hold the boxes, and the factor by which text must shrink to fit them."""
    low, high = (points - sizes / 2).min(axis=0), (points + sizes / 2).max(axis=0)
    is_new = ax is None
    ax = axes(ax, tuple(high - low + 0.1))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_axis_off()
    return ax, 1.0 if is_new else min(1.25, *(ax.bbox.size / ax.figure.dpi / (high - low)))


def _box(ax: Any, point: Points, text: str, scale: float, is_chosen: bool, is_cut: bool) -> Any:
    """A dashed border says that the node has neighbours beyond the drawing."""
    border = {"boxstyle": "round,pad=0.35", "ec": "#4c78a8", "lw": 0.8 * scale, "ls": "--" if is_cut else "-"}
    border["fc"] = _CHOSEN if is_chosen else _NODE
    style = {"size": _FONT_SIZE * scale, "color": "black", "ha": "center", "va": "center", "zorder": 3}
    return ax.text(*point, text, bbox=border, **style).get_bbox_patch()
