import pickle

import numpy as np
import pytest

from cavity import gaussian

METHODS = [{"method": name} for name in ("auto", "direct", "cg")] + [
    {"method": "gabp", "schedule": name} for name in ("flooding", "sequential", "residual")
]


def random_covariance(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T / size + 0.3 * np.eye(size)


def kalman_smoother(F, Q, H, R, mean, covariance, observations):
    """Rauch, Tung and Striebel's, in covariance form."""
    predicted, filtered = [], []
    for z in observations:
        predicted.append((mean, covariance))
        gain = covariance @ H.T @ np.linalg.inv(H @ covariance @ H.T + R)
        mean, covariance = mean + gain @ (z - H @ mean), covariance - gain @ H @ covariance
        filtered.append((mean, covariance))
        mean, covariance = F @ mean, F @ covariance @ F.T + Q
    smoothed = [filtered[-1]]
    for (m, P), (ahead, P_ahead) in zip(filtered[-2::-1], predicted[:0:-1], strict=True):
        gain = P @ F.T @ np.linalg.inv(P_ahead)
        smoothed.append(
            (m + gain @ (smoothed[-1][0] - ahead), P + gain @ (smoothed[-1][1] - P_ahead) @ gain.T)
        )
    return [np.array(part) for part in zip(*smoothed[::-1], strict=True)]


@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize("d", [1, 2, 3, 6, 9])
def test_a_chain_equals_the_kalman_smoother(d, options):
    rng = np.random.default_rng(d)
    m = (d + 1) // 2
    F, H = np.linalg.qr(rng.normal(size=(d, d)))[0], rng.normal(size=(m, d))
    Q, R, P = (random_covariance(rng, size) for size in (d, m, d))
    start, observations = rng.normal(size=d), rng.normal(size=(30, m))
    graph = gaussian.FactorGraph()
    x = graph.add_variables(30, d)
    graph.add_measurement([x], [H], observations, R)
    graph.add_measurement([x[1:], x[:-1]], [1, -F], 0, Q)
    graph.add_prior(x[0], start, P)
    means, covariances = kalman_smoother(F, Q, H, R, start, P, observations)
    for variances in ("bp", "exact"):
        result = graph.solve(variances=variances, tol=1e-11, **options)
        assert result.converged and result.variances_exact
        assert result.method == options["method"].replace("auto", "tree")
        np.testing.assert_allclose(result.mean(x), means, atol=1e-8)
        np.testing.assert_allclose(result.covariance(x), covariances, atol=1e-8)
        np.testing.assert_allclose(result.variances, np.einsum("nii->ni", covariances).ravel(), atol=1e-8)
        assert options.get("schedule") != "sequential" or result.iterations <= 2


class Network:
    """A loopy graph of mixed dimensions, beside its dense normal equations."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.graph = gaussian.FactorGraph()
        self.sizes = []
        self.A, self.b = np.zeros((0, 0)), np.zeros(0)
        for _ in range(24):
            self.grow()
        for _ in range(20):
            self.measure(self.rng.choice(24, self.rng.integers(2, 4), replace=False), 2, 3)

    def rows(self, variable):
        return sum(self.sizes[:variable]) + np.arange(self.sizes[variable])

    def grow(self):
        self.sizes.append(1 + len(self.sizes) % 6)
        self.A, self.b = np.pad(self.A, (0, self.sizes[-1])), np.pad(self.b, (0, self.sizes[-1]))
        variable = self.graph.add_variable(self.sizes[-1])
        self.measure([variable], self.sizes[-1] + 3, 1)
        return variable

    def measure(self, variables, count, noise):
        jacobians = [self.rng.normal(size=(count, self.sizes[v])) for v in variables]
        value, covariance = self.rng.normal(size=count), noise * random_covariance(self.rng, count)
        self.graph.add_measurement(list(variables), jacobians, value, covariance)
        J = np.zeros((count, len(self.b)))
        J[:, np.concatenate([self.rows(v) for v in variables])] = np.hstack(jacobians)
        self.A += J.T @ np.linalg.solve(covariance, J)
        self.b += J.T @ np.linalg.solve(covariance, value)


@pytest.mark.parametrize("options", [*METHODS, {"method": "gabp", "damping": 0.4}], ids=str)
def test_a_loopy_graph_grows_between_runs(options):
    network = Network()
    graph = network.graph
    cold = graph.solve(**options)
    assert cold.converged and graph.solve(**options).iterations <= 1
    network.measure([network.grow(), 3], 2, 1e4)
    stored = pickle.dumps(graph)
    warm = graph.solve(variances="exact", **options)
    np.testing.assert_allclose(warm.x, np.linalg.solve(network.A, network.b), atol=1e-6)
    inverse = np.linalg.inv(network.A)
    for v in range(graph.variable_count):
        np.testing.assert_allclose(warm.covariance(v), inverse[np.ix_(*2 * [network.rows(v)])], atol=1e-10)
    restarted = pickle.loads(stored).solve(**options)
    np.testing.assert_allclose(restarted.x, warm.x, atol=1e-6)
    assert options["method"] != "gabp" or warm.iterations < restarted.iterations
    own = graph.solve(variances="bp", **options)
    assert own.converged and not own.variances_exact
    np.testing.assert_allclose(own.variances, np.diag(inverse), rtol=0.2)
    assert np.array_equal(pickle.loads(pickle.dumps(own)).covariance([5, 11]), own.covariance([5, 11]))


def test_divergence_is_reported_and_forgotten():
    graph = gaussian.FactorGraph()
    x = graph.add_variables(5)
    graph.add_prior(x, np.arange(5), 1)
    for k in range(5):
        graph.add_measurement(list(x), [1] * 5, k, 1)
    assert graph.solve("gabp").status == "diverged"
    np.testing.assert_allclose(graph.solve("gabp", damping=0.8).x, graph.solve().x, atol=1e-6)


def test_an_undetermined_variable_is_named():
    graph = gaussian.FactorGraph()
    a, b, c = graph.add_variables(3, 2)
    graph.add_measurement([a, b], [0.3, -0.7], [1, 1], [0.1, 0.7])
    with pytest.raises(ValueError, match="variable 2 undetermined"):
        graph.solve()
    graph.add_prior(c, 0, 1)
    with pytest.raises(ValueError, match=r"variable [01] undetermined"):
        graph.solve()
    assert "variable 0 undetermined" in graph.solve("gabp").reason
    graph.add_prior(a, 1, 1)
    for method in ("auto", "gabp"):
        np.testing.assert_allclose(graph.solve(method).mean(b), [-1, -1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, 0], [1, 1], 0, 1), "twice"),
        (([[0, 7]], [1], 0, 1), "no variable 7"),
        (([[0, 2]], [1], 0, 1), "differ in dimension"),
        (([0, 1], [1], 0, 1), "2 variables, but 1 Jacobians"),
        ((0, 1, 0, 1), "must be lists"),
        (([0, 2], [1, 1], 0, 1), "differ in their rows"),
        (([0], [np.eye(3)], 0, 1), "Jacobian must have the shape"),
        (([0], [1], [1, 2, 3], 1), "value must have the shape"),
        (([0], [1], np.nan, 1), "finite"),
        (([[0, 1]], [1], 0, [np.eye(2), -np.eye(2)]), "positive definite"),
        (([0], [1], 0, 0), "positive definite"),
        (([0], [1], 0, [[1, 0.5], [0, 1]]), "symmetric"),
    ],
)
def test_a_bad_measurement_adds_nothing(arguments, cause):
    graph = gaussian.FactorGraph()
    graph.add_variables(2, 2)
    graph.add_variable(3)
    with pytest.raises(ValueError, match=cause):
        graph.add_measurement(*arguments)
    assert graph.factor_count == 0


def test_a_mask_is_not_taken_for_indices():
    graph = gaussian.FactorGraph()
    x = graph.add_variables(3)
    graph.add_prior(x, 0, 1)
    result = graph.solve(variances="exact")
    for use in result.mean, result.covariance, lambda mask: graph.add_prior(mask, 0, 1):
        with pytest.raises(ValueError, match="flatnonzero"):
            use(x > 1)
    assert graph.factor_count == 3
