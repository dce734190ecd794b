"""Potentials for `FactorGraph.add_factor` and `add_factors`. The structured ones never build their table.

>>> logical_or(2).to_table()[:, :, 1]
array([[0., 1.],
       [1., 1.]])
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cavity._arrays import as_count, as_integers, as_real, as_reals
from cavity._core import InputError, Potential

__all__ = [
    "Potential",
    "exactly_one",
    "logical_and",
    "logical_or",
    "noisy_or",
    "parity",
    "potts",
    "sparse",
    "table",
    "truncated_linear",
    "truncated_quadratic",
]


def table(entries: ArrayLike, *, log: bool = False) -> Potential:
    """A full table with an axis for each variable; with `log`, of natural logarithms."""
    return Potential.table(as_reals(entries, "a table"), bool(log))


def sparse(shape: Sequence[int], states: ArrayLike, entries: ArrayLike, *, log: bool = False) -> Potential:
    """A table that is `entries[i]` at the assignment `states[i]`, and has weight zero elsewhere."""
    rows = as_integers(states, "states", np.uint32)
    sizes = as_integers(shape, "shape", np.uint32).ravel().tolist()
    if rows.ndim == 2 and rows.shape[1] != len(sizes):
        raise InputError(
            f"states must have a column for each of {len(sizes)} variables, but has {rows.shape[1]}"
        )
    return Potential.sparse(sizes, rows, as_reals(entries, "entries"), bool(log))


def potts(states: int, same: float, different: float, *, log: bool = False) -> Potential:
    """`same` where two variables agree and `different` elsewhere. With two states, an Ising coupling."""
    return Potential.potts(
        as_count(states, "states"), as_real(same, "same"), as_real(different, "different"), bool(log)
    )


def truncated_linear(states: int, slope: float, cap: float = math.inf) -> Potential:
    """A potential on two variables, exp(-min(slope * |x - y|, cap))."""
    return Potential.truncated_linear(
        as_count(states, "states"), as_real(slope, "slope"), as_real(cap, "cap")
    )


def truncated_quadratic(states: int, slope: float, cap: float = math.inf) -> Potential:
    """A potential on two variables, exp(-min(slope * (x - y) ** 2, cap))."""
    return Potential.truncated_quadratic(
        as_count(states, "states"), as_real(slope, "slope"), as_real(cap, "cap")
    )


def parity(arity: int, modulus: int = 2, remainder: int = 0) -> Potential:
    """Requires that the variables, of `modulus` states each, sum to `remainder` modulo `modulus`."""
    return Potential.parity(
        as_count(arity, "arity"), as_count(modulus, "modulus"), as_count(remainder, "remainder")
    )


def logical_or(inputs: int) -> Potential:
    """Requires that the last variable is the OR of the `inputs` variables before it."""
    return Potential.logical_or(as_count(inputs, "inputs"))


def logical_and(inputs: int) -> Potential:
    """Requires that the last variable is the AND of the `inputs` variables before it."""
    return Potential.logical_and(as_count(inputs, "inputs"))


def noisy_or(probabilities: ArrayLike, leak: float = 0.0) -> Potential:
    """P(last variable | inputs): each input that is 1 sets it with its probability, and so does the leak."""
    return Potential.noisy_or(
        as_reals(probabilities, "probabilities").ravel().tolist(), as_real(leak, "leak")
    )


def exactly_one(arity: int) -> Potential:
    """Requires that exactly one of the binary variables is 1."""
    return Potential.exactly_one(as_count(arity, "arity"))
