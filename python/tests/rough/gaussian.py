"""Rough Gaussian models, and their answers in higher precision."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext

import numpy as np
import scipy.sparse as sp

from cavity import gaussian

exact = np.vectorize(Decimal, [object])


def mesh_edges(rng):
    """Those of a grid in two or three dimensions, and each node's place."""
    shape = rng.integers(50, 80, 2) if rng.random() < 0.5 else rng.integers(13, 19, 3)
    at = np.arange(shape.prod()).reshape(shape)
    ends = [np.r_[tuple(np.delete(at, cut, axis).ravel() for axis in range(at.ndim))] for cut in (0, -1)]
    return *ends, np.indices(shape).reshape(at.ndim, -1).T / shape


def matrix(seed):
    """A positive definite matrix that is large enough for an iteration to be tried, and a right-hand side."""
    rng = np.random.default_rng(seed)
    i, j, places = mesh_edges(rng)
    size = len(places)
    weights, anchors = 10 ** rng.uniform(-1, 1, len(i)), np.full(size, 10 ** rng.uniform(-3, 0))
    b = anchors * (rng.choice([0, 1, 1e6]) + rng.normal(size=size))
    for _ in range(rng.integers(4)):  # Blocks that are weakly attached, or made of another material.
        inside = abs(places - rng.uniform(0.2, 0.8, places.shape[1])).max(1) < rng.uniform(0.05, 0.15)
        weights[inside[i] != inside[j]] = 10 ** rng.uniform(-9, -5)
        anchors[inside] = b[inside] = 0
    if rng.random() < 0.3:  # A hub.
        spokes = rng.choice(np.flatnonzero(anchors)[1:], 300)
        i, j = np.r_[i, spokes], np.r_[j, np.full(300, np.flatnonzero(anchors)[0])]
        weights = np.r_[weights, np.ones(300)]
    links = sp.coo_array((weights, (i, j)), (size, size))
    A = sp.diags_array((links + links.T).sum(1) + anchors) - links - links.T
    if rng.random() < 0.3:  # Many small components, each nearly singular.
        gaps = 10 ** rng.uniform(-8, 0, 100)
        A = sp.block_diag([A, *(np.array([[1, 1 - gap], [1 - gap, 1]]) for gap in gaps)])
        b = np.r_[b, np.kron(gaps * b.std(), [1, -1])]
    signs = rng.choice([-1, 1], len(b)) if rng.random() < 0.5 else 1
    units = sp.diags_array(signs * 2.0 ** rng.integers(-20, 21, len(b)) ** (rng.random() < 0.5))
    A = sp.csr_array(units @ A @ units)
    return A, units @ b if rng.random() < 0.7 else A @ rng.normal(size=len(b))  # x has the units, or has not.


def solution_of(A, b):
    """By SciPy's LU factorisation, refined on residuals in 50 digits."""
    factor, x = sp.linalg.splu(sp.csc_array(A), "MMD_AT_PLUS_A", 0), exact(np.zeros(len(b)))
    with localcontext(prec=50):
        entries, rest = exact(A.data), exact(b)
        for _ in range(3):
            x += (step := exact(factor.solve(rest.astype(float))))
            rest -= np.add.reduceat(entries * step[A.indices], A.indptr[:-1])
    return x.astype(float)


@dataclass
class Network:
    """Variables of one dimension, and measurements (variables, Jacobians, value, covariance)."""

    count: int
    dimension: int
    measurements: list

    def graph(self):
        graph = gaussian.FactorGraph()
        graph.add_variables(self.count, self.dimension)
        for measurement in self.measurements:
            graph.add_measurement(*measurement)
        return graph

    def moved(self, origins):
        """The same problem for x + origins."""
        return self._with(
            (scope, Js, value + sum(J @ origins[v] for v, J in zip(scope, Js, strict=True)), covariance)
            for scope, Js, value, covariance in self.measurements
        )

    def in_units(self, units):
        """The same problem for x * units."""
        return self._with(
            (scope, [J / units[v] for v, J in zip(scope, Js, strict=True)], *rest)
            for scope, Js, *rest in self.measurements
        )

    def renumbered(self, numbers):
        return self._with((list(numbers[scope]), *rest) for scope, *rest in self.measurements[::-1])

    def _with(self, measurements):
        return replace(self, measurements=list(measurements))


def network(seed, anchored=True):
    """Relative measurements whose covariances span 14 orders of magnitude: a forest, or a graph with cycles.

    Unless it is `anchored`, moving the variables together changes no factor.
    """
    rng = np.random.default_rng(seed)
    count, d = int(rng.integers(4, 13)), int(rng.integers(1, 4))
    frames = [np.eye(d) + np.triu(rng.integers(-3, 4, (d, d)), 1) for _ in range(count)]
    truth, span = rng.normal(size=(count, d)), rng.choice([0, 3, 7, 7])
    misfit = rng.choice([1, 1, 1000])  # In standard deviations.

    def measure(scope, Js):
        root = np.eye(len(Js[0])) + np.tril(rng.normal(size=(len(Js[0]),) * 2), -1)
        root *= 10 ** (rng.choice([-span, span, rng.uniform(-span, span)]) / 2)
        value = sum(J @ truth[v] for v, J in zip(scope, Js, strict=True)) + root @ rng.normal(
            0, misfit, len(root)
        )
        return scope, Js, value, root @ root.T

    def between(one, other, rows=d):
        return measure([one, other], [frames[one][:rows], -frames[other][:rows]])

    shape = rng.choice(["chain", "hub", "tree"])
    parents = [{"chain": v - 1, "hub": 0, "tree": int(rng.integers(v))}[shape] for v in range(1, count)]
    measurements = [between(v, parent) for v, parent in enumerate(parents, 1)]
    for _ in range(rng.choice([0, 2, count])):
        measurements.append(between(*rng.choice(count, 2, replace=False).tolist(), rng.integers(1, d + 1)))
    for v in rng.choice(count, rng.integers(1, 3) * anchored).tolist():
        measurements.append(measure([v], [np.eye(d)]))
    return Network(count, d, measurements)


@dataclass
class Posterior:
    mean: np.ndarray
    covariance: np.ndarray
    log_determinant: float
    log_z: float


def posterior_of(network):
    """By dense normal equations in 80 digits."""
    d = network.dimension
    with localcontext(prec=80):
        joint = exact(np.zeros((network.count * d + 1,) * 2))  # [J value]' C^-1 [J value]
        log_z = network.count * d * math.log(2 * math.pi) / 2
        for scope, Js, value, covariance in network.measurements:
            places = [*(v * d + k for v in scope for k in range(d)), -1]
            rows, (inverse, log_determinant) = exact(np.c_[*Js, value]), _invert(exact(covariance))
            joint[np.ix_(places, places)] += rows.T @ inverse @ rows
            log_z -= (log_determinant + len(value) * math.log(2 * math.pi)) / 2
        covariance, log_determinant = _invert(joint[:-1, :-1])
        mean = covariance @ joint[-1, :-1]
        log_z -= (float(joint[-1, -1] - mean @ joint[-1, :-1]) + log_determinant) / 2
    return Posterior(mean.astype(float), covariance.astype(float), log_determinant, log_z)


def _invert(matrix):
    """Gauss and Jordan's method. It also returns the logarithm of the determinant."""
    size, log_determinant = len(matrix), 0
    both = np.c_[matrix, np.eye(size, dtype=int).astype(object)]
    for k in range(size):
        log_determinant += math.log(both[k, k])
        row = both[k] / both[k, k]
        both -= np.outer(both[:, k], row)
        both[k] = row
    return both[:, size:], log_determinant
