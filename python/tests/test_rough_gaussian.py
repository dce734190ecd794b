import numpy as np
import pytest
from numpy.linalg import norm
from rough import each_seed
from rough.gaussian import matrix, network, posterior_of, solution_of

from cavity import gaussian


def assert_right(A, x, right):
    """Both as the rows are, and in units that give A a unit diagonal."""
    for weights in 1, np.sqrt(A.diagonal()):
        assert norm(weights * (x - right)) <= 1e-6 * norm(weights * right)


@each_seed(16)
def test_the_default_solves_a_matrix_in_any_order(seed):
    A, b = matrix(seed)
    right, order = solution_of(A, b), np.random.default_rng(seed).permutation(len(b))
    found, shuffled = gaussian.solve(A, b), gaussian.solve(A[order][:, order], b[order])
    assert found.converged and shuffled.converged
    assert_right(A, found.x, right)
    assert_right(A, shuffled.x[np.argsort(order)], right)


@each_seed(8)
def test_an_iteration_on_a_matrix_is_right_or_says_so(seed):
    A, b = matrix(seed)
    right = solution_of(A, b)
    for found in (
        gaussian.solve(A, b, "cg", max_iter=500),
        gaussian.solve(A, b, memory_limit=1000, max_iter=500),
    ):
        if found.converged:
            assert_right(A, found.x, right)


def assert_close(found, right, slack=0):
    """To a millionth of a standard deviation."""
    assert (abs(found - right.mean) <= 1e-6 * np.sqrt(np.diag(right.covariance)) + slack).all()


@each_seed(60)
def test_the_default_solves_a_graph(seed):
    problem = network(seed)
    right, everything = posterior_of(problem), np.arange(problem.count)
    deviations = np.sqrt(np.diag(right.covariance))
    for variances in None, "exact":
        graph = problem.graph()
        found = graph.solve(variances=variances)
        assert found.converged
        assert_close(found.x, right)
    np.testing.assert_allclose(found.variances, deviations**2, rtol=1e-6)
    assert (
        abs((graph.covariance(everything) - right.covariance) / np.outer(deviations, deviations)).max() < 1e-6
    )
    assert graph.log_determinant() == pytest.approx(right.log_determinant, abs=1e-6)
    assert graph.log_z() == pytest.approx(right.log_z, abs=1e-6, rel=1e-9)


@each_seed(60)
def test_origins_units_and_numbers_do_not_matter_to_a_graph(seed):
    problem, rng = network(seed), np.random.default_rng(seed)
    right, shape = posterior_of(problem), (problem.count, problem.dimension)
    origins, units = rng.uniform(-5e6, 5e6, shape), 10 ** rng.uniform(-8, 8, shape)
    numbers = rng.permutation(problem.count)
    assert_close(problem.moved(origins).graph().solve().x - origins.ravel(), right, slack=1e-5)
    assert_close(problem.in_units(units).graph().solve().x / units.ravel(), right)
    assert_close(problem.renumbered(numbers).graph().solve().mean(numbers).ravel(), right)


@each_seed(30)
def test_an_iteration_on_a_graph_is_right_or_says_so(seed):
    problem = network(seed)
    right = posterior_of(problem).mean
    for method in "cg", "gabp":
        found = problem.graph().solve(method, max_iter=300, schedule="sequential")
        assert not found.converged or norm(found.x - right) <= 1e-6 * norm(right)


@each_seed(60)
def test_a_graph_without_an_anchor_is_refused(seed):
    problem = network(seed, anchored=False)
    units = 10 ** np.random.default_rng(seed).uniform(-3, 3, (problem.count, problem.dimension))
    with pytest.raises(ValueError, match="undetermined"):
        problem.in_units(units).graph().solve()
