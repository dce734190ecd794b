"""Draws how often GAMP and GASP recover x from |A x|, against α = M/N, with their predicted thresholds.

python examples/phase_retrieval.py [FIGURE]
"""

import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from cavity import glm

N, TRIALS = 400, 10
ALPHAS = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2.0, 2.2, 2.4, 2.6, 2.8, 3.0]

# Each method, and the settings under which state evolution describes it.
METHODS: dict[str, tuple[Any, dict[str, Any]]] = {
    "GAMP": (
        lambda A, y: glm.gamp(A, y, "phase", damping=0, max_iter=300),
        {"method": "gamp", "low": 2, "high": 3},
    ),
    "GASP, m = 2": (
        lambda A, y: glm.gasp(A, y, "phase", s=2, max_iter=300),
        {"s": 2, "low": 1.5, "high": 2.5},
    ),
    "phase_retrieval: GASP, m = 300, λ = 1/m": (
        lambda A, y: glm.phase_retrieval(A, y, max_iter=600),
        {"s": 300, "regularizer": f"l2:{1 / 300}", "release": True, "low": 1, "high": 1.5},
    ),
}


def recovers(solve: Any, alpha: float, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    A, signal = rng.normal(size=(round(alpha * N), N)) / np.sqrt(N), rng.normal(size=N)
    x = solve(A, abs(A @ signal)).x
    return bool(min(np.linalg.norm(x - signal), np.linalg.norm(x + signal)) < 1e-3 * np.linalg.norm(signal))


figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
for name, (solve, theory) in METHODS.items():
    shares = [np.mean([recovers(solve, alpha, seed) for seed in range(TRIALS)]) for alpha in ALPHAS]
    threshold = glm.recovery_threshold("phase", resolution=0.01, **theory)
    print(f"{name}: threshold {threshold:.2f}")
    (line,) = axes.plot(ALPHAS, shares, "o-", label=name)
    axes.axvline(threshold, color=line.get_color(), linestyle="--", linewidth=1)
axes.set(xlabel="α = observations / unknowns", ylabel=f"share of {TRIALS} signals recovered")
axes.set_title(f"Phase retrieval from a random start, N = {N}; dashed: thresholds for large N", fontsize=10)
figure.legend(loc="outside lower center", ncols=3, frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "phase_retrieval.png", dpi=110)
