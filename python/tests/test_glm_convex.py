"""Under default settings a convex energy is minimised, which is checked against SciPy's solvers."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from scipy.optimize import linprog, lsq_linear, minimize, nnls
from scipy.sparse.linalg import aslinearoperator

from cavity import glm


def ill_conditioned(A):
    left, values, right = np.linalg.svd(A, full_matrices=False)
    return left * values * np.logspace(0, -3, len(values)) @ right


FORMS = {
    "plain": lambda A: A,
    "wide": lambda A: A.T,
    "walk": lambda A: np.cumsum(A, axis=1),
    "common": lambda A: 0.1 * A + A[:, :1],
    "ill": ill_conditioned,
    "intercept": lambda A: np.c_[A + 2, np.ones(len(A))],
    "columns": lambda A: A * np.logspace(-2, 2, A.shape[1]),
}


def problem(form, rows=90, columns=30):
    rng = np.random.default_rng(1)
    A = FORMS[form](rng.standard_normal((rows, columns)))
    z = A @ rng.standard_normal(A.shape[1])
    return A, z + rng.standard_t(3, len(A)), np.sign(z)


def expect(found, x):
    assert found.converged and np.isfinite([found.v0, found.v1]).all()
    assert np.linalg.norm(found.x - x) < 1e-4 * np.linalg.norm(x)


def least_deviations(A, y, l1):
    m, n = A.shape
    parts = linprog(
        np.r_[np.full(2 * n, l1), np.ones(2 * m)], A_eq=np.c_[A, -A, np.eye(m), -np.eye(m)], b_eq=y
    ).x
    return parts[:n] - parts[n : 2 * n]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("l1", [0.01, 2])
def test_linear_programs(form, l1):
    A, y, labels = problem(form)
    expect(glm.gamp(A, y, "absolute", f"l1:{l1}"), least_deviations(A, y, l1))
    parts = linprog(np.ones(2 * A.shape[1]), -labels[:, None] * np.c_[A, -A], -np.ones(len(A))).x
    expect(glm.gasp(A, labels, "sign:1", f"l1:{l1}"), np.subtract(*np.split(parts, 2)))


@pytest.mark.parametrize("form", FORMS)
def test_quadratic_programs(form):
    A, y, labels = problem(form)
    y, n = y + A.sum(axis=1), A.shape[1]
    ridge = nnls(np.r_[A, 0.1 * np.eye(n)], np.r_[y, np.zeros(n)], maxiter=10**4)[0]
    expect(glm.gamp(A, y, "square", "non-negative:0,0.02"), ridge)
    # The shortest x with G x >= 1 comes from non-negative least squares.
    stacked, target = np.r_[A.T * labels, np.ones((1, len(A)))], np.r_[np.zeros(n), 1]
    residual = stacked @ nnls(stacked, target, maxiter=10**4)[0] - target
    expect(glm.gamp(A, labels, "sign:1", "l2:0.001"), -residual[:-1] / residual[-1])


def expect_balance(A, found, slopes, l1, l2):
    """Least squares finds a zero subgradient of the energy, with the losses' slopes within their bounds."""
    x, m = found.x, len(A)
    low, high = np.r_[slopes[0], np.where(x > 0, l1, -l1)], np.r_[slopes[1], np.where(x < 0, -l1, l1)]
    fit = lsq_linear(np.c_[A.T, np.eye(len(x))], -l2 * x, (low - 1e-12, high + 1e-12), method="bvls")
    assert found.converged and np.linalg.norm(fit.fun) < 1e-6 * np.linalg.norm(abs(A.T) @ abs(fit.x[:m]))


@pytest.mark.parametrize("method", [glm.gamp, glm.gasp])
def test_absolute_loss_with_a_ridge(method):
    A, y, _ = problem("plain", 240, 80)
    found = method(A, y, "absolute", "l2:5")
    excess = A @ found.x - y
    expect_balance(A, found, (np.where(excess > 1e-5, 1, -1), np.where(excess < -1e-5, -1, 1)), 0, 5)


@pytest.mark.parametrize(("l1", "l2"), [(1, 1), (10, 0)])
def test_rsp_ends_at_the_minimum_with_the_variances_of_gamp(l1, l2):
    A, y, _ = problem("plain", 60, 20)
    energy = A, y, "huber", f"elastic-net:{l1},{l2}"
    found = glm.rsp(*energy)
    expect_balance(A, found, 2 * [2 * np.clip(A @ found.x - y, -1, 1)], l1, l2)
    np.testing.assert_allclose(found.v1, glm.gamp(*energy, damping=0.5, tol=0).v1, rtol=1e-4)


@pytest.mark.parametrize("wrap", [scipy.sparse.csr_array, aslinearoperator, np.asfortranarray])
def test_any_kind_of_matrix(wrap):
    A, y, _ = problem("walk")
    expect(glm.gamp(wrap(A), y, "absolute"), least_deviations(A, y, 0))


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_any_units(factor):
    A, y, _ = problem("walk")
    x = least_deviations(A, y, 1)
    expect(glm.gamp(factor * A, y, "absolute", f"l1:{factor}"), x / factor)
    expect(glm.gamp(A, factor * y, "absolute", "l1:1"), factor * x)
    expect(glm.gamp(A, y, f"absolute:{factor}", f"l1:{factor}"), x)


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_one_of_many_minima(loss):
    A, y, _ = problem("wide")
    A = np.cumsum(A, axis=1)
    found = glm.gamp(A, y, loss)
    assert found.converged and abs(found.x).max() < 100
    np.testing.assert_allclose(A @ found.x, y, atol=1e-4)


@pytest.mark.parametrize("regularizer", ["none", "l2:1"])
def test_labels_that_no_x_separates_do_not_converge(regularizer):
    A, _, labels = problem("plain")
    found = glm.gamp(np.r_[A, A], np.r_[labels, -labels[:60], labels[60:]], "sign:1", regularizer)
    assert not found.converged and np.isfinite([found.x, found.v1]).all()


def test_a_sign_loss_that_zero_would_minimise_is_refused():
    A, _, labels = problem("plain")
    with pytest.raises(ValueError, match="give it a margin"):
        glm.gamp(A, labels, "sign", "l2:1")
    assert np.mean(np.sign(A @ glm.gamp(A, labels, "sign", "l2:1", beta=1).x) == labels) > 0.9


@pytest.mark.parametrize(("rows", "columns"), [(3, 2), (60, 1), (30, 3)])
def test_steps_that_are_small_but_growing_are_not_convergence(rows, columns):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        A = rng.standard_normal((rows, columns))
        labels = np.sign(A @ rng.standard_normal(columns))
        parts = linprog(np.ones(2 * columns), -labels[:, None] * np.c_[A, -A], -np.ones(rows)).x
        expect(glm.gamp(A, labels, "sign:1", "l1:0.01"), np.subtract(*np.split(parts, 2)))


@pytest.mark.parametrize("size", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("columns", [1, 4])
def test_a_row_of_small_entries_binds_like_any_other(size, columns):
    A, _, labels = problem("plain", 60, columns)
    A[7] *= size
    parts = linprog(
        np.ones(2 * columns), -(labels / abs(A).sum(1))[:, None] * np.c_[A, -A], -size / abs(A).sum(1)
    ).x
    expect(glm.gamp(A, labels, "sign:1", "l1:0.01"), np.subtract(*np.split(parts, 2)) / size)


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"damping": 0.5}, {"beta": 1}])
def test_an_empty_row_that_demands_a_margin_does_not_converge(wrap, options):
    A, _, labels = problem("plain", 12, 8)
    A[3] = 0
    found = glm.gamp(wrap(A), labels, "sign:1", "l2:0.001", max_iter=400, **options)
    assert not found.converged and np.isfinite(found.x).all()


def test_x_does_not_stray_along_a_flat_direction():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        A, y = rng.standard_normal((8, 40)), rng.standard_normal(8)
        found = glm.gamp(A, y, "absolute", "non-negative")
        assert found.converged and abs(A @ found.x - y).sum() < 1e-5


def test_slow_progress_is_not_convergence():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        A, y = rng.standard_normal((30, 28)), rng.standard_normal(30)
        x = np.linalg.solve(A.T @ A + 0.05 * np.eye(28), A.T @ y)
        assert np.linalg.norm(glm.gamp(A, y, "square", "l2:0.1").x - x) < 5e-6 * np.linalg.norm(x)


@pytest.mark.parametrize("form", ["walk", "common"])
def test_convex_functions_are_minimised(form):
    A, y, _ = problem(form, 45, 15)
    expect(glm.gamp(A, y, lambda y, z: abs(y - z), abs), least_deviations(A, y, 1))
    huber = glm.gamp(A, y, lambda y, z: 2 * scipy.special.huber(1, y - z), "l2:1")
    expect(huber, glm.gamp(A, y, "huber", "l2:1").x)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", [glm.gamp, glm.gasp])
def test_gaussian_posterior_means(form, method):
    A, y, _ = problem(form)
    expect(
        method(A, y, "square", "l2:1", beta=1), np.linalg.solve(2 * A.T @ A + np.eye(A.shape[1]), 2 * A.T @ y)
    )


def test_a_finite_temperature_ends_at_the_fixed_point_of_gamp():
    A, y, _ = problem("walk", 60, 12)
    found = glm.gamp(A, y, "huber", "l1:1", beta=2)
    damped = glm.gamp(A, y, "huber", "l1:1", beta=2, damping=0.85, tol=0, max_iter=10**4)
    assert damped.history.change[-1] < 1e-7 < damped.history.change[5 * found.iterations]
    expect(found, damped.x)
    np.testing.assert_allclose(found.v1, damped.v1, rtol=1e-4)


@pytest.mark.parametrize("method", [glm.gamp, glm.gasp, glm.rsp])
@pytest.mark.parametrize("damping", [0, 0.5, 0.9, 0.999])
@pytest.mark.parametrize("form", ["plain", "walk", "common", "intercept"])
def test_a_given_damping_does_not_keep_a_run_from_the_minimum(method, damping, form):
    A, y, _ = problem(form)
    expect(method(A, y, damping=damping), np.linalg.lstsq(A, y)[0])


def test_the_budget_covers_both_stages():
    A, y, _ = problem("walk")
    needed = glm.gamp(A, y, "absolute").iterations
    found = glm.gamp(A, y, "absolute", max_iter=needed - 3)
    assert found.status == "unfinished" and found.iterations == needed - 3


def noisy_labels(A):
    rng = np.random.default_rng(2)
    z = A @ rng.standard_normal(A.shape[1])
    return np.sign((z - z.mean()) / z.std() + rng.standard_normal(len(A)))


@pytest.mark.parametrize("form", ["walk", "common", "ill", "intercept"])
def test_probit_regression_without_a_regularizer(form):
    A = problem(form, 120, 8)[0]
    y, (Q, R) = noisy_labels(A), np.linalg.qr(A)
    best = minimize(
        lambda u: -scipy.special.log_ndtr(y * (Q @ u)).sum(), np.zeros(len(R)), jac="3-point", tol=1e-9
    )
    expect(glm.gamp(A, y, "probit", "none"), np.linalg.solve(R, best.x))


@pytest.mark.parametrize("loss", ["logistic", "probit"])
@pytest.mark.parametrize("options", [{}, {"tol": 1e-2}])
def test_separated_labels_have_no_minimum(loss, options):
    A, _, separated = problem("plain", 120, 6)
    y = noisy_labels(A)
    marked = (y > 0) & (np.arange(len(y)) < 20)

    def status(A, y, regularizer="none"):
        return glm.gamp(A, y, loss, regularizer, **options).status

    assert status(A, separated) == status(A.T, y[:6]) == "diverged"
    assert status(np.c_[A, marked], y) == status(np.c_[A, ~marked, np.ones(len(y))], y) == "diverged"
    assert status(np.c_[A, marked], y, "non-negative") == "diverged"
    assert status(np.c_[A, -1.0 * marked], y, "non-negative") == "converged"
    assert status(A, separated, "l2:1e-4") == status(A, separated, "l1:1e-2") == "converged"
    assert status(np.c_[A, A[:, 0]], y) == "converged"  # Flat, but not falling.
    far = 100 * A[:5]  # Rows whose slope underflows at the minimum.
    assert status(np.r_[A, far], np.r_[y, np.sign(far @ glm.gamp(A, y, loss, "none").x)]) == "converged"


@pytest.mark.parametrize("method", [glm.gamp, glm.gasp, glm.rsp])
@pytest.mark.parametrize("difference", [1e-4, 1e-10])
@pytest.mark.parametrize(("rows", "columns"), [(100, 5), (1000, 800)])
def test_least_squares_on_two_nearly_equal_columns(method, difference, rows, columns):
    A, y, _ = problem("plain", rows, columns)
    A[:, -1] = A[:, 0] + difference * A[:, -1]
    Q, R = np.linalg.qr(A)
    expect(method(A, y), np.linalg.solve(R, y @ Q))


@pytest.mark.parametrize("columns", [6, 100])
def test_equal_columns_share_their_weight(columns):
    A, y, _ = problem("plain", 300, columns)
    A[:, -1] = A[:, 0]
    expect(glm.gamp(A, y), np.linalg.lstsq(A, y)[0])


@pytest.mark.filterwarnings("ignore:overflow")
def test_functions_that_fall_for_ever_have_no_minimum():
    A, _, separated = problem("plain", 60, 4)
    y = noisy_labels(A)
    marked = np.c_[A, (y > 0) & (np.arange(len(y)) < 20)]
    for loss in lambda y, z: np.logaddexp(0, -y * z), lambda y, z: np.log(1 + np.exp(-y * z)):
        assert glm.gamp(A, separated, loss).status == glm.gamp(marked, y, loss).status == "diverged"
        expect(glm.gamp(A, y, loss), glm.gamp(A, y, "logistic").x)
    assert glm.gamp(A, separated, "logistic", np.zeros_like).status == "diverged"
    assert glm.gamp(A, separated, lambda y, z: np.maximum(1 - y * z, 0)).converged


@pytest.mark.filterwarnings("ignore:overflow")
def test_poisson_regression_as_a_function():
    A = problem("intercept", 80, 4)[0]
    counts = np.random.default_rng(0).poisson(np.exp(A[:, 0] - 1))

    def loss(y, z):
        return np.exp(z) - y * z

    found = glm.gamp(A, counts, loss)
    assert found.converged and abs((np.exp(A @ found.x) - counts) @ A).max() < 1e-5
    assert glm.gamp(np.c_[A, counts == 0], counts, loss).status == "diverged"


def test_a_function_s_corner_gives_exact_zeros():
    A, y, _ = problem("plain")
    found, named = (
        glm.gamp(A, y, "square", regularizer).x for regularizer in (lambda x: 90 * abs(x), "l1:90")
    )
    assert (named == 0).any() and ((found == 0) == (named == 0)).all()


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_newton_s_method_does_not_depend_on_the_threads(loss):
    A, y, _ = problem("walk", 4500, 66)
    assert (glm.gamp(A, y, loss, "l1:1", threads=1).x == glm.gamp(A, y, loss, "l1:1").x).all()
