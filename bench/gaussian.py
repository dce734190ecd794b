"""A x = b against Eigen's CG, CHOLMOD, PyAMG and the classical iterations; sweeps; elimination.

python -m bench gaussian [small] [large] [sweeps] [elimination] [classical]
"""

import ctypes
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pyamg
import scipy.io
import scipy.sparse as sp
from threadpoolctl import threadpool_info, threadpool_limits

from bench._common import (
    DATA,
    ROOT,
    best_seconds,
    in_fresh_process,
    peak_bytes,
    print_table,
    reset_peak,
    run_quietly,
)
from cavity import _core, gaussian

TOL = 1e-8
METHODS = ["auto", "gabp", "cg", "direct", "tree"]
SCHEDULES = ["flooding", "sequential", "residual"]
Row = tuple[object, ...]


class Call(ctypes.Structure):
    """Mirrors `GaussianCall`."""

    _fields_ = (
        ("size", ctypes.c_int32),
        *((name, ctypes.c_void_p) for name in ("starts", "columns", "values", "b", "x")),
        *((name, ctypes.c_double) for name in ("tol", "parameter")),
        *((name, ctypes.c_int32) for name in ("max_iter", "iterations", "method")),
        ("seconds", ctypes.c_double),
    )


class Run(NamedTuple):
    seconds: float
    iterations: int
    method: str
    residual: float
    stopped_early: bool = False

    def __str__(self) -> str:
        if self.residual <= 2 * TOL:
            return f"{self.iterations} / {1e3 * self.seconds:.3g}"
        return "✗" if self.stopped_early else "–"


@cache
def library(name: str) -> ctypes.CDLL:
    run_quietly("cmake", "--build", ROOT / "build", "--target", f"bench_gaussian_{name}")
    return ctypes.CDLL(str(ROOT / "build" / f"libbench_gaussian_{name}.so"))


@cache
def right_hand_side(size: int) -> Any:
    """Both rough and smooth, since each kind flatters some method."""
    return np.random.default_rng(size).normal(size=size) + 1


def relative_residual(A: Any, x: Any) -> float:
    b = right_hand_side(len(x))
    with np.errstate(all="ignore"):
        return float(np.linalg.norm(b - A @ x) / np.linalg.norm(b))


def fastest(once: Callable[[], Run]) -> Run:
    """Repeats for a tenth of a second, and at least twice unless one run takes over a second."""
    runs = [once()]
    while sum(run.seconds for run in runs) < (0.1 if len(runs) > 1 else 1) and len(runs) < 200:
        runs.append(once())
    return min(runs)


def native(function: str, A: Any, parameter: float = 0, max_iter: int = 20_000, method: str = "auto") -> Run:
    def once() -> Run:
        x = np.zeros(A.shape[0])
        pointers = (array.ctypes.data for array in (A.indptr, A.indices, A.data, right_hand_side(len(x)), x))
        call = Call(len(x), *pointers, TOL, parameter, max_iter, 0, METHODS.index(method))
        getattr(library("own" if function.startswith("cavity") else "peers"), function)(ctypes.byref(call))
        residual = relative_residual(A, x)
        return Run(call.seconds, call.iterations, METHODS[call.method], residual, call.iterations < max_iter)

    return fastest(once)


def in_python(A: Any, solve: Callable[[Any], tuple[Any, int]]) -> Run:
    def once() -> Run:
        start = time.process_time()
        x, iterations = solve(right_hand_side(A.shape[0]))
        return Run(time.process_time() - start, iterations, "", relative_residual(A, x))

    return fastest(once)


def real_matrices() -> list[str]:
    return sorted(path.name.split(".")[0] for path in (DATA / "gaussian").glob("*.mtx.gz"))


def load(name: str) -> Any:
    """A real matrix, or a shifted Laplacian such as "300^2 + 0.01"."""
    if "^" in name:
        side, dimensions, shift = name.replace("^", " ").replace("+", "").split()
        line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(int(side), int(side)))
        A = reduce(sp.kronsum, [line] * int(dimensions))
        A = (A + float(shift) * sp.eye_array(A.shape[0])).tocsr()
    else:
        A = sp.csr_array(scipy.io.mmread(DATA / "gaussian" / f"{name}.mtx.gz"))
    A.eliminate_zeros()
    A.sum_duplicates()
    A.indptr, A.indices = A.indptr.astype(np.int32), A.indices.astype(np.int32)
    return A


def laplacians(*grids: str) -> list[str]:
    return [f"{grid} + {shift}" for grid in grids for shift in (1, 0.01, 0.0001)]


def best_eigen(A: Any) -> tuple[Run, str]:
    runs = [(native("eigen_cg_diagonal", A), "diagonal"), (native("eigen_cg_cholesky", A), "Cholesky")]
    if A.shape[0] < 20_000:  # On grids, this order takes more iterations and more set-up.
        runs.append((native("eigen_cg_ordered_cholesky", A), "Cholesky, AMD"))
    # Eigen stops on its running residual, which can lie a little below the true one.
    return min(run for run in runs if run[0].residual < 10 * TOL)


def solves(names: list[str], largest_for_cholmod: float) -> Iterator[Row]:
    over_eigen, over_cholmod = [], []
    factored: dict[str, float] = {}  # The shift does not change CHOLMOD's work.
    for name in names:
        A = load(name)
        own, (eigen, preconditioner) = native("cavity_solve", A), best_eigen(A)
        python = in_python(A, lambda b, A=A: (gaussian.solve(A, b, threads=1).x, 0))
        assert max(own.residual, python.residual) <= 1.01 * TOL
        over_eigen.append(eigen.seconds / own.seconds)
        cholmod: Row = ("not run", "")
        if A.nnz <= largest_for_cholmod:
            if (pattern := name.split(" +")[0]) not in factored:
                factored[pattern] = native("cholmod", A).seconds
            over_cholmod.append(factored[pattern] / own.seconds)
            cholmod = (1e3 * factored[pattern], over_cholmod[-1])
        yield (
            *(name, own.method, own.iterations, 1e3 * own.seconds, 1e3 * python.seconds),
            *(f"{eigen} ({preconditioner})", over_eigen[-1], *cholmod),
        )
    for label, summary in (("Geometric mean", geometric_mean), ("Least", min)):
        yield label, "", "", "", "", "", summary(over_eigen), "", summary(over_cholmod)


def print_solves(names: list[str], largest_for_cholmod: float = 5e6) -> None:
    header = ["Matrix", "auto took", "Iterations", "C++, ms", "Python, ms", "Eigen, iterations / ms", "Ratio"]
    print_table("A x = b", [*header, "CHOLMOD, ms", "Ratio"], solves(names, largest_for_cholmod))
    system = [pool for pool in threadpool_info() if pool["prefix"] == "libopenblas"]
    print("\nCHOLMOD's BLAS:", f"OpenBLAS for {system[0]['architecture']}" if system else "not OpenBLAS")


def gabp_bytes(name: str) -> float:
    A = load(name)
    b = right_hand_side(A.shape[0])
    before = reset_peak()
    gaussian.solve(A, b, method="gabp")
    return (peak_bytes() - before) / A.nnz


def sweeps() -> Iterator[Row]:
    for name in ("1138_bus", "nos6", "300^2 + 1", "1000^2 + 1", "40^3 + 1", "100^3 + 1"):
        if "^" not in name and name not in real_matrices():
            continue
        A = load(name)
        count = 10 if A.nnz > 10**6 else 40
        product = native("eigen_products", A, max_iter=count).seconds
        ratios = [native("cavity_sweeps", A, schedule, count).seconds / product for schedule in (0, 1)]
        memory = in_fresh_process(gabp_bytes, name) if A.nnz > 10**5 else ""
        yield name, 1e9 * product / count / A.nnz, *ratios, memory


def elimination() -> Iterator[Row]:
    for name in [*(name for name in real_matrices() if name.startswith("bcsstk1")), "1000^2 + 1", "40^3 + 1"]:
        A = load(name)
        stages = (1e3 * native("cavity_elimination", A, stage).seconds for stage in range(3))
        own, peer = (
            1e3 * best_of([native(f, A, method="direct") for _ in range(2)]).seconds
            for f in ("cavity_solve", "cholmod")
        )
        one, two = (
            best_seconds(partial(gaussian.solve, A, method="direct", threads=count), 3) for count in (1, 2)
        )
        yield name, *stages, own, peer, peer / own, one / two


def multigrid(A: Any, b: Any, build: Callable[[Any], Any]) -> tuple[Any, int]:
    residuals: list[float] = []
    try:
        with warnings.catch_warnings(record=True):
            x = build(A).solve(b, tol=TOL, maxiter=1000, accel="cg", residuals=residuals)
    except ValueError:  # Ruge–Stüben coarsening gives NaN on some stiffness matrices.
        x = np.full_like(b, np.nan)
    return x, len(residuals) - 1


def best_of(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: (not run.residual <= 2 * TOL, run.seconds))


def classical() -> Iterator[Row]:
    for name in [*real_matrices(), "300^2 + 1", "300^2 + 0.01", "40^3 + 0.01", "1000^2 + 1e-8"]:
        A = load(name)
        builders = [pyamg.ruge_stuben_solver, pyamg.smoothed_aggregation_solver]
        amg = best_of([in_python(A, lambda b, A=A, f=build: multigrid(A, b, f)) for build in builders])
        cells: list[object] = ["not run"] * 5
        if A.nnz < 10**6:
            limit = 20_000 if A.nnz < 10**5 else 6000
            sor = native("relaxation", A, 1, limit)
            cells = [native("relaxation", A, 0, limit), sor]
            for weight in (1.99, 1.97, 1.95, 1.9, 1.85, 1.8, 1.7, 1.5, 1.4, 1.3, 1.2):
                sor = best_of([sor, native("relaxation", A, weight, sor.iterations)])
            cells += [sor, *(native("cavity_solve", A, schedule, limit, "gabp") for schedule in (0, 1))]
        yield name, *cells, amg, native("cavity_solve", A)


def main() -> None:
    parts: dict[str, Callable[[], None]] = {
        "small": lambda: print_solves(real_matrices() + laplacians("300^2", "40^3")),
        "large": lambda: print_solves(laplacians("1000^2", "100^3")),
        "sweeps": lambda: print_table(
            "A sweep of GaBP, in products with A",
            ["Matrix", "Product, ns a non-zero", "Flooding", "Sequential", "Peak bytes a non-zero"],
            sweeps(),
        ),
        "elimination": lambda: print_table(
            "Elimination, ms",
            [
                "Matrix",
                "Order",
                "Factor",
                "All variances",
                "A whole solve",
                "CHOLMOD",
                "Ratio",
                "Gain from two threads",
            ],
            elimination(),
        ),
        "classical": lambda: print_table(
            "Sweeps / ms; ✗ diverges, and – runs out of sweeps",
            [
                "Matrix",
                "Jacobi",
                "Gauss–Seidel",
                "Best SOR",
                "GaBP flooding",
                "GaBP sequential",
                "PyAMG",
                "auto",
            ],
            classical(),
        ),
    }
    chosen = sys.argv[1:] or parts
    if unknown := set(chosen) - set(parts):
        sys.exit(f"unknown part '{unknown.pop()}'; the parts are {', '.join(parts)}")
    os.environ["OMP_THREAD_LIMIT"] = "1"  # CHOLMOD asks for four threads, whatever the default is.
    # OpenBLAS 0.3.21 takes newer processors for ones without AVX-512.
    if _core.vector_target() == "AVX3":
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    library("peers")
    with threadpool_limits(1):
        for part in chosen:
            parts[part]()


if __name__ == "__main__":
    main()
