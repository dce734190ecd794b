"""Places the nodes of small graphs for drawing. A size is the (width, height) of a node's box."""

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
    wanted = edge * np.nan_to_num(wanted, nan=max(0.7 * np.nanmax(wanted), np.sqrt(count) / 1.5) + 1)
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
    return _without_overlaps(points * [np.clip(sizes[:, 0].max() / edge / 1.3, 1, 1.4), 1], sizes)


def _without_overlaps(points: Points, sizes: Points) -> Points:
    """Pushes boxes that overlap apart, along the axis on which they overlap less."""
    needed = (sizes[:, None] + sizes) / 2
    needed[np.diag_indices(len(points))] = 0
    for attempt in range(300):
        apart = points[:, None] - points
        overlap = needed - abs(apart)
        least = overlap.min(axis=2, keepdims=True)
        if (least <= 0).all():
            break
        push = np.where((overlap == least) & (least > 0), 0.5 * least + 0.01, 0) * np.sign(apart)
        points = (points + push.sum(axis=1)) * (1.05 if attempt % 20 == 19 else 1)
    return points


def tree_layout(neighbours: Mapping[int, Sequence[int]], sizes: Points) -> tuple[Points, dict[int, int]]:
    """Each tree of a forest from left to right, starting at its centre; and each node's parent there."""
    points, parents, depths = np.zeros_like(sizes), {}, np.full(len(sizes), -1)

    def place(node: int, depth: int, top: float) -> float:
        """Puts the subtree below `top`, and returns its bottom."""
        depths[node], bottom = depth, top
        children = [other for other in neighbours[node] if depths[other] < 0]
        for child in children:
            parents[child] = node
            bottom = place(child, depth + 1, bottom)
        half = sizes[node, 1] / 2
        middle = (points[children[0], 1] + points[children[-1], 1]) / 2 if children else top
        points[node, 1] = min(middle, top - half)
        return min(bottom, float(points[node, 1] - half))

    bottom = 0.0
    for node in range(len(sizes)):
        if depths[node] < 0:
            members = distances_from([node], neighbours)
            centre = min(members, key=lambda member: max(distances_from([member], neighbours).values()))
            bottom = place(centre, 0, bottom)
    widths = np.array([sizes[depths == depth, 0].max() for depth in range(depths.max() + 1)])
    points[:, 0] = (np.cumsum(widths) - widths / 2)[depths]
    return points, parents
