"""The likeliest labels of images, volumes and superpixels, against PyMaxflow's expansion moves.

`python -m bench images [--costs FILE] PART...` runs some of: expansion, graphs, megapixel. FILE holds
the real costs of a stereo pair, as a .npy or .npy.gz array of shape (height, width, disparities).
"""

import argparse
import gzip
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from maxflow.fastmin import aexpansion_grid
from scipy import ndimage, spatial

import cavity
from bench._common import (
    DATA,
    best_seconds,
    chosen_parts,
    in_fresh_process,
    peak_bytes,
    print_table,
    reset_peak,
)
from cavity import factors

Rows = Iterator[Sequence[object]]
CYCLES = 4


def grid_edges(shape: Sequence[int]) -> np.ndarray:
    sites = np.arange(np.prod(shape)).reshape(shape)
    along = (np.moveaxis(sites, axis, 0) for axis in range(len(shape)))
    return np.concatenate([np.c_[line[:-1].ravel(), line[1:].ravel()] for line in along])


def field(
    costs: np.ndarray, edges: np.ndarray, pair: factors.Potential, strengths: np.ndarray | None = None
) -> cavity.FactorGraph:
    model = cavity.FactorGraph()
    rows = costs.reshape(-1, costs.shape[-1])
    model.add_factors(model.add_variables(len(rows), rows.shape[1]), -rows, log=True)
    model.add_factors(edges, pair, strengths=strengths)
    return model


@dataclass
class Grid:
    """Neighbours cost min(slope * |difference|, cap). Where the two are equal, that is the Potts cost."""

    name: str
    costs: np.ndarray
    slope: float
    cap: float

    def model(self) -> cavity.FactorGraph:
        labels = self.costs.shape[-1]
        potts = factors.potts(labels, 0, -self.cap, log=True)
        pair = potts if self.slope == self.cap else factors.truncated_linear(labels, self.slope, self.cap)
        return field(self.costs, grid_edges(self.costs.shape[:-1]), pair)

    def expansion(self) -> np.ndarray:
        labels = np.arange(self.costs.shape[-1])
        pair = np.minimum(self.slope * abs(labels[:, None] - labels), self.cap).astype(float)
        return aexpansion_grid(self.costs, pair, max_cycles=CYCLES).ravel().astype(int)


def regions(shape: Sequence[int], count: int, size: float, random: np.random.Generator) -> np.ndarray:
    """Blobs of so many labels."""
    return np.argmax([ndimage.gaussian_filter(random.normal(size=shape), size) for _ in range(count)], axis=0)


def noisy_image(side: int, labels: int) -> np.ndarray:
    """The costs of a picture of shaded regions, under noise of a twelfth of its range."""
    random = np.random.default_rng(side)
    blobs = ndimage.zoom(regions((side // 4, side // 4), 6, 4, random), 4, order=0)
    shading = np.sin(np.indices((side, side)).sum(axis=0) / 40) / 8
    seen = (0.15 + 0.14 * blobs + shading + random.normal(0, 1 / 12, blobs.shape)) * labels
    return 72 * ((seen[..., None] - np.arange(labels)) / labels) ** 2


def noisy_labels(truth: np.ndarray, labels: int, random: np.random.Generator) -> np.ndarray:
    return 0.8 * (np.eye(labels)[truth] + random.normal(0, 0.8, (*truth.shape, labels)) - 1) ** 2


def read_costs(path: Path) -> np.ndarray:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return np.load(file).astype(float)


def grids(costs: Path) -> Iterator[Grid]:
    if costs.exists():
        yield Grid("stereo, Potts", read_costs(costs), 20, 20)
        yield Grid("stereo, truncated linear", read_costs(costs), 10, 40)
    else:
        print(f"stereo: skipped, since there is no {costs}")
    for labels in 32, 256:
        yield Grid(f"denoising, {labels} labels", noisy_image(256, labels), 12.8 / labels, 2.4)
    random = np.random.default_rng(0)
    yield Grid(
        "a 64³ volume, 8 labels", noisy_labels(regions((64, 64, 64), 8, 4, random), 8, random), 0.7, 0.7
    )


def expansion(costs: Path) -> None:
    def row(grid: Grid) -> Sequence[object]:
        def solve() -> cavity.Result:
            return cavity.infer(grid.model(), task="map", threads=1)

        start = time.perf_counter()
        labels = grid.expansion()
        theirs, ours, result = time.perf_counter() - start, best_seconds(solve, 3), solve()
        values = (grid.model().log_value(labels), result.log_value, result.log_value_upper)
        return grid.name, *(f"{-value:,.1f}" for value in values), theirs, ours, theirs / ours

    print_table(
        f"The default on one thread, building the model included, against {CYCLES} cycles of expansion moves",
        ["Problem", "Their energy", "Ours", "Our bound", "Their seconds", "Ours", "Ratio"],
        map(row, grids(costs)),
    )


def other_graphs() -> Iterator[tuple[str, cavity.FactorGraph]]:
    random = np.random.default_rng(1)
    image, edges = noisy_image(320, 16), grid_edges((320, 320))
    linear = factors.truncated_linear(16, 0.8, 2.4)
    yield "a grid", field(image, edges, linear)
    order = random.permutation(320 * 320)
    yield "numbered at random", field(image.reshape(-1, 16)[order], order.argsort()[edges], linear)
    yield "a strength for each edge", field(image, edges, linear, random.exponential(size=len(edges)))
    yield "truncated quadratic", field(image, edges, factors.truncated_quadratic(16, 0.4, 2.4))
    yield (
        "any table",
        field(image, edges, factors.table(-np.sqrt(abs(np.subtract.outer(range(16), range(16)))), log=True)),
    )

    centres = random.uniform(0, 320, (100_000, 2))
    triangles = spatial.Delaunay(centres).simplices
    sides = np.unique(np.sort(np.r_[triangles[:, :2], triangles[:, 1:], triangles[:, ::2]]), axis=0)
    truth = regions((320, 320), 16, 8, random)[tuple(centres.astype(int).T)]
    potts = factors.potts(16, 0, -0.6, log=True)
    yield (
        "superpixels, with strengths",
        field(noisy_labels(truth, 16, random), sides, potts, random.exponential(size=len(sides))),
    )


def graphs(_: Path) -> None:
    def row(name: str, model: cavity.FactorGraph) -> Sequence[object]:
        result = cavity.infer(model, task="map", threads=1)
        seconds = best_seconds(lambda: cavity.infer(model, task="map", threads=1), 3)
        return name, seconds, result.iterations, f"{result.gap / -result.log_value:.3%}"

    print_table(
        "100,000 variables with 16 labels, on one thread",
        ["Graph", "Seconds", "Sweeps", "Gap"],
        (row(*named) for named in other_graphs()),
    )


def measure_side(side: int) -> Sequence[object]:
    model = Grid("", noisy_image(side, 64), 0.2, 2.4).model()
    before = reset_peak()
    result = cavity.infer(model, task="map", threads=1)
    grown = peak_bytes() - before
    one, two = (
        best_seconds(lambda threads=threads: cavity.infer(model, task="map", threads=threads), 2)
        for threads in (1, 2)
    )
    return f"{side} × {side}", result.iterations, one, 1e6 * one / side**2, grown // side**2, two, one / two


def megapixel(_: Path) -> None:
    print_table(
        "Denoising with 64 labels",
        ["Pixels", "Sweeps", "Seconds", "µs a pixel", "Bytes a pixel", "Seconds on two threads", "Speed-up"],
        (in_fresh_process(measure_side, side) for side in (256, 512, 1024)),
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--costs", type=Path, default=DATA / "pgm/stereo/tsukuba_costs.npy.gz")
    parser.add_argument("parts", nargs="*")
    given = parser.parse_args()
    for part in chosen_parts(
        {"expansion": expansion, "graphs": graphs, "megapixel": megapixel}, given.parts
    ).values():
        part(given.costs)


if __name__ == "__main__":
    main()
