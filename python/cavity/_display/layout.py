"""Places the nodes of small graphs for drawing. A size is the (width, height) of a node's box."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


def distances_from(
    sources: Iterable[int], neighbours: Mapping[int, Sequence[int]], farthest: float = np.inf
) -> dict[int, int]:
    """The number of edges to each node within reach, the nearest first."""
    distances = dict.fromkeys(sources, 0)
    for node in (queue := list(distances)):
        for other in neighbours[node] if distances[node] < farthest else ():
            if other not in distances:
                distances[other] = distances[node] + 1
                queue.append(other)
    return distances


def spring_layout(neighbours: Mapping[int, Sequence[int]], sizes: Points, edge: float) -> Points:
    """Stress majorisation: nodes d edges apart should be d * `edge` apart, with a weight of 1 / d²."""
    count = len(sizes)
    wanted = np.full((count, count), np.nan)
    for node in range(count):
        reached = distances_from([node], neighbours)
        wanted[node, list(reached)] = list(reached.values())
    wanted = edge * np.nan_to_num(wanted, nan=max(0.5 * np.nanmax(wanted), np.sqrt(count) / 1.5) + 1)
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)

    # Start from classical scaling, shaken so that nodes with the same neighbours part.
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-0.5 * centring @ wanted**2 @ centring)
    points = np.random.default_rng(0).normal(scale=0.2 * edge, size=(count, 2))
    points += vectors[:, :-3:-1] * np.sqrt(abs(values[:-3:-1]))
    for _ in range(150):
        apart = np.hypot(*(points.T[:, :, None] - points.T[:, None]))
        pull = weights * wanted / np.maximum(apart, 1e-9)
        points = solve @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    points *= [np.clip(sizes[:, 0].max() / edge / 1.3, 1, 1.4), 1]
    edges = np.array([(a, b) for a in range(count) for b in neighbours[a] if a < b], int).reshape(-1, 2)
    # A dense graph has no drawing in which edges miss all boxes, so that is tried only for a while.
    for attempt in range(300):
        push = _away_from_boxes(points, sizes)
        if attempt < 60:
            push += _away_from_edges(points, sizes, edges)
        if not push.any():
            break
        points = (points + push) * (1.05 if attempt % 20 == 19 else 1)
    return points


def _away_from_boxes(points: Points, sizes: Points) -> Points:
    """Pushes boxes that overlap apart, along the axis on which they overlap less."""
    apart = points[:, None] - points
    overlap = (sizes[:, None] + sizes) / 2 - abs(apart)
    least = overlap.min(axis=2, keepdims=True)
    step = np.where((overlap == least) & (least > 0), 0.5 * least + 0.01, 0) * np.sign(apart)
    push: Points = step.sum(axis=1)
    return push


def _away_from_edges(points: Points, sizes: Points, edges: NDArray[np.int_]) -> Points:
    """Pushes a box off the edges that merely pass through it."""
    # For each node and edge, in units of half the node's box: the edge's start, and its nearest point.
    start = (points[edges[:, 0]] - points[:, None]) / (sizes[:, None] / 2)
    along = (points[edges[:, 1]] - points[edges[:, 0]]) / (sizes[:, None] / 2)
    share = np.clip(-(start * along).sum(axis=2) / np.maximum((along**2).sum(axis=2), 1e-9), 0, 1)
    nearest = start + share[..., None] * along
    distance = np.linalg.norm(nearest, axis=2, keepdims=True)
    depth = np.maximum(1 - distance, 0)
    depth[edges.T, np.arange(len(edges))] = 0
    step = np.where(depth > 0, 0.4 * depth + 0.05, 0) * nearest / np.maximum(distance, 1e-9)
    push: Points = -step.sum(axis=1) * sizes[:, 1:] / 2
    return push


def tree_layout(neighbours: Mapping[int, Sequence[int]]) -> tuple[Points, dict[int, int]]:
    """The (column, depth) of each node of a forest, and its parent. Each tree hangs from its centre."""
    places, parents, columns = np.full((len(neighbours), 2), -1.0), {}, itertools.count()

    def place(node: int, depth: int) -> None:
        places[node, 1] = depth
        children = [other for other in neighbours[node] if places[other, 1] < 0]
        for child in children:
            parents[child] = node
            place(child, depth + 1)
        places[node, 0] = places[[children[0], children[-1]], 0].mean() if children else next(columns)

    for node in neighbours:
        if places[node, 1] < 0:
            members = distances_from([node], neighbours)
            place(min(members, key=lambda member: max(distances_from([member], neighbours).values())), 0)
    return places, parents
