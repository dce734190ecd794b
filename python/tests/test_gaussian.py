import itertools
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp

import cavity
from cavity import gaussian

NINE = ["mesh3e1", "494_bus", "1138_bus", "nos6", "nos4", "nos3", "bcsstk03", "bcsstk14", "bcsstk18"]
SCHEDULES = ["flooding", "sequential", "residual"]


def grid(side, shift, dimensions=2):
    line = A = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    for _ in range(dimensions - 1):
        A = sp.kronsum(A, line)
    return (A + shift * sp.eye_array(A.shape[0])).tocsr()


def graph_laplacian(side, seed=0):
    """Singular, with weights that do not add up exactly."""
    weights = sp.triu(grid(side, 0), 1).tocsr()
    weights.data = np.random.default_rng(seed).uniform(0.1, 1, weights.nnz)
    weights = weights + weights.T
    return (sp.diags_array(weights.sum(axis=1)) - weights).tocsr()


def residual(A, x, b):
    return np.linalg.norm(b - A @ x) / np.linalg.norm(b)


@pytest.mark.parametrize("name", NINE)
def test_real_matrices_and_their_variances(shared_data, name):
    path = shared_data / "gaussian" / f"{name}.mtx.gz"
    A = scipy.io.mmread(path).tocsr()
    ones = np.ones(A.shape[0])
    for method in ("auto", "cg"):
        result = gaussian.solve(A, method=method)
        assert result.converged and residual(A, result.x, ones) <= 1e-8
        assert result.residual == pytest.approx(residual(A, result.x, ones), rel=0.5, abs=1e-10)
    result = gaussian.solve(path, variances="exact")
    if len(ones) < 2000:
        rows, expected = slice(None), np.diag(scipy.linalg.inv(A.toarray(), assume_a="pos"))
    else:
        rows = np.arange(0, len(ones), 600)
        columns = sp.eye_array(len(ones), format="csc")[:, rows].toarray()
        factor = sp.linalg.splu(A.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        expected = np.diag(factor.solve(columns)[rows])
    assert result.variances_exact
    np.testing.assert_allclose(result.variances[rows], expected, rtol=1e-6)


@pytest.mark.parametrize("name", NINE)
@pytest.mark.parametrize("method", ["auto", "cg"])
def test_real_matrices_give_back_a_planted_x(shared_data, name, method):
    A = scipy.io.mmread(shared_data / "gaussian" / f"{name}.mtx.gz").tocsr()
    x = np.random.default_rng(0).normal(size=A.shape[0])
    assert abs(gaussian.solve(A, A @ x, method).x - x).max() < 1e-6


@pytest.mark.parametrize(("A", "method"), [(grid(40, 0) @ grid(40, 0), "cg"), (grid(40, 0), "gabp")])
def test_a_small_residual_hides_no_large_error(A, method):
    x = np.random.default_rng(0).normal(size=A.shape[0])
    assert np.linalg.norm(gaussian.solve(A, A @ x, method).x - x) < 1e-6 * np.linalg.norm(x)


@pytest.mark.parametrize(("shape", "most"), [("random", 45), ("hub", 12)])
def test_cg_is_quick_on_graphs_that_are_not_meshes(shape, most):
    rng, rest = np.random.default_rng(0), np.arange(1, 5000)
    others = rng.integers(5000, size=len(rest)) if shape == "random" else 0 * rest
    earlier = rng.integers(rest) if shape == "random" else rest - 1
    links = sp.coo_array((np.ones(2 * len(rest)), (np.r_[rest, rest], np.r_[earlier, others])), (5000, 5000))
    A, b = sp.csgraph.laplacian(links + links.T) + 1e-3 * sp.eye_array(5000), rng.normal(size=5000)
    result = gaussian.solve(A, b, "cg")
    assert residual(A, result.x, b) <= 1e-8 and result.iterations <= most


def awkward_matrices():
    rng = np.random.default_rng(1)
    basis = np.linalg.qr(rng.normal(size=(300, 300)))[0]
    hub = grid(40, 0.01).tolil()
    hub[0, 1:] = hub[1:, 0] = 0.01
    hub[0, 0] = 100
    scales = sp.diags_array(10.0 ** rng.uniform(-40, 40, 8100))
    return {
        "one": np.array([[4.0]]),
        "diagonal": sp.diags_array(10.0 ** rng.uniform(-200, 200, 50)),
        "huge": 1e290 * grid(10, 0.1),
        "tiny": 1e-290 * grid(10, 0.1),
        "badly scaled": scales @ grid(90, 0.5) @ scales,
        "blocks of unlike scales": sp.block_diag([1e14 * grid(30, 3), grid(30, 0.01), [[1e-9]]]),
        "nearly singular": graph_laplacian(60) + 1e-11 * sp.eye_array(3600),
        "Hilbert": scipy.linalg.hilbert(9),
        "dense": (basis * np.logspace(0, -9, 300)) @ basis.T,
        "hub": hub,
        "biharmonic": grid(60, 0) @ grid(60, 0),
    }


@pytest.mark.parametrize(("name", "A"), awkward_matrices().items(), ids=awkward_matrices())
def test_auto_is_right_on_awkward_matrices(name, A):
    truth = np.random.default_rng(2).uniform(1, 2, A.shape[0]) / np.sqrt(A.diagonal())
    result = gaussian.solve(A, A @ truth)
    assert result.converged
    # The error is at most the condition number times that of the residual.
    np.testing.assert_allclose(result.x, truth, rtol=1e-3 if name in ("Hilbert", "nearly singular") else 1e-4)
    zero = gaussian.solve(A, np.zeros(len(truth)))
    assert zero.converged and zero.residual == 0 and not zero.x.any()


def test_a_residual_that_rounding_explains_counts_as_converged():
    A = graph_laplacian(20) + 1e-12 * sp.eye_array(400)
    for method in ("auto", "direct", "cg"):
        result = gaussian.solve(A, method=method)
        assert result.converged and result.residual > 1e-8 and result.backward_error < 2e-15
        np.testing.assert_allclose(result.x, 1e12, rtol=1e-3)


def test_auto_says_which_it_took():
    assert gaussian.solve(grid(500, 0, dimensions=1)).method == "tree"
    assert gaussian.solve(grid(20, 0.1, dimensions=3)).method == "cg"
    assert gaussian.solve(grid(30, 6), variances="bp").method == "gabp"
    stiff = grid(80, 0) @ grid(80, 0)
    assert gaussian.solve(stiff).method == "direct"
    limited = gaussian.solve(stiff, memory_limit="100k", tol=1e-6)
    assert (limited.method, limited.converged) == ("cg", True)
    for options in ({"method": "direct"}, {"variances": "exact"}):
        with pytest.raises(cavity.LimitError, match="MiB of memory"):
            gaussian.solve(stiff, memory_limit="100k", **options)


@pytest.mark.parametrize("method", ["auto", "cg", "gabp", "direct"])
def test_a_solver_gives_each_column_its_own_answer(method):
    A = grid(75, 0.5)
    B = np.random.default_rng(0).normal(size=(A.shape[0], 5))
    solver = gaussian.Solver(A, method, threads=2)
    together = solver.solve(B)
    assert together.method == solver.method and together.converged
    assert max(residual(A, x, b) for x, b in zip(together.x.T, B.T, strict=True)) <= 1e-8
    with ThreadPoolExecutor(2) as pool:
        singly = [result.x for result in pool.map(pickle.loads(pickle.dumps(solver)).solve, B.T)]
    assert np.array_equal(together.x, np.transpose(singly))
    assert np.array_equal(pickle.loads(pickle.dumps(together)).x, together.x)


@pytest.mark.parametrize(("method", "schedule"), [("cg", None), *(("gabp", name) for name in SCHEDULES)])
def test_warm_start_and_iteration_counts(method, schedule):
    A, b = grid(20, 0.2), np.arange(400.0)
    solver = gaussian.Solver(A, method, schedule=schedule)
    cold = solver.solve(b)
    assert solver.solve(b, start=cold.x).iterations == 0
    warm = solver.solve(b + 1e-3, start=cold.x)
    assert warm.converged and warm.iterations < 0.6 * cold.iterations
    assert residual(A, solver.solve(b, start=np.full(400, 1e200)).x, b) <= 1e-8
    assert gaussian.solve(A, b, method, tol=0, max_iter=500, schedule=schedule).iterations == 500
    short = gaussian.solve(A, b, method, max_iter=3, schedule=schedule)
    assert (short.status, short.iterations) == ("unfinished", 3)
    assert short.residual == pytest.approx(residual(A, short.x, b))


def test_bp_variances_are_labelled():
    A = grid(12, 0.01)
    exact, own = (gaussian.solve(A, variances=kind) for kind in (True, "bp"))
    assert not own.variances_exact and (own.variances < exact.variances).all()
    assert gaussian.solve(grid(12, 0.01, dimensions=1), variances="bp").variances_exact
    lacking = gaussian.solve(0.6 * np.eye(4) + 0.4, variances="bp")
    assert lacking.variances is None and not lacking.converged and "no fixed point" in lacking.reason


@pytest.mark.parametrize(
    "form", ["csr", "csc", "coo", "lil", "dia", "wide", "repeats", "fortran", "float32", "list"]
)
def test_matrix_forms(form):
    dense = grid(3, 1).toarray()
    csr = sp.csr_array(dense)
    A = {
        "wide": sp.csr_array((csr.data, csr.indices.astype(np.int64), csr.indptr.astype(np.int64))),
        "repeats": sp.csr_array((np.repeat(csr.data / 2, 2), np.repeat(csr.indices, 2), 2 * csr.indptr)),
        "fortran": np.asfortranarray(dense),
        "float32": dense.astype(np.float32),
        "list": dense.astype(int).tolist(),
    }.get(form)
    result = gaussian.solve(csr.asformat(form) if A is None else A, range(9))
    np.testing.assert_allclose(result.x, np.linalg.solve(dense, range(9)), rtol=1e-7)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("A", "cause"),
    [
        ([[1, 0, 0], [0, 1, 0]], "must be square"),
        ([[2, 1], [0.5, 2]], "not symmetric"),
        ([[2, 1], [0, 2]], "both triangles"),
        ([[2, 0], [1, 2]], "both triangles"),
        ([[2, 0], [0, 0]], "zero diagonal entry in row 2"),
        ([[-2, 0], [0, 1]], "negative diagonal"),
        ([[2, np.nan], [np.nan, 2]], "finite"),
        ([[2, np.inf], [np.inf, 2]], "finite"),
        ([[np.nan, 0], [0, 2]], "finite"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1, 1], [1, 1]], "singular"),
        (1.9 * np.eye(3) - 0.9, "not positive definite"),
        ([[1, 0.9, 0, 0.9], [0.9, 1, 0.9, 0], [0, 0.9, 1, 0.9], [0.9, 0, 0.9, 1]], "not positive definite"),
        ([[1j, 0], [0, 1]], "real numbers"),
    ],
)
def test_bad_matrices_are_refused(A, cause, sparse):
    with pytest.raises(ValueError, match=cause):
        gaussian.solve(sp.csr_array(np.array(A)) if sparse else A)


@pytest.mark.parametrize("seed", range(4))
def test_large_singular_and_indefinite_matrices_are_refused(seed):
    for method in ("auto", "direct"):
        with pytest.raises(ValueError, match="singular"):
            gaussian.solve(graph_laplacian(50, seed), method=method)
    for method in ("auto", "direct", "cg"):
        with pytest.raises(ValueError, match="not positive definite"):
            gaussian.solve(grid(80, -0.01 * (seed + 1)), method=method)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"b": [1, 2]}, "has 9 rows, but the right-hand side has 2"),
        ({"b": [np.nan] * 9}, "finite"),
        ({"b": np.ones((9, 0))}, "at least one"),
        ({"start": [1]}, "shape of b"),
        ({"method": "tree"}, "no cycle"),
        ({"variances": "some"}, "exact, bp"),
        ({"damping": 1}, "below 1"),
        ({"sweeps": 1}, "unknown option"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gaussian.solve(grid(3, 1), **arguments)


def test_an_interrupt_stops_the_factorisation():
    calls = itertools.count(1)

    def interrupt(*_):
        if next(calls) == 5:  # Signals that wait for the end of a call reach their handler as one.
            raise KeyboardInterrupt

    A = grid(70, 1, dimensions=3)  # Its factorisation takes several seconds.
    previous = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.15, 0.15)
    try:
        with pytest.raises(KeyboardInterrupt):
            gaussian.solve(A, method="direct")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def test_plot_draws_the_history():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    result = gaussian.solve(grid(10, 1), method="gabp")
    assert list(result.plot(figure.subplots()).lines[0].get_ydata()) == list(result.history)
