import json
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import Lasso, LogisticRegression

from cavity import InputError, glm


def instance(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, columns)) / np.sqrt(columns), rng.standard_normal(columns), rng


def distance(x, signal):
    return np.linalg.norm(x - signal) / np.linalg.norm(signal)


def distance_up_to_sign(x, signal):
    return min(distance(x, signal), distance(-x, signal))


def test_iterates_follow_the_equations():
    A, signal, rng = instance(120, 60)
    y, x, s = abs(A @ signal), signal + rng.standard_normal(60), 10
    found = glm.gasp(
        A,
        y,
        "phase",
        "l2:0.1",
        start=x,
        s=s,
        v0=1,
        v1=1,
        damping=0,
        tol=0,
        max_iter=4,
        variances="per-element",
    )
    v0, v1, g = np.ones(60), np.ones(60), 0
    for _ in range(4):
        V0, V1 = A**2 @ v0, A**2 @ v1
        _, g, gamma0, gamma1 = glm.output_channel("phase", y, A @ x - g * (V1 + s * V0), V0, V1, s=s)
        L0, L1 = gamma0 @ A**2, gamma1 @ A**2
        _, x, v0, v1 = glm.input_channel("l2:0.1", g @ A + x * (L1 - s * L0), L0, L1, s=s)
    np.testing.assert_allclose([found.x, found.v0, found.v1], [x, v0, v1], atol=1e-9)


@pytest.mark.parametrize("iterations", [1, 2, 6])
@pytest.mark.parametrize("variances", ["scalar", "per-element"])
def test_gasp_contains_gamp(iterations, variances):
    A, signal, rng = instance(80, 40)
    problem = A, abs(A @ signal), "phase", "elastic-net:0.2,0.5"
    common = {
        "start": rng.standard_normal(40),
        "beta": 2,
        "damping": 0.2,
        "tol": 0,
        "max_iter": iterations,
        "variances": variances,
    }
    plain = glm.gamp(*problem, v1=1, **common)
    for found in (
        glm.gasp(*problem, s=1, v0=0.6, v1=0.4, **common),
        glm.gasp(*problem, s=4, v0=0, v1=1, **common),
    ):
        np.testing.assert_allclose([found.x, found.v0 + found.v1], [plain.x, plain.v1], atol=1e-8)


def test_rsp_approaches_gasp():
    def gap(n, seed):
        A, signal, rng = instance(2 * n, n, seed)
        options = {
            "start": 0.5 * signal + rng.standard_normal(n),
            "s": 5,
            "v0": 1,
            "v1": 1,
            "damping": 0,
            "tol": 0,
            "max_iter": 3,
        }
        problem = A, abs(A @ signal), "phase", "l2:0.1"
        return distance(
            glm.rsp(*problem, **options).x, glm.gasp(*problem, variances="per-element", **options).x
        )

    small, large = (np.median([gap(n, seed) for seed in range(5)]) for n in (100, 400))
    assert large < 0.6 * small and large < 0.06


FORMS = {
    "plain": lambda A: A,
    "float32": lambda A: A.astype(np.float32),
    "fortran": np.asfortranarray,
    "mean": lambda A: A + 0.5,
    "intercept": lambda A: np.c_[A, np.ones(len(A)), np.zeros(len(A))],
    "columns": lambda A: A * np.logspace(-1, 1, A.shape[1]),
    "correlated": lambda A: A + np.roll(A, 1, axis=1) + np.roll(A, 2, axis=1),
    "zero-one": lambda A: (A > 0.1).astype(int),
}


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.coo_array, aslinearoperator])
@pytest.mark.parametrize("form", FORMS)
def test_ridge_regression(form, wrap):
    A, _, rng = instance(150, 100)
    A, y = FORMS[form](A), rng.standard_normal(150)
    wide = A.astype(float)
    expected = np.linalg.solve(2 * wide.T @ wide + 0.3 * np.eye(A.shape[1]), 2 * wide.T @ y)
    found = glm.gamp(wrap(A), y, "square", "l2:0.3", tol=1e-11)
    assert found.converged and distance(found.x, expected) < 1e-8


@pytest.mark.parametrize("form", ["plain", "mean", "columns"])
def test_lasso_and_logistic_regression(form):
    A, signal, rng = instance(200, 300)
    A = FORMS[form](A)
    y = A @ (signal * (rng.random(300) < 0.1)) + 0.05 * rng.standard_normal(200)
    lasso = Lasso(0.2 / (2 * 200), fit_intercept=False, tol=1e-13, max_iter=10**6).fit(A, y)
    assert distance(glm.gamp(A, y, "square", "l1:0.2", tol=1e-10).x, lasso.coef_) < 1e-6
    labels = np.sign(y - np.median(y))
    logistic = LogisticRegression(C=2, fit_intercept=False, tol=1e-12, solver="newton-cholesky").fit(
        A, labels
    )
    assert distance(glm.gamp(A, labels, "logistic", "l2:0.5", tol=1e-10).x, logistic.coef_[0]) < 1e-6


def test_sum_product_recovers_a_sparse_signal_from_few_rows():
    A, signal, rng = instance(300, 1000)
    signal *= rng.random(1000) < 0.1
    assert distance(glm.gamp(A, A @ signal, "square:1e8", "gauss-bernoulli:0.1", beta=1).x, signal) < 1e-4


@pytest.mark.parametrize("beta", [1, np.inf])
def test_functions_stand_for_names(beta):
    A, signal, _ = instance(40, 20)
    named = glm.gamp(A, A @ signal, "square", "l1:0.3", beta=beta)
    given = glm.gamp(A, A @ signal, lambda y, z: (y - z) ** 2, lambda x: 0.3 * abs(x), beta=beta)
    assert given.converged and distance(given.x, named.x) < 1e-4


@pytest.mark.parametrize(
    ("options", "ridge", "expected"),
    [({"method": "gamp"}, 0, 2.46), ({"s": 2}, 0, 1.86), ({"s": 10}, 0, 1.61), ({"s": 100}, 0.01, 1.16)],
)
def test_thresholds(options, ridge, expected):
    bounds = {"low": expected - 0.02, "high": expected + 0.02, "resolution": 0.03}
    assert (
        abs(glm.recovery_threshold("phase", f"l2:{ridge}", release=ridge > 0, **bounds, **options) - expected)
        < 0.02
    )


def test_state_evolution_tracks_a_run():
    n = 4000
    rng = np.random.default_rng(0)
    A = rng.standard_normal((2 * n, n), dtype=np.float32) / np.float32(np.sqrt(n))
    signal = rng.standard_normal(n)
    signal /= signal.std()
    start = 0.4 * signal + 0.9 * rng.standard_normal(n)
    y, common = abs(A @ signal.astype(np.float32)), {"s": 5, "v0": 1, "v1": 1, "tol": 0}
    theory = glm.state_evolution(
        2, "phase", "l2:0.1", overlap=start @ signal / n, q=start @ start / n, max_iter=12, **common
    )
    for t in (1, 4, 12):
        run = glm.gasp(A, y, "phase", "l2:0.1", start=start, damping=0, max_iter=t, **common)
        expected = [theory.overlap[t - 1], theory.q[t - 1], theory.v0[t - 1], theory.v1[t - 1]]
        np.testing.assert_allclose(
            [run.x @ signal / n, run.x @ run.x / n, run.v0.mean(), run.v1.mean()],
            expected,
            atol=0.05,
            rtol=0.05,
        )


@pytest.mark.parametrize(("alpha", "count"), [(1.3, 20), (2, 4), (6, 2)])
def test_phase_retrieval_recovers(alpha, count):
    problems = (instance(int(alpha * 1000), 1000, seed) for seed in range(count))
    errors = [distance_up_to_sign(glm.phase_retrieval(A, abs(A @ x)).x, x) for A, x, _ in problems]
    assert sum(error > 1e-3 for error in errors) <= count // 20


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("form", ["float32", "mean", "columns", "zero-one"])
def test_phase_retrieval_takes_any_scale_and_form(form, wrap):
    A, signal, _ = instance(600, 200)
    A, signal = FORMS[form](A) * 1e6, signal * 1e-20
    found = glm.phase_retrieval(wrap(A), abs(A @ signal))
    assert found.converged and distance_up_to_sign(found.x, signal) < 1e-3


@pytest.mark.parametrize("noise", [0.01, 0.1, 0.3])
def test_phase_retrieval_with_noise(noise):
    A, signal, rng = instance(1000, 500)
    found = glm.phase_retrieval(A, abs(A @ signal + noise * rng.standard_normal(1000)))
    assert found.converged and distance_up_to_sign(found.x, signal) < 1.5 * noise


@pytest.mark.parametrize(
    ("rows", "columns", "seed"), [(75, 50, 27), (75, 50, 44), (240, 200, 11), (240, 200, 17)]
)
def test_phase_retrieval_does_not_explain_a_wrong_fixed_point_as_noise(rows, columns, seed):
    A, signal, _ = instance(rows, columns, seed)
    found = glm.phase_retrieval(A, abs(A @ signal))
    assert not found.converged or distance_up_to_sign(found.x, signal) < 1e-3


def test_an_exact_fit_that_any_signs_would_give_does_not_converge():
    A, signal, _ = instance(20, 20)
    assert not glm.phase_retrieval(A, abs(A @ signal)).converged


@pytest.mark.parametrize("wrap", [np.asarray, scipy.sparse.csr_array, aslinearoperator])
def test_an_exact_fit_that_dependent_rows_make_one_of_several_does_not_converge(wrap):
    A, signal, _ = instance(80, 20)
    blocks, lone_entry = A * (np.arange(80)[:, None] % 2 == np.arange(20) % 2), A.copy()
    lone_entry[1:, 0] = 0
    for B in blocks, lone_entry, np.r_[A[:20], -2 * A[:20], A[:20]]:
        found = glm.phase_retrieval(wrap(B), abs(B @ signal))
        assert found.misfit < 1e-5 and not found.converged
    for B in np.r_[blocks, A[:1]], np.r_[A, A, 0 * A]:
        found = glm.phase_retrieval(wrap(B), abs(B @ signal))
        assert found.converged and distance_up_to_sign(found.x, signal) < 1e-3


@pytest.mark.parametrize("unknowns", [30, 200])
def test_phase_retrieval_with_too_few_observations_converges_only_to_a_fit(unknowns):
    rng, finished = np.random.default_rng(0), []
    for ratio in [0.8, 1.1, 1.3] * 4:
        A = rng.standard_normal((int(ratio * unknowns), unknowns))
        y = abs(A @ rng.standard_normal(unknowns))
        found = glm.phase_retrieval(A, y)
        finished.append(found.converged)
        assert not found.converged or np.mean((abs(A @ found.x) - y) ** 2) < 0.15 * np.mean(y**2)
    assert any(finished) and not all(finished)


def test_a_first_step_that_leaves_x_alone_is_not_convergence():
    found = glm.gasp(np.ones((50, 2)), np.arange(50), "square", "l2:0.01")
    np.testing.assert_allclose(found.x, 12.25, rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_absolute_loss_ignores_outliers_at_any_scale(scale):
    A, signal, rng = instance(300, 30)
    y = scale * (A @ signal + 50 * (rng.random(300) < 0.1))
    assert distance(glm.gamp(A, y, "absolute").x, scale * signal) < 1e-3


def test_divergence_is_reported_with_a_finite_iterate():
    A, signal, _ = instance(100, 50)
    A = np.cumsum(A, axis=1)
    found = pickle.loads(pickle.dumps(glm.gamp(A, A @ signal, "square", "l2:0.1", damping=0, tol=0)))
    assert found.status == "diverged" and not found.converged and found.history.change[-1] == np.inf
    assert np.isfinite([found.x, found.v0, found.v1]).all()


@pytest.mark.parametrize("form", ["plain", "float32", "fortran"])
@pytest.mark.parametrize("variances", ["scalar", "per-element"])
def test_narrow_sweeps_end_with_the_accuracy_of_float64(form, variances):
    A, _, rng = instance(500, 300)
    A, y = FORMS[form](A), 1e40 * rng.standard_normal(500)
    wide = A.astype(float)
    expected = np.linalg.solve(2 * wide.T @ wide + 0.3 * np.eye(300), 2 * wide.T @ y)
    found = glm.gasp(A, y, "square", "l2:0.3", tol=1e-13, variances=variances, damping=0.1)
    assert found.history.damping[-1] > 0  # Newton's method did not take over.
    assert found.converged and distance(found.x, expected) < 1e-11


@pytest.mark.parametrize("form", ["plain", "float32", "fortran", "columns", "correlated"])
@pytest.mark.parametrize("name", ["l1", "non-negative"])
def test_columns_left_out_of_the_sweeps_are_checked(form, name):
    A, signal, rng = instance(300, 600)
    A = FORMS[form](A)
    wide = A.astype(float)
    y = wide @ (signal * (rng.random(600) < 0.1)) + 0.05 * rng.standard_normal(300)
    for share in 1.1, 0.3, 0.1, 0.03:
        weight = share * 2 * abs(y @ wide).max()
        lasso = Lasso(weight / 600, fit_intercept=False, tol=1e-13, max_iter=10**5, positive=name != "l1")
        expected = lasso.fit(wide, y).coef_
        found = glm.gamp(A, y, "square", f"{name}:{weight}", tol=1e-10)
        assert found.converged and np.linalg.norm(found.x - expected) <= 1e-8 * np.linalg.norm(expected)


@pytest.mark.parametrize("form", ["plain", "float32", "fortran"])
def test_the_matrix_is_not_copied(form):
    A = FORMS[form](instance(500, 500)[0])
    tracemalloc.start()
    glm.gamp(A, np.ones(500), max_iter=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < A.nbytes / 10


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda A, y: glm.gasp(A.T, y), "4 rows, but there are 6 observations; is it transposed"),
        (lambda A, y: glm.gasp(A * [1, 1, np.nan, 1], y), "column 2 .* NaN"),
        (lambda A, y: glm.gasp(A, y * np.nan), "NaN"),
        (lambda A, y: glm.phase_retrieval(A, -y), "magnitude cannot be negative"),
        (lambda A, y: glm.gasp(A, y, s=0), "Parisi parameter, must be positive"),
        (lambda A, y: glm.phase_retrieval(0 * A, y), "all zero"),
        (lambda A, y: glm.gamp(A[:0], y[:0]), "empty"),
        (lambda A, y: glm.gamp(A, 0 * y, "logistic"), "label must be -1 or 1"),
        (lambda A, y: glm.gamp(A, y, start=y), "the start has 6"),
        (lambda A, y: glm.gamp(A + 1j, y), "real numbers"),
        (lambda A, y: glm.gamp(aslinearoperator(A), y, variances="per-element"), "operator"),
        (lambda A, y: glm.recovery_threshold("square", noise=0.1), "does not fall to zero"),
    ],
)
def test_errors_name_the_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call(instance(6, 4)[0], np.ones(6))


def test_command_reads_each_format(cli, tmp_path):
    A, signal, rng = instance(60, 20)
    A *= rng.random(A.shape) < 0.4
    y = A @ signal
    np.save(tmp_path / "a.npy", np.asfortranarray(A))
    np.save(tmp_path / "narrow.npy", A.astype(">f4"))
    np.savetxt(tmp_path / "a.csv.gz", A, delimiter=",")
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.coo_array(A))
    np.save(tmp_path / "y.npy", y)
    for name in "a.npy", "narrow.npy", "a.csv.gz", "a.mtx":
        flags = (
            "estimate",
            "--matrix",
            tmp_path / name,
            "--observations",
            tmp_path / "y.npy",
            "--method",
            "gamp",
        )
        answer = json.loads(cli(*flags, "--format", "json").stdout)
        assert answer["converged"] and len(answer["history"]["change"]) == answer["iterations"]
        assert distance(answer["x"], signal) < 1e-4
    assert "not converged" in cli(*flags, "--max-iter", 2, status=3).stderr
    assert "magnitude" in cli(*flags, "--loss", "phase", status=2).stderr


def test_command_retrieves_the_example(cli, examples):
    A, y = (np.loadtxt(examples / name, delimiter=",") for name in ("sensing.csv", "magnitudes.csv"))
    flags = "--matrix", examples / "sensing.csv", "--observations", examples / "magnitudes.csv"
    rows = cli("estimate", *flags, "--loss", "phase", "--format", "csv").stdout.splitlines()
    np.testing.assert_allclose(abs(A @ np.loadtxt(rows[1:], delimiter=",")[:, 1]), y, atol=1e-3)
    answer = json.loads(cli("estimate", *flags, "--loss", "phase", "--format", "json").stdout)
    assert np.isclose(answer["misfit"], distance(abs(A @ answer["x"]), y)) and answer["noise"] < 1e-3
    assert "misfit" in cli("estimate", *flags, "--loss", "phase").stdout


@pytest.mark.parametrize("variances", ["scalar", "per-element"])
def test_mean_does_not_slow_a_weakly_regularised_wide_problem(variances):
    rng = np.random.default_rng(7)
    A = rng.normal(size=(150, 250))
    y = rng.normal(size=150) + 3
    plain, shifted = (glm.gamp(B, y, "square", "l2:1", variances=variances) for B in (A, A + 1))
    assert shifted.converged
    assert shifted.iterations < 3 * plain.iterations
    ridge = np.linalg.solve(2 * (A + 1).T @ (A + 1) + np.eye(250), 2 * y @ (A + 1))
    np.testing.assert_allclose(shifted.x, ridge, atol=1e-5)
