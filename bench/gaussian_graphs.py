"""Gaussian factor graphs: pose graphs against GTSAM, and a Kalman smoother against statsmodels.

python -m bench gaussian_graphs [poses] [smoother]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gtsam
import numpy as np
from statsmodels.tsa.statespace import kalman_smoother
from threadpoolctl import threadpool_limits

from bench._common import (
    DATA,
    best_seconds,
    chosen_parts,
    has_data,
    in_fresh_process,
    peak_bytes,
    print_table,
    read_unzipped,
    reset_peak,
)
from cavity import gaussian

Row = tuple[object, ...]
MOTION = np.kron([[1.0, 1], [0, 1]], np.eye(2))
JOLT = np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2))
POSITION = np.eye(2, 4)


def milliseconds(work: Callable[[], object], repeats: int = 7) -> float:
    return 1e3 * best_seconds(work, repeats, time.process_time)


def linearised(name: str) -> Any:
    """GTSAM's linear graph at the file's poses, with a prior on the first."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "poses.g2o"
        path.write_text(text := read_unzipped(DATA / "gaussian" / "poses" / f"{name}.g2o.gz"))
        graph, poses = gtsam.readG2o(str(path), is_3d := "SE3" in text)
    noise = gtsam.noiseModel.Isotropic.Variance(6 if is_3d else 3, 1e-6)
    prior, first = (
        (gtsam.PriorFactorPose3, poses.atPose3) if is_3d else (gtsam.PriorFactorPose2, poses.atPose2)
    )
    graph.add(prior(0, first(0), noise))
    return graph.linearize(poses)


def pose_row(name: str) -> Row:
    linear = linearised(name)
    *steps, prior = (linear.at(k) for k in range(linear.size()))
    pairs = np.array([step.keys() for step in steps], np.int64).T
    jacobians, values = (np.array(part) for part in zip(*(step.jacobian() for step in steps), strict=True))
    numbers = np.split(jacobians, 2, axis=2), values, 1

    def build() -> gaussian.FactorGraph:
        graph = gaussian.FactorGraph()
        graph.add_variables(pairs.max() + 1, values.shape[1])
        graph.add_measurement(pairs, *numbers)
        graph.add_measurement([0], [prior.jacobian()[0]], prior.jacobian()[1], 1)
        return graph

    kept, theirs = build(), linear.optimize()
    ours = kept.solve().mean(np.arange(kept.variable_count))
    np.testing.assert_allclose(ours, [theirs.at(k) for k in range(len(ours))], atol=1e-5 * abs(ours).max())
    own, peer = milliseconds(lambda: build().solve(threads=1)), milliseconds(linear.optimize)
    again = milliseconds(lambda: (kept.replace_measurement(0, *numbers), kept.solve(threads=1)))
    return name, own, peer, peer / own, again, milliseconds(lambda: build().solve(variances=True, threads=1))


def poses() -> None:
    if has_data("Pose graphs"):
        header = [
            "Graph",
            "cavity, ms",
            "GTSAM, ms",
            "Ratio",
            "With new values, ms",
            "With all covariances, ms",
        ]
        print_table("A linearised pose graph", header, map(pose_row, ["intel", "sphere2500"]))


def fixes(steps: int) -> Any:
    return np.random.default_rng(0).normal(size=(steps, 2)).cumsum(0)


def smooth(heard: Any) -> Any:
    graph = gaussian.FactorGraph()
    x = graph.add_variables(len(heard), 4)
    graph.add_prior(x[0], 0, 100)
    graph.add_measurement([x[1:], x[:-1]], [1, -MOTION], 0, JOLT)
    graph.add_measurement([x], [POSITION], heard, 25)
    return graph.solve(variances="exact", threads=1).x.reshape(-1, 4)


def smooth_by_statsmodels(heard: Any) -> Any:
    """Its private calls skip the copying of results, and it stops updating covariances once they settle."""
    smoother = kalman_smoother.KalmanSmoother(2, 4, 4)
    smoother.bind(heard)
    smoother["design"], smoother["obs_cov"] = POSITION, 25 * np.eye(2)
    smoother["transition"], smoother["selection"], smoother["state_cov"] = MOTION, np.eye(4), JOLT
    smoother.initialize_known(np.zeros(4), 100 * np.eye(4))
    smoother.set_smoother_output(kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV)
    smoother._filter()
    return np.array(smoother._smooth().smoothed_state).T


def smoothing_bytes(steps: int) -> float:
    heard, before = fixes(steps), reset_peak()
    smooth(heard)
    return (peak_bytes() - before) / steps


def smoother_rows() -> Iterator[Row]:
    np.testing.assert_allclose(smooth(fixes(1000)), smooth_by_statsmodels(fixes(1000)), atol=1e-7)
    for steps in (10**4, 10**5, 10**6):
        heard = fixes(steps)
        own, peer = (milliseconds(lambda f=f, y=heard: f(y), 3) for f in (smooth, smooth_by_statsmodels))
        yield steps, own, peer, peer / own, in_fresh_process(smoothing_bytes, steps)


def smoother() -> None:
    header = ["Steps", "cavity, ms", "statsmodels, ms", "Ratio", "Peak bytes a step"]
    print_table("A Kalman smoother in four dimensions, with covariances", header, smoother_rows())


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in chosen_parts({"poses": poses, "smoother": smoother}, sys.argv[1:]).values():
            part()
