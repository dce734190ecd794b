"""Rough convex energies and phase retrievals, and checks of their answers that share no code with cavity."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.special
from scipy.optimize import linprog, lsq_linear
from scipy.sparse.linalg import aslinearoperator

Wide = np.longdouble


def twins(A, rng):
    i, j = rng.choice(A.shape[1], 2, replace=False)
    A[:, i] = A[:, j] + 10 ** rng.uniform(-8, -2) * A[:, i]
    return A


def duplicates(A, rng):
    A[:, 0] = A[:, -1] * rng.choice([1, -2])
    return A


def ill_conditioned(A, rng):
    left, values, right = np.linalg.svd(A, full_matrices=False)
    return left * values * np.logspace(0, -rng.uniform(2, 8), len(values)) @ right


def offsets(A, rng):
    A += 10 ** rng.uniform(0, 6, A.shape[1]) * (rng.random(A.shape[1]) < 0.5)
    A[:, 0] = 1
    return A


def hubs(A, rng):
    kept = rng.random(A.shape) < 3 / min(A.shape)
    kept[0] = kept[:, 0] = True
    return A * kept


def components(A, rng):
    rows, columns = (np.arange(size) % (min(A.shape) // 2) for size in A.shape)
    return A * (rows[:, None] == columns)


def clusters(A, rng):
    return A + 30 * rng.normal(size=(3, A.shape[1]))[rng.integers(3, size=len(A))]


SHAPES = twins, duplicates, ill_conditioned, offsets, hubs, components, clusters, lambda A, rng: A
FORMS = np.asarray, np.asfortranarray, scipy.sparse.csr_array, aslinearoperator
LOSSES = {
    "square": lambda y, z: (y - z) ** 2,
    "huber": lambda y, z: np.where(abs(y - z) < 1, (y - z) ** 2, 2 * abs(y - z) - 1),
    "absolute": lambda y, z: abs(y - z),
    "logistic": lambda y, z: np.logaddexp(0, -y * z),
    "sign:1": lambda y, z: np.where(y * z >= 1, 0, np.inf),
}


@dataclass(frozen=True)
class Energy:
    A: np.ndarray
    y: np.ndarray
    loss: str
    l1: float = 0
    l2: float = 0
    is_non_negative: bool = False

    def named(self):
        return self.loss, f"{'non-negative' if self.is_non_negative else 'elastic-net'}:{self.l1},{self.l2}"

    def functions(self):
        def regularizer(x):
            return np.where(self.is_non_negative & (x < 0), np.inf, self.l1 * abs(x) + self.l2 * x**2 / 2)

        return LOSSES[self.loss], regularizer

    def value(self, x):
        """Without the constraints of `sign`."""
        losses = LOSSES[self.loss](self.y, self.A @ x) if self.loss != "sign:1" else np.zeros(1)
        return losses.sum() + self.functions()[1](x).sum()

    def derivatives(self, z):
        if self.loss == "logistic":
            wrong = scipy.special.expit(-self.y * z)
            return -self.y * wrong, wrong * (1 - wrong)
        limit = 1 if self.loss == "huber" else np.inf
        return 2 * np.clip(z - self.y, -limit, limit), 2.0 * (abs(z - self.y) < limit)


def matrix(rng, rows, columns):
    A = SHAPES[rng.integers(len(SHAPES))](rng.normal(size=(rows, columns)), rng)
    if rng.random() < 0.4:
        A *= 10 ** rng.uniform(-6, 6, columns)
    if rng.random() < 0.2:
        A *= 10 ** rng.uniform(-2, 2, (rows, 1))
    return A.astype(np.float32).astype(float) if rng.random() < 0.15 else A


def energy(seed, losses=tuple(LOSSES), columns=(4, 24)):
    rng = np.random.default_rng(seed)
    n = rng.integers(*columns)
    m = max(4, int(n * rng.choice([0.6, 1.5, 4, 10])))
    A, loss = matrix(rng, m, n), str(rng.choice(losses))
    norms = np.linalg.norm(A, axis=0)
    z = A @ (rng.normal(size=n) * m**0.5 / np.where(norms > 0, norms, 1))
    noise = rng.standard_t(3, m) * 10 ** rng.uniform(-1, 1, m)
    y = {"logistic": np.sign(z + noise), "sign:1": np.sign(z)}.get(loss, z + noise * rng.choice([1, 1e-3]))
    if loss == "sign:1":
        A, y = A[y != 0], y[y != 0]
    size = np.median(norms[norms > 0])
    l1, l2 = (10 ** rng.uniform(-4, 0, 2) * [size, size**2] * (rng.random(2) < 0.5)).tolist()
    return Energy(A, y, loss, l1, l2, rng.random() < 0.2)


def offset_energies(seed):
    """A regression with an intercept, the very same with offsets of 1e6 to 1e9, and the rounding of those."""
    rng = np.random.default_rng(seed)
    n, loss = (
        rng.choice([2, 6, 15, 80]),
        str(rng.choice(["square", "huber", "absolute", "absolute", "logistic"])),
    )
    X = rng.normal(size=(n * rng.choice([5, 20]) + 1, n))
    y = X @ rng.normal(size=n) + n**0.5 * rng.standard_t(3, len(X))
    size, (of_columns, of_y) = 10 ** rng.uniform(6, 9), rng.choice([[1, 0], [0, 1], [1, 1]])
    shifts, shift = of_columns * size * rng.uniform(-1, 1, n) * (rng.random(n) < 0.8), of_y * size
    if loss == "logistic":
        y, shift = np.sign(y), 0
    shifted = Energy(np.c_[np.ones(len(X)), X + shifts], y + shift, loss)
    plain = Energy(shifted.A - np.r_[0, shifts], shifted.y - shift, loss)
    return plain, shifted, size * np.finfo(float).eps


def in_some_form(A, seed):
    form = FORMS[seed % len(FORMS)]
    return form(A.astype(np.float32) if form is np.asarray and (A.astype(np.float32) == A).all() else A)


def inverse_norms(K, axis=0):
    norms = np.linalg.norm(K.astype(float), axis=axis, keepdims=axis == 1)
    return 1 / np.where(norms > 0, norms, np.inf)


def whitener(K, basis=None):
    """T, within the span of `basis`, such that K T has orthonormal columns and all the rank of K."""
    K = K.astype(float)
    basis = np.eye(K.shape[1]) if basis is None else basis.astype(float)
    basis = basis * inverse_norms(abs(K) @ abs(basis))
    _, values, right = np.linalg.svd(K @ basis, full_matrices=False)
    return basis @ (right[values > 1e-13].T / values[values > 1e-13])


def null_space(C, units):
    """A basis that solves for the variables with the largest entries of C, in the given units."""
    C = C * inverse_norms(C * inverse_norms(C), axis=1)
    order = scipy.linalg.qr(C * units, mode="r", pivoting=True)[1]
    solved, rest = np.split(order, [whitener(C).shape[1]])
    basis, T = np.eye(len(order), dtype=Wide)[:, rest], whitener(C[:, solved])
    for _ in range(3):
        basis[solved] -= T @ (C[:, solved] @ T).T @ (C @ basis)
    return basis


def is_separated(e):
    """Whether a direction that costs the regulariser nothing raises a margin and lowers none."""
    if e.loss != "logistic" or e.l1 or e.l2:
        return False
    K = e.y[:, None] * e.A
    K = K * inverse_norms(K) if e.is_non_negative else K @ whitener(K)
    K *= inverse_norms(K, axis=1)
    bounds = 0 if e.is_non_negative else -1, 1
    return linprog(-K.sum(axis=0), -K, np.zeros(len(K)), bounds=bounds).fun < -1e-6


def polish(e, x, corner):
    """Goes from `x` to the minimum by Newton's method in extended precision, if `x` is at the right corners.

    Returns that point and how far its slopes are from balance, as a share of their size. A row is at a corner
    if it is within the share `corner` of it.
    """
    m, n = e.A.shape
    K, units = np.r_[e.A, np.eye(n)].astype(Wide), inverse_norms(e.A)
    sizes = np.r_[abs(e.A) @ abs(x) + abs(e.y), abs(x)]
    # The slopes on the two sides of each term's corner.
    low, high = np.zeros((2, m + n))
    low[m:], high[m:] = -np.inf if e.is_non_negative else -e.l1, e.l1
    if e.loss == "absolute":
        low[:m], high[:m] = -1, 1
    if e.loss == "sign:1":
        low[:m], high[:m] = np.where(e.y > 0, -np.inf, 0), np.where(e.y > 0, 0, np.inf)
    offsets = K @ x - np.r_[e.y, np.zeros(n)]
    near_zero = 1e-6 * np.linalg.norm(e.A, axis=0) @ abs(x) * units
    held = (low < high) & (abs(offsets) <= corner * np.r_[sizes[:m], near_zero])
    sides = np.where(held, 0, np.where(offsets > 0, high, low))
    if np.isinf(sides).any():
        return x, np.inf

    x, free = x.astype(Wide), np.eye(n)[:, ~held[m:]]
    if held[:m].any() and free.size:
        C = e.A[held[:m]] @ free
        T = whitener(C)
        x -= free @ T @ (C @ T).T @ offsets[:m][held[:m]]
        free = free @ null_space(C, 1 if e.l2 else units @ free)
    for _ in range(6):
        slopes, bends = np.zeros((2, m)) if (low < high)[:m].any() else e.derivatives(K[:m] @ x)
        slopes, bends = np.r_[slopes, e.l2 * x] + sides, np.r_[bends, np.full(n, e.l2)]
        T = whitener(np.sqrt(bends)[:, None] * K, free)
        x -= T @ (T.T @ (slopes @ K))

    # The terms at corners must balance the others, with slopes that they can have.
    pull, scale = slopes @ K, (abs(slopes) + 1e-7 * bends * sizes) @ abs(K)
    scale = np.maximum(scale, 1e-6 * (scale * units).max() / np.where(units > 0, units, 1)) + 1e-300
    pull = (pull / scale).astype(float)
    if held.any() and pull.any():
        pull = imbalance((K[held] / scale).astype(float).T, pull, low[held], high[held])
    return x, np.linalg.norm(pull)


def imbalance(columns, pull, low, high):
    """What the best sum of the columns, with bounded weights, leaves of `pull` beyond its rounding."""
    norms, unit = np.linalg.norm(columns, axis=0).clip(1e-300), np.linalg.norm(pull)
    columns, bounds = columns / norms, (low * norms / unit - 1e-300, high * norms / unit)
    weights = unit * lsq_linear(columns, -pull / unit, bounds, "bvls", 1e-14).x
    return np.maximum(abs(pull + columns @ weights) - 1e-13 * abs(weights).sum(), 0)


def distance(A, x, right):
    """The larger of the relative errors in the user's units and in units that make the columns alike."""
    units = 1, np.linalg.norm(A, axis=0)
    return max(np.linalg.norm(u * (x - right)) / (np.linalg.norm(u * right) + 1e-300) for u in units)


def fault(e, found):
    """What is wrong with a result, or None."""
    expected = "diverged" if is_separated(e) else "converged"
    if e.loss == "sign:1" and e.is_non_negative and not is_feasible(e):
        expected = "unfinished"
    if found.status != expected:
        return f"{found.status}, not {expected}"
    if not found.converged:
        return None
    # Newton's method meets corners to within rounding, and message passing to within its tolerance.
    return inaccuracy(e, found, 1e-11) and inaccuracy(e, found, 1e-5)


def inaccuracy(e, found, corner):
    right, left = polish(e, found.x, corner)
    if not left < 1e-5:
        return f"converged with an imbalance of {left:.1e}"
    if (error := distance(e.A, found.x, right)) < 1e-4:
        return None
    # An x that moves as far when the entries change in their last digit is not determined.
    shaken = e.A * (1 + 1e-15 * np.random.default_rng(0).normal(size=e.A.shape))
    if error < 10 * distance(e.A, polish(replace(e, A=shaken), found.x, corner)[0], right) and is_singular(
        e.A
    ):
        return None
    return f"converged {error:.1e} from the minimum"


def is_singular(A):
    return whitener(A).shape[1] < A.shape[1]


def disagreement(e, found, named):
    """What is wrong with a result for `e.functions()`, or None. Values give slopes to about 1e-9 only."""
    if found.status != named.status:
        return f"{found.status}, not {named.status}"
    if not found.converged or (error := distance(e.A, found.x, named.x)) < 1e-4:
        return None
    scaled = e.A * inverse_norms(e.A)
    is_flat = len(e.A) < len(found.x) or np.linalg.cond(scaled) > 1e4 or (e.loss == "sign:1" and not e.l2)
    if is_flat and e.value(found.x) <= e.value(named.x) + 1e-8 * (e.value(named.x) + e.value(0 * named.x)):
        return None
    return f"converged {error:.1e} from the minimum"


def is_feasible(e):
    K = e.y[:, None] * e.A * inverse_norms(e.A)
    K *= inverse_norms(K, axis=1)
    return linprog(np.zeros(K.shape[1]), -K, -np.ones(len(K))).status == 0


def magnitudes(seed, noise=0.0, ratios=(1, 3), columns=(2, 200)):
    """A, y and the signal, with uneven columns and rows in some. The noise is a share of the size of y."""
    rng = np.random.default_rng(seed)
    n = int(np.exp(rng.uniform(*np.log(columns))))
    m = int(np.ceil(n * rng.uniform(*ratios)))
    A, signal = rng.normal(size=(m, n)) + rng.choice([0, 0, 0, 0.5]), rng.normal(size=n)
    if rng.random() < 0.3:
        A *= 10 ** rng.uniform(-0.3, 0.3, n)
    if rng.random() < 0.3:
        units = 10 ** rng.uniform(-6, 6, n)
        A, signal = A * units, signal / units
    z = A @ signal
    return A, abs(z + noise * np.sqrt(np.mean(z**2)) * rng.normal(size=m)), signal


def chebyshev(A, rng):
    return np.polynomial.chebyshev.chebvander(np.cos(np.pi * rng.random(len(A))), A.shape[1] - 1)


def twin_rows(A, rng):
    half = len(A) // 2
    A[-half:] = A[:half] + rng.choice([0, 0, 1e-7, 1e-3, 0.1]) * A[-half:]
    return A


def sparse(A, rng):
    kept = rng.random(A.shape) < rng.uniform(3, 10) / A.shape[1]
    kept[rng.integers(len(A), size=A.shape[1]), np.arange(A.shape[1])] = True
    return A * kept


def two_blocks(A, rng):
    rows, columns = (np.arange(size) % 2 for size in A.shape)
    return A * (rows[:, None] == columns)


def dependent_magnitudes(seed):
    """A, y and the signal, without noise, on rows that are far from independent."""
    rng = np.random.default_rng(seed)
    n = int(np.exp(rng.uniform(*np.log([8, 120]))))
    shape = rng.choice([chebyshev, chebyshev, twin_rows, twin_rows, sparse, sparse, two_blocks])
    A = shape(rng.normal(size=(int(n * rng.choice([2, 2.2, 3, 4, 10])), n)), rng)
    signal = rng.normal(size=n)
    return A, abs(A @ signal), signal
