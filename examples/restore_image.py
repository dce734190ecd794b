"""Restores a noisy, scratched image, and shows how sure each pixel is.

python examples/restore_image.py [FIGURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from cavity import gaussian

SIDE, NOISE, STEP, EDGE = 160, 0.1, 0.04, 0.5

# A sun over two hills.
row, column = np.mgrid[0 : 1 : SIDE * 1j, 0 : 1 : SIDE * 1j]
truth = 0.5 + 0.3 * row
truth[np.hypot(row - 0.27, column - 0.7) < 0.14] = 1
truth[row > 0.55 + 0.1 * np.sin(7 * column)] = 0.35
truth[row > 0.8 + 0.07 * np.cos(5 * column)] = 0.05

# A third of the pixels are lost, and so are a scratch and a patch.
rng = np.random.default_rng(0)
observed = truth + NOISE * rng.normal(size=truth.shape)
seen = rng.random(truth.shape) > 1 / 3
seen &= (abs(row - 1.2 * column + 0.05) > 0.025) & (np.hypot(row - 0.55, column - 0.2) > 0.09)


def restore(down: np.ndarray, across: np.ndarray, variances: str | None = None) -> gaussian.GraphSolution:
    """Neighbours differ by noise of these variances, one for each pair."""
    graph = gaussian.FactorGraph()
    pixel = graph.add_variables(SIDE * SIDE).reshape(SIDE, SIDE)
    graph.add_prior(pixel[seen], observed[seen], NOISE**2)
    graph.add_measurement([pixel[1:], pixel[:-1]], [1, -1], 0, down.ravel())
    graph.add_measurement([pixel[:, 1:], pixel[:, :-1]], [1, -1], 0, across.ravel())
    return graph.solve(variances=variances)


# One variance for all pairs would blur the edges, so each round loosens the pairs that were far apart.
mean = np.zeros_like(truth)
for variances in [None] * 7 + ["exact"]:
    result = restore(*(STEP**2 + (EDGE / STEP * np.diff(mean, axis=k) ** 2) ** 2 for k in (0, 1)), variances)
    mean = result.x.reshape(SIDE, SIDE)
deviation = np.sqrt(result.variances).reshape(SIDE, SIDE)
print(f"RMS error {np.std(mean - truth):.3f}, from noise of {NOISE}")
print(f"{np.mean(abs(mean - truth) < 2 * deviation):.0%} of the pixels lie within two standard deviations")

figure, axes = plt.subplots(1, 4, figsize=(11.5, 3), layout="constrained")
grey = plt.get_cmap("gray").with_extremes(bad="#35608d")
panels = {
    "Original": truth,
    "Observed; blue is lost": np.where(seen, observed, np.nan),
    "Posterior mean": mean,
}
for ax, (title, image) in zip(axes, panels.items(), strict=False):
    ax.imshow(image, cmap=grey, vmin=0, vmax=1, interpolation="nearest")
    ax.set_title(title)
figure.colorbar(axes[3].imshow(deviation, cmap="magma", vmax=np.quantile(deviation, 0.999)), shrink=0.9)
axes[3].set_title("Posterior standard deviation")
for ax in axes:
    ax.set_axis_off()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "restore_image.png", dpi=100)
