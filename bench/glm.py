"""GASP and GAMP against BLAS, the same recipe in NumPy, and scikit-learn, all on one thread."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.special import log_ndtr
from sklearn import datasets
from sklearn.linear_model import Lasso, LogisticRegression
from threadpoolctl import threadpool_limits

from bench._common import print_table
from cavity import glm

Array = NDArray[Any]
Rows = Iterator[tuple[object, ...]]
NEVER = 1e-300  # A tolerance that is not met. Unlike 0, it allows the shortcuts of an ordinary run.


def design(rows: int, columns: int, seed: int = 0) -> tuple[Array, Array, np.random.Generator]:
    rng = np.random.default_rng([rows, columns, seed])
    A = rng.standard_normal((rows, columns))
    A /= np.sqrt(columns)
    return A, rng.standard_normal(columns), rng


def in_turns(works: list[Callable[[], object]], rounds: int) -> list[float]:
    """The least processor time of each, taking turns so that all meet the same load."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return list(np.min([[seconds(work) for work in works] for _ in range(rounds)], axis=0))


def iterations(sizes: list[int]) -> Rows:
    for n in sizes:
        wide, signal, _ = design(2 * n, n)
        steps, rounds = (40, 15) if n <= 2000 else (6, 2)
        for A in wide, wide.astype(np.float32):
            x = signal.astype(A.dtype)
            z = A @ x
            phase = partial(glm.gasp, A, abs(z), "phase", "l2:0.1", s=10, tol=NEVER)
            for name, solve in (
                ("GASP, phase, scalar", phase),
                ("GAMP, Lasso, scalar", partial(glm.gamp, A, z, "square", "l1:0.5", tol=NEVER)),
                ("GASP, phase, per-element", partial(phase, variances="per-element")),
                ("GASP, phase, scalar, tol = 0", partial(phase, tol=0)),
            ):
                run = partial(solve, damping=0.2, threads=1)
                works = [
                    partial(run, max_iter=1),
                    partial(run, max_iter=1 + steps),
                    partial(products, A, x, steps),
                ]
                short, long, blas = in_turns(works, rounds)
                yield (
                    n,
                    A.dtype,
                    name,
                    1e3 * blas / steps,
                    1e3 * (long - short) / steps,
                    (long - short) / blas,
                )


def products(A: Array, x: Array, count: int) -> None:
    for _ in range(count):
        A @ x


def numpy_phase_retrieval(A: Array, y: Array, m: float = 300, tol: float = 1e-6) -> tuple[Array, int]:
    """The recipe of `phase_retrieval` for entries of variance 1/N, with scalar variances."""
    unit = np.sqrt(np.mean(y**2))
    y, alpha, ridge = y / unit, A.shape[0] / A.shape[1], 1 / m
    x, g, v0, v1 = np.random.default_rng(0).standard_normal(A.shape[1]), 0.0, 1.0, 1.0
    omega, V0, V1 = 0.0, 0.0, 0.0
    for t in range(1, 901):
        step = 1 if t == 1 else 0.8
        omega = (1 - step) * omega + step * (A @ x - g * (v1 + m * v0))
        V0, V1 = max(V0 + step * (v0 - V0), 1e-24), V1 + step * (v1 - V1)
        D1 = 1 + 2 * V1
        D = D1 + 2 * m * V0
        tau, size = np.sqrt(V0 * D1 / D), abs(omega)
        common, signed = y * (2 * m * V0 / (D * tau)), size * (D1 / (D * tau))
        log_plus = log_ndtr(common + signed)
        odds = np.exp(log_ndtr(common - signed) - log_plus - (4 * m / D) * y * size)
        plus = 1 / (1 + odds)
        y_p0 = np.mean(y * plus * np.exp(-0.5 * (common + signed) ** 2 - log_plus)) / (
            tau * np.sqrt(2 * np.pi)
        )
        g = np.sign(omega) * (y * (2 * plus - 1) - size) * (2 / D)
        gamma0 = 16 / D**2 * np.mean((y * plus) ** 2 * odds) + 4 * V0 / (D1 * D) * (
            1 - 2 * y_p0 * (D + D1) / D
        )
        L0, L1 = max(alpha * gamma0, 0), alpha * (2 - 4 * y_p0) / D1
        R = max(L1 + ridge - m * L0, 0.5 / m)
        last, x = x, (g @ A + x * (L1 - m * L0)) / R
        v1 = 1 / (R + m * L0)
        v0 = L0 * v1 / R
        change = np.linalg.norm(x - last) / np.linalg.norm(x) / step
        if ridge == 0 and change < tol:
            break
        if (t > 20 and change < 1e-3) or t == 500:
            ridge = 0
    return unit * x, t


def error(x: Array, signal: Array) -> float:
    return float(min(np.linalg.norm(x - signal), np.linalg.norm(x + signal)) / np.linalg.norm(signal))


def whole_solves(sizes: list[int]) -> Rows:
    for n in sizes:
        count, rounds = (5, 3) if n <= 2000 else (1, 1)
        totals = np.zeros(4)
        for seed in range(count):
            A, signal, _ = design(2 * n, n, seed)
            works = [
                partial(numpy_phase_retrieval, A, abs(A @ signal)),
                partial(glm.phase_retrieval, A, abs(A @ signal), threads=1),
            ]
            (x, steps), found = (work() for work in works)
            assert max(error(x, signal), error(found.x, signal)) < 1e-5
            totals += [steps, found.iterations, *in_turns(works, rounds)]
        steps, own_steps, peer, own = totals / count
        yield n, steps, own_steps, 1e3 * peer, 1e3 * own, peer / own


def loosest(
    solve: Callable[[float], Array], is_enough: Callable[[Array], bool]
) -> Callable[[], Array] | None:
    """`solve` at the loosest tolerance that gives a good enough x, if any does."""
    tolerances = 10 ** -np.arange(2, 12, 0.5)
    return next((partial(solve, tol) for tol in tolerances if is_enough(solve(tol))), None)


def lasso(n: int, share: float) -> tuple[object, ...]:
    """Each side gets the loosest tolerance that brings its objective within 1e-8 of the least."""
    A, signal, rng = design(n // 2, n)
    y = A @ (signal * (rng.random(n) < 0.1)) + 0.05 * rng.standard_normal(len(A))
    weight = share * 2 * abs(y @ A).max()
    by_columns = np.asfortranarray(A)

    def theirs(matrix: Array, tol: float) -> Array:
        model = Lasso(weight / (2 * len(A)), fit_intercept=False, tol=tol, copy_X=False, max_iter=10**4)
        return model.fit(matrix, y, check_input=not matrix.flags.f_contiguous).coef_

    def ours(tol: float) -> Array:
        return glm.gamp(A, y, "square", f"l1:{weight}", tol=tol, threads=1).x

    def objective(x: Array) -> float:
        return float(np.sum((y - A @ x) ** 2) + weight * abs(x).sum())

    goal = objective(theirs(by_columns, 1e-9)) * (1 + 1e-8)
    solvers = partial(theirs, A), partial(theirs, by_columns), ours
    works: list[Any] = [loosest(solve, lambda x: objective(x) < goal) for solve in solvers]
    peer, prepared, own = in_turns(works, 15 if n <= 2000 else 2)
    return n, share, 1e3 * peer, 1e3 * prepared, 1e3 * own, peer / own, prepared / own


def regression(A: Array, y: Array, loss: str) -> tuple[float, float]:
    """The times of scikit-learn's quickest solver and of `gamp`, to within 1e-8 of the least objective."""
    weight = 0.02 * abs(y @ A).max()

    def theirs(solver: str, tol: float) -> Array:
        common = {"fit_intercept": False, "tol": tol}
        if loss == "logistic":
            return LogisticRegression(solver=solver, max_iter=1000, **common).fit(A, y).coef_[0]
        return (
            Lasso(weight / (2 * len(A)), precompute=solver == "gram", max_iter=10**5, **common)
            .fit(A, y)
            .coef_
        )

    def ours() -> Array:
        return glm.gamp(A, y, loss, "l2:1" if loss == "logistic" else f"l1:{weight}", threads=1).x

    def objective(x: Array) -> float:
        if loss == "logistic":
            return float(np.logaddexp(0, -y * (A @ x)).sum() + x @ x / 2)
        return float(np.sum((y - A @ x) ** 2) + weight * abs(x).sum())

    solvers = ("lbfgs", "newton-cholesky", "liblinear") if loss == "logistic" else ("plain", "gram")
    goal = objective(theirs(solvers[1], 1e-12)) * (1 + 1e-8)
    assert objective(ours()) < goal
    peers = (loosest(partial(theirs, solver), lambda x: objective(x) < goal) for solver in solvers)
    own, *others = in_turns([ours, *filter(None, peers)], 9)
    return min(others), own


def bundled_data() -> Rows:
    ratios = []
    for name in ("diabetes", "breast_cancer", "wine", "iris", "digits"):
        load = getattr(datasets, f"load_{name}")
        raw, target = load(return_X_y=True, **({"scaled": False} if name == "diabetes" else {}))
        labels = np.where(target > np.median(target) if len(set(target)) > 2 else target, 1.0, -1.0)
        standardised = (raw - raw.mean(axis=0)) / np.where(raw.std(axis=0) > 0, raw.std(axis=0), 1)
        for form, A in ("raw", raw), ("standardised", standardised):
            times = np.array(
                [regression(A, target - target.mean(), "square"), regression(A, labels, "logistic")]
            )
            ratios.append(times[:, 0] / times[:, 1])
            yield name, form, *1e3 * times[0], ratios[-1][0], *1e3 * times[1], ratios[-1][1]
    of_lasso, of_logistic = np.exp(np.log(ratios).mean(axis=0))
    yield "geometric mean", "", "", "", of_lasso, "", "", of_logistic


def non_smooth() -> Rows:
    """Least absolute deviations, which is a linear program. HiGHS gets the dual, its quicker form."""
    for n, walks in (80, False), (300, False), (300, True):
        A, signal, rng = design(3 * n, n)
        A = np.cumsum(A, axis=1) if walks else A
        y = A @ signal + rng.standard_t(3, len(A))
        works = [
            partial(linprog, -y, A_eq=A.T, b_eq=np.zeros(n), bounds=(-1, 1), method="highs-ds"),
            partial(linprog, -y, A_eq=A.T, b_eq=np.zeros(n), bounds=(-1, 1), method="highs-ipm"),
            partial(glm.gamp, A, y, "absolute", threads=1),
        ]
        least, found = -works[1]().fun, works[2]()
        assert found.converged and abs(y - A @ found.x).sum() < least * (1 + 1e-7)
        *peers, own = in_turns(works, 1)
        yield n, "random walks" if walks else "independent", found.iterations, 1e3 * min(peers), 1e3 * own


def recovery() -> Rows:
    for alpha in (1.15, 1.2, 1.3, 1.5, 2, 3, 6):
        problems = (design(int(1000 * alpha), 1000, seed) for seed in range(100, 120))
        runs = [(glm.phase_retrieval(A, abs(A @ signal), threads=1), signal) for A, signal, _ in problems]
        successes = sum(error(found.x, signal) < 1e-3 for found, signal in runs)
        yield alpha, successes, int(np.median([found.iterations for found, _ in runs]))


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [1000, 8000]
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print_table(
        "One iteration, M = 2N",
        ["N", "type", "method", "BLAS, ms", "cavity, ms", "products"],
        iterations(sizes),
    )
    header = ["N", "NumPy, iterations", "cavity, iterations", "NumPy, ms", "cavity, ms", "speed-up"]
    print_table("Phase retrieval, M = 2N", header, whole_solves(sizes))
    header = [
        "N",
        "λ / λmax",
        "scikit-learn, ms",
        "on columns, ms",
        "cavity, ms",
        "speed-up",
        "against columns",
    ]
    print_table("Lasso, M = N/2", header, (lasso(n, share) for n in sizes for share in (0.1, 0.01)))
    times = ["scikit-learn, ms", "cavity, ms", "speed-up"]
    header = ["data", "columns", *(f"{task}: {time}" for task in ("Lasso", "logistic") for time in times)]
    print_table("scikit-learn's data sets", header, bundled_data())
    header = ["N", "rows", "iterations", "HiGHS, ms", "cavity, ms"]
    print_table("Absolute loss, M = 3N", header, non_smooth())
    print_table("Recovery, N = 1000", ["α", "recovered of 20", "median iterations"], recovery())


if __name__ == "__main__":
    main()
