import pickle
from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp

from cavity import gaussian


def uniform(r):
    return (1 - r) * np.eye(4) + r


def reference_mean_matrix(A):
    """G, by the textbook's synchronous precision messages; None if they fail. w[i, j] goes from i to j."""
    is_edge = (A != 0) & ~np.eye(len(A), dtype=bool)
    w = np.zeros_like(A)
    for _ in range(100_000):
        Q = np.where(is_edge, (np.diag(A) + w.sum(axis=0))[:, np.newaxis] - w.T, 1)
        if (Q <= 0).any():
            return None
        w, old = np.where(is_edge, -(A**2) / Q, 0), w
        if np.abs(w - old).max() < 1e-15:
            break
    i, j = np.nonzero(is_edge)
    feeds = (i[:, np.newaxis] == j) & (j[:, np.newaxis] != i)
    return feeds * (-A[i, j] / Q[i, j])[:, np.newaxis]


def radius(M):
    return np.abs(np.linalg.eigvals(M)).max()


def holds(bounds, value, width):
    return bounds.lower - 1e-10 <= value <= bounds.upper + 1e-10 and bounds.upper - bounds.lower <= width


def test_the_worked_example():
    assert gaussian.certify(uniform(0.30)).verdict == "converges"
    failing = gaussian.certify(uniform(0.36))
    assert (failing.precisions_converge, failing.verdict, failing.damped_verdict) == (
        False,
        "diverges",
        "diverges",
    )
    assert "no fixed point" in gaussian.solve(uniform(0.36), [1, 0, 0, 0], "gabp", damping=0.9).reason

    found = gaussian.certify(uniform(0.35), damping=0.5)
    assert (found.verdict, found.damped_verdict, found.asynchronous_verdict) == (
        "diverges",
        "converges",
        "undecided",
    )
    assert found.mean_radius == pytest.approx((1.226541, 1.226541), abs=1e-6)
    assert found.damped_radius == pytest.approx((0.806635, 0.806635), abs=1e-6)
    assert pickle.loads(pickle.dumps(found)) == found
    plain = gaussian.solve(uniform(0.35), [1, 0, 0, 0], "gabp")
    assert plain.status == "diverged" and plain.iterations < 100 and plain.residual <= 1
    for damping in (0.5, gaussian.certify(uniform(0.35)).damping):
        damped = gaussian.solve(uniform(0.35), [1, 0, 0, 0], "gabp", damping=damping)
        assert damped.x == pytest.approx([1.275797, -0.262664, -0.262664, -0.262664], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("mesh3e1", 0.790885),
        ("494_bus", 0.999975),
        ("1138_bus", 0.999996),
        ("nos6", 0.999999),
        ("nos4", 1.198667),
        ("nos3", 1.776391),
        ("bcsstk03", 1.932249),
        ("bcsstk14", 2.517774),
        ("bcsstk18", 3.630),
    ],
)
def test_real_matrices(shared_data, name, published):
    path = shared_data / "gaussian" / f"{name}.mtx.gz"
    found = gaussian.certify(path)
    assert found.walk_radius == pytest.approx(
        (published, published), abs=5e-4 if name == "bcsstk18" else 1e-6
    )
    assert found.walk_radius.upper - found.walk_radius.lower < 1e-6
    assert found.positive_definite and found.walk_summable == (published < 1)
    assert found.verdict == ("converges" if published < 1 else "diverges")
    assert (gaussian.solve(path, method="gabp", max_iter=2000).status == "diverged") == (published > 1)


def test_a_radius_of_exactly_one_is_not_called():
    ring = 2 * np.eye(6) - np.roll(np.eye(6), 1, 0) - np.roll(np.eye(6), -1, 0)
    assert gaussian.certify(ring).walk_summable is None
    assert gaussian.certify(ring).verdict != "converges"
    assert gaussian.certify(ring + 1e-10 * np.eye(6)).walk_summable is True
    assert gaussian.certify(ring - 1e-10 * np.eye(6)).walk_summable is False


def test_trees_and_single_nodes():
    for A in (np.eye(1), np.eye(3), [[1, 0.7, 0], [0.7, 1, 0.7], [0, 0.7, 1]]):
        found = gaussian.certify(A)
        assert (found.forest, found.verdict, found.mean_radius) == (True, "converges", (0, 0))
    assert gaussian.certify([[1, 2], [2, 1]]).positive_definite is False


def test_a_matrix_too_large_to_square():
    found = gaussian.certify(sp.block_diag([uniform(r) for r in np.linspace(0.1, 0.35, 40)]))
    assert (found.verdict, found.damped_verdict) == ("diverges", "converges")
    assert holds(found.mean_radius, 1.2265409, 0.01)
    assert holds(found.absolute_radius, 1.22654091961, 1e-5)


def near_the_boundary(seed):
    """A definite matrix whose walk radius lies where BP's fate is decided."""
    rng = np.random.default_rng(seed)
    while True:
        size = rng.integers(4, 8)
        R = np.triu(rng.normal(rng.choice([0, 3, 9]), 1, (size, size)) * (rng.random((size, size)) < 0.85), 1)
        R += R.T
        scales = 10 ** rng.uniform(-0.5, 0.5, size)
        A = np.eye(size) + R * rng.uniform(0.97, 1.0 + 0.04 * size) / max(radius(abs(R)), 1e-9)
        if np.linalg.eigvalsh(A)[0] > 1e-3:
            return A * np.outer(scales, scales), rng.normal(size=size)


def test_no_certificate_contradicts_a_run():
    seen = Counter()
    for seed in range(1000):
        A, b = near_the_boundary(seed)
        found = gaussian.certify(A)
        seen[found.verdict, found.damped_verdict, found.asynchronous_verdict] += 1
        trials = [(found.verdict, {}), (found.damped_verdict, {"damping": found.damping or 0.5})]
        trials += [(found.asynchronous_verdict, {"schedule": name}) for name in ("sequential", "residual")]
        for verdict, options in trials:
            if verdict != "undecided":
                run = gaussian.solve(A, b, "gabp", max_iter=10**7, **options)
                assert run.status == {"converges": "converged", "diverges": "diverged"}[verdict], seed
        if seed % 5 == 0:
            G, scales = reference_mean_matrix(A), np.diag(A) ** -0.5
            assert holds(found.walk_radius, radius(abs(A * np.outer(scales, scales) - np.eye(len(A)))), 1e-6)
            assert (G is not None) == found.precisions_converge
            if G is not None and not found.forest:
                assert holds(found.mean_radius, radius(G), 1e-6)
                assert holds(found.absolute_radius, radius(abs(G)), 1e-3)
    assert all("undecided" not in verdicts[:2] for verdicts in seen)
    assert len(seen) >= 4 and min(count for _, count in seen.most_common(4)) >= 30, seen
