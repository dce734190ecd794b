"""What one factor gives besides the means, and the stiff cases that need its square-root form."""

import math
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.stats
from numpy.testing import assert_allclose
from rough.gaussian import matrix, network, posterior_of

from cavity import InputError, gaussian


def precision(shape, seed=0):
    """On 40 rows: a tree, or a graph with cycles."""
    rng, rows = np.random.default_rng(seed), np.arange(1, 40)
    links = np.zeros((40, 40))
    for _ in range(1 if shape == "tree" else 3):
        links[rows, rng.integers(rows)] = rng.normal(size=39)
    links += links.T
    return links + np.diag(abs(links).sum(1) + rng.uniform(0.01, 1, 40))


@pytest.mark.parametrize("shape", ["tree", "loopy"])
def test_a_matrix_agrees_with_dense_algebra(shape):
    A, b = precision(shape), np.linspace(-1, 2, 40)
    solver, inverse = gaussian.Solver(A), np.linalg.inv(A)
    assert solver.log_determinant() == pytest.approx(np.linalg.slogdet(A)[1], abs=1e-12)
    assert solver.log_z(b) == pytest.approx(
        -scipy.stats.multivariate_normal(inverse @ b, inverse).logpdf(0 * b)
    )
    assert_allclose(solver.covariance([3, 9, 9], [0, 39]), inverse[np.ix_([3, 9, 9], [0, 39])], atol=1e-14)
    assert_allclose(solver.covariance(range(40)), inverse, atol=1e-14)
    assert solver.covariance(2, 5) == pytest.approx(inverse[2, 5])

    draws = solver.sample(b, 20_000, seed=1)
    whitened = (draws - inverse @ b) @ np.linalg.cholesky(A)
    assert abs(whitened.mean(0)).max() < 0.03 and abs(np.cov(whitened.T) - np.eye(40)).max() < 0.045
    assert scipy.stats.kstest(whitened[:, 7], "norm").pvalue > 1e-3
    assert np.array_equal(gaussian.Solver(A, threads=1).sample(b, 5, seed=1), draws[:5])


def test_a_stiff_graph_is_sampled():
    problem = network(3)
    right = posterior_of(problem)
    draws = problem.graph().sample(20_000)
    scaled = (draws - right.mean) / np.sqrt(np.diag(right.covariance))
    assert abs(scaled.mean(0)).max() < 0.03 and abs(scaled.std(0) - 1).max() < 0.03


def test_a_solver_takes_new_values_and_new_patterns():
    A = precision("loopy")
    solver = gaussian.Solver(A, "direct", variances="exact")
    fewer = np.where(abs(A - np.diag(np.diag(A))) > 1, 0, A)
    for other in A + np.eye(40), fewer, precision("loopy", seed=1), np.eye(3):
        found = pickle.loads(pickle.dumps(renewed := solver.with_values(other))).solve(), renewed.solve()
        for each in found:
            assert_allclose(each.variances, np.diag(np.linalg.inv(other)))
    assert_allclose(solver.solve().x, np.linalg.solve(A, np.ones(40)))


@pytest.mark.parametrize("seed", range(6))
def test_a_graph_takes_new_values(seed):
    problem = network(seed)
    graph = problem.graph()
    graph.solve(variances="exact")
    other = problem.in_units(np.full((problem.count, problem.dimension), 3.0)).moved(
        np.ones((problem.count, problem.dimension))
    )
    for batch, (_, *numbers) in enumerate(other.measurements):
        graph.replace_measurement(batch, *numbers)
    with pytest.raises(InputError, match="positive definite"):
        graph.replace_measurement(batch, *numbers[:2], -1)
    with pytest.raises(InputError, match="no batch 99"):
        graph.replace_measurement(99, *numbers)
    for each in graph, pickle.loads(pickle.dumps(graph)):
        assert np.array_equal(each.solve(variances=True).x, other.graph().solve(variances=True).x)
        assert each.log_z() == other.graph().log_z()


def test_log_z_is_the_likelihood_of_a_random_walk():
    values, steps = np.random.default_rng(0).normal(size=30), np.arange(30)
    graph = gaussian.FactorGraph()
    x = graph.add_variables(30)
    graph.add_prior(x[0], 0, 2)
    graph.add_prior(x, values, 0.5)
    walk = graph.add_measurement([x[1:], x[:-1]], [1, -1], 0, 1)
    for rate in 0.01, 3:
        graph.replace_measurement(walk, [1, -1], 0, rate)
        covariance = 2 + rate * np.minimum.outer(steps, steps) + 0.5 * np.eye(30)
        assert graph.log_z() == pytest.approx(scipy.stats.multivariate_normal(cov=covariance).logpdf(values))


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("order", "prior"), [(2, 1e-6), (2, 1e8), (3, 1)])
def test_dead_reckoning_far_from_the_origin(order, prior, backwards):
    """Position, velocity and perhaps acceleration, driven by white noise. Its moments have closed forms."""
    steps, dt, powers = 20_000, 0.01, np.arange(order)
    factorials = np.array([math.factorial(k) for k in powers])

    def motion(t):
        return np.triu(sp.linalg.expm(t * np.eye(order, k=1)))

    def noise(t):
        exponents = np.add.outer(powers, powers) + 1
        return 1e-4 * (t**exponents / exponents / np.outer(factorials, factorials))[::-1, ::-1]

    graph = gaussian.FactorGraph()
    x = graph.add_variables(steps + 1, order)[:: -1 if backwards else 1]
    graph.add_prior(x[0], [5e6, 1, 0][:order], prior)
    graph.add_measurement([x[1:], x[:-1]], [1, -motion(dt)], 0, noise(dt))
    found, t = graph.solve(variances="exact"), steps * dt
    assert found.converged and found.mean(x[-1])[0] == pytest.approx(5e6 + t, abs=1e-4)
    assert_allclose(found.covariance(x[-1]), prior * motion(t) @ motion(t).T + noise(t), rtol=1e-6)


def test_the_difference_of_two_vague_variables_keeps_its_variance():
    graph = gaussian.FactorGraph()
    a, b, gap = graph.add_variables(3)
    graph.add_prior(a, 0, 1e9)
    graph.add_measurement([a, b], [1, -1], 0, 1e-9)
    graph.add_measurement([gap, a, b], [1, -1, 1], 0, 1e-9)
    assert_allclose(graph.solve(variances="exact").variances, [1e9, 1e9, 2e-9], rtol=1e-6)


@pytest.mark.parametrize("method", ["auto", "cg"])
def test_a_large_graph_does_not_feel_the_origin(method):
    at = np.arange(10_000).reshape(100, 100)
    pairs = np.r_[at[:-1].ravel(), at[:, :-1].ravel()], np.r_[at[1:].ravel(), at[:, 1:].ravel()]

    def estimate(origin):
        graph = gaussian.FactorGraph()
        graph.add_prior(graph.add_variables(at.size), origin + np.sin(at.ravel()), 1)
        graph.add_measurement(pairs, [1, -1], 0, 0.1)
        found = graph.solve(method)
        assert (found.method, found.converged) == ("cg", True)
        return found.x - origin

    assert_allclose(estimate(5e6), estimate(0), atol=1e-5)


def test_elimination_refines_to_the_solution_of_a_beam():
    """The matrix and b are whole numbers, and the condition number is 1e13."""
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(3000, 3000))
    x = np.arange(3000.0) % 17
    assert_allclose(gaussian.solve(line @ line, line @ line @ x).x, x, atol=1e-8)


def test_an_iteration_is_kept_where_it_can_show_its_error():
    A, b = matrix(0)
    shifted = A + 0.5 * sp.diags_array(A.diagonal())
    assert gaussian.solve(shifted, b).method == "cg"


def test_a_vague_datum_is_not_moved_by_large_misfits():
    rng = np.random.default_rng(0)
    ends = np.r_[np.c_[1:50, :49], [rng.choice(50, 2, replace=False) for _ in range(50)]]
    graph = gaussian.FactorGraph()
    graph.add_prior(graph.add_variables(50)[0], 100, 1e12)
    graph.add_measurement(ends.T, [1, -1], rng.normal(size=len(ends)), 1e-6)
    found = graph.solve()
    assert found.converged and found.x[0] == pytest.approx(100, abs=1e-8)


def test_weak_priors_on_a_random_graph_need_no_factor():
    rng, count = np.random.default_rng(0), 5000
    first = rng.integers(count, size=5 * count)
    graph = gaussian.FactorGraph()
    graph.add_prior(graph.add_variables(count), 3, 1e8)
    ends = first, (first + rng.integers(1, count, len(first))) % count
    graph.add_measurement(ends, [1, -1], rng.normal(size=len(first)), 0.01)
    found = graph.solve()
    assert (found.method, found.converged) == ("cg", True) and found.x.mean() == pytest.approx(3, abs=1e-6)
