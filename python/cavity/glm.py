"""Generalised linear models by approximate survey propagation and approximate message passing.

Each method estimates x from y and A under the energy  Σ loss(y, A x) + Σ regularizer(x).  docs/glm.md lists
the losses, the regularisers and the options.

>>> rng = np.random.default_rng(0)
>>> A, signal = rng.normal(size=(400, 200)), rng.normal(size=200)
>>> found = phase_retrieval(A, abs(A @ signal))
>>> found.converged, np.allclose(abs(found.x), abs(signal), atol=1e-4)
(True, True)
>>> gamp(A, 3 * A[:, 7], loss="square", regularizer="l1:10").x.nonzero()[0].tolist()
[7]
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_numbers, as_real, as_reals
from cavity._core import InputError
from cavity._display.html import attributes_html
from cavity._display.plots import literal, plot_course

__all__ = [
    "Estimate",
    "Evolution",
    "History",
    "InputMoments",
    "OutputMoments",
    "gamp",
    "gasp",
    "input_channel",
    "output_channel",
    "phase_retrieval",
    "recovery_threshold",
    "rsp",
    "state_evolution",
]

Array = NDArray[np.float64]
Loss = str | Callable[[Array, Array], ArrayLike]
Regularizer = str | Callable[[Array], ArrayLike]


class History(NamedTuple):
    """For each iteration: the relative change of x (inf at a blow-up), the damping and the mean variances."""

    change: Array
    damping: Array
    v0: Array
    v1: Array


@dataclass(frozen=True, eq=False)
class Estimate:
    """`status` is "converged", "unfinished" or "diverged"; in the last two, this is the best iterate."""

    method: str
    status: str
    x: Array
    v0: Array
    """Each unknown's variance between states."""
    v1: Array
    """Each unknown's variance within a state; at beta = inf, in units of 1 / beta."""
    beta: float
    s: float
    history: History
    misfit: float | None = None
    """From `phase_retrieval`: the norm of y - |A x|, as a share of that of y."""
    noise: float | None = None
    """From `phase_retrieval`: the standard deviation of the noise that it learned; 0 for an exact fit."""

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def iterations(self) -> int:
        return len(self.history.change)

    def plot(self, ax: Any = None) -> Any:
        """Draws the change of x and the mean variances against the iterations, and returns the axes."""
        curves = {"relative change of x": self.history.change, **_variances(self.history)}
        return plot_course(ax, curves, "iteration", f"{self.method}: {self.status}")

    def _repr_html_(self) -> str:
        fit = () if self.misfit is None else ("misfit", "noise")
        names = "method", "status", "iterations", *fit, "beta", "s", "x", "v0", "v1"
        return str(attributes_html(*names)(self))


@dataclass(frozen=True, eq=False)
class Evolution:
    """After each iteration: x·signal/N, x·x/N, the mean variances and the mean squared error."""

    status: str
    overlap: Array
    q: Array
    v0: Array
    v1: Array
    error: Array

    def plot(self, ax: Any = None, *, label: str | None = None) -> Any:
        """Draws the error and the variances, or with a `label` the error alone, and returns the axes."""
        curves, style = {"mean squared error": self.error}, {} if label is None else {"label": literal(label)}
        if label is None:
            curves |= _variances(self)
        return plot_course(ax, curves, "iteration", f"State evolution: {self.status}", **style)

    _repr_html_ = attributes_html("status", "error", "overlap", "q", "v0", "v1")


def _variances(course: History | Evolution) -> dict[str, Array]:
    """The variances to plot. Without replica symmetry breaking, one of the two is zero throughout."""
    return {f"mean {name}": values for name in ("v0", "v1") if (values := getattr(course, name)).any()}


class OutputMoments(NamedTuple):
    """An observation's free entropy phi, and E ψ', Var ψ' and -E ψ'', where ψ is ln Z of one state."""

    phi: Array
    g: Array
    gamma0: Array
    gamma1: Array


class InputMoments(NamedTuple):
    """A variable's free entropy phi, its mean, and its variances between states and within one."""

    phi: Array
    x: Array
    v0: Array
    v1: Array


def gasp(
    A: Any,
    y: ArrayLike,
    loss: Loss = "square",
    regularizer: Regularizer = "none",
    *,
    start: ArrayLike | None = None,
    **options: Any,
) -> Estimate:
    """Generalised approximate survey propagation, with Parisi parameter `s` at inverse temperature `beta`.

    `A` is an array, a SciPy sparse matrix, or an object with `shape`, `matvec` and `rmatvec`. A loss or a
    regulariser is a name such as "huber:0.5", or a function of arrays: `loss(y, z)` or `regularizer(x)`.
    The options are beta, s, damping, v0, v1, variances, max_iter, tol, seed and threads.
    """
    return _estimate("gasp", A, y, loss, regularizer, start, options)


def rsp(
    A: Any,
    y: ArrayLike,
    loss: Loss = "square",
    regularizer: Regularizer = "none",
    *,
    start: ArrayLike | None = None,
    **options: Any,
) -> Estimate:
    """Relaxed survey propagation: `gasp` with a message for each nonzero entry of A."""
    return _estimate("rsp", A, y, loss, regularizer, start, options)


def gamp(
    A: Any,
    y: ArrayLike,
    loss: Loss = "square",
    regularizer: Regularizer = "none",
    *,
    start: ArrayLike | None = None,
    **options: Any,
) -> Estimate:
    """Generalised approximate message passing: max-sum by default, sum-product with `beta=1`. See `gasp`."""
    return _estimate("gamp", A, y, loss, regularizer, start, options)


def phase_retrieval(A: Any, y: ArrayLike, **options: Any) -> Estimate:
    """Finds a real x, up to its sign, from y = |A x| with or without noise.

    The result also has the `misfit` and the `noise` learned. The options are variances, max_iter, tol, seed
    and threads.
    """
    return _result("gasp", _core.glm_phase_retrieval(_matrix(A), _vector(y, "y"), options))


def state_evolution(
    alpha: float, loss: Loss = "square", regularizer: Regularizer = "none", **options: Any
) -> Evolution:
    """The course of the undamped iteration for large N and M = alpha N, with entries of variance 1/N.

    The options are method, beta, s, signal, density, link, noise, overlap, q, v0, v1, release, max_iter
    and tol.
    """
    return Evolution(
        *_core.glm_state_evolution(
            as_real(alpha, "alpha"), _penalty(loss, "loss"), _penalty(regularizer, "regularizer"), options
        )
    )


def recovery_threshold(
    loss: Loss,
    regularizer: Regularizer = "none",
    *,
    low: float = 0,
    high: float = 4,
    resolution: float = 0.005,
    **options: Any,
) -> float:
    """The alpha above which `state_evolution`, with these options, ends with no error."""
    search = as_real(low, "low"), as_real(high, "high"), as_real(resolution, "resolution")
    return _core.glm_threshold(_penalty(loss, "loss"), _penalty(regularizer, "regularizer"), *search, options)


def output_channel(
    loss: Loss,
    y: ArrayLike,
    omega: ArrayLike,
    V0: ArrayLike,
    V1: ArrayLike,
    *,
    beta: float = math.inf,
    s: float = 1,
) -> OutputMoments:
    """The free entropy of an observation and its moments. The arrays broadcast."""
    return OutputMoments(*_channel(_penalty(loss, "loss"), beta, s, omega=omega, V0=V0, V1=V1, y=y))


def input_channel(
    regularizer: Regularizer,
    B: ArrayLike,
    Lambda0: ArrayLike,
    Lambda1: ArrayLike,
    *,
    beta: float = math.inf,
    s: float = 1,
) -> InputMoments:
    """The free entropy of a variable and its moments. The arrays broadcast."""
    return InputMoments(
        *_channel(_penalty(regularizer, "regularizer"), beta, s, B=B, Lambda0=Lambda0, Lambda1=Lambda1)
    )


def _channel(penalty: Any, beta: float, s: float, **fields: ArrayLike) -> Array:
    arrays = [as_reals(values, name) for name, values in fields.items()]
    try:
        rows = np.stack(np.broadcast_arrays(*arrays))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(fields, arrays, strict=True))
        raise InputError(f"the shapes must broadcast, but they are {shapes}") from None
    for name, row in zip(fields, rows, strict=True):
        if not np.isfinite(row).all():
            raise InputError(f"{name} holds NaN or infinity")
        if name.endswith("0") and (row < 0).any():
            raise InputError(f"{name} must not be negative, but got {row.min()}")
    moments = _core.glm_channel(penalty, rows.reshape(len(rows), -1), as_real(beta, "beta"), as_real(s, "s"))
    return np.reshape(moments, (4, *rows.shape[1:]))


def _estimate(
    method: str,
    A: Any,
    y: ArrayLike,
    loss: Loss,
    regularizer: Regularizer,
    start: ArrayLike | None,
    options: dict[str, Any],
) -> Estimate:
    if "method" in options:
        raise InputError(f"{method} takes no option 'method': call gasp, rsp or gamp")
    penalties = _penalty(loss, "loss"), _penalty(regularizer, "regularizer")
    first = _vector([] if start is None else start, "start")
    return _result(
        method,
        _core.glm_estimate(_matrix(A), _vector(y, "y"), *penalties, first, {"method": method, **options}),
    )


def _result(method: str, parts: tuple[Any, ...]) -> Estimate:
    status, x, v0, v1, beta, s, history, misfit, noise = parts
    return Estimate(method, status, x, v0, v1, beta, s, History(*history), misfit, noise)


def _vector(values: ArrayLike, what: str) -> Array:
    array = as_reals(values, what)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"{what} must be a vector, but has the shape {array.shape}")
    return array.ravel()


def _checked(function: Callable[..., ArrayLike], what: str, size: int | None = None) -> Callable[..., Array]:
    def call(*arrays: Array) -> Array:
        values = as_reals(function(*arrays), f"the result of {what}")
        expected = len(arrays[0]) if size is None else size
        if values.size != expected:
            raise InputError(f"{what} must return {expected} values, but returned the shape {values.shape}")
        return values

    return call


def _penalty(penalty: Loss | Regularizer, what: str) -> Any:
    if isinstance(penalty, str):
        return penalty
    if not callable(penalty):
        raise InputError(f"the {what} must be a name or a function, but got {penalty!r}")
    return _checked(penalty, f"the {what}")


def _matrix(A: Any) -> tuple[Any, ...]:
    if hasattr(A, "rmatvec"):
        rows, columns = map(int, A.shape)
        return (
            "operator",
            rows,
            columns,
            _checked(A.matvec, "matvec", rows),
            _checked(A.rmatvec, "rmatvec", columns),
        )
    if hasattr(A, "tocsr") and A.ndim == 2:
        csr = A.tocsr(copy=True)
        csr.sum_duplicates()
        return (
            "sparse",
            csr.indptr.astype(np.uintp),
            csr.indices.astype(np.uint32),
            as_reals(csr.data, "A"),
            csr.shape[1],
        )
    array = as_numbers(A, "A")
    if array.ndim != 2:
        raise InputError(f"A must be a matrix, but has the shape {array.shape}")
    transposed = array.flags.f_contiguous and not array.flags.c_contiguous
    dtype = np.float32 if array.dtype == np.float32 else np.float64
    return "dense", np.require(array.T if transposed else array, dtype, ["C", "A"]), transposed
