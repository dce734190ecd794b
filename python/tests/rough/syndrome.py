"""Rough syndrome problems: many small components, whose likeliest corrections are found by enumeration."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp


@dataclass
class Shots:
    parts: list
    """The dense blocks on the diagonal of the check matrix."""
    priors: np.ndarray
    errors: np.ndarray

    @property
    def checks(self):
        return sp.csr_array(sp.block_diag(self.parts))

    @property
    def syndromes(self):
        return (self.checks @ self.errors.T).T % 2

    def weights(self, corrections):
        """Minus the log-likelihood of each row, up to a constant."""
        return corrections @ np.log(1 / self.priors - 1)

    def least_weights(self):
        total, column = 0, 0
        for part in self.parts:
            own = slice(column, column := column + part.shape[1])
            words = np.arange(2 ** part.shape[1])[:, np.newaxis] >> np.arange(part.shape[1]) & 1
            fits = (words @ part.T % 2 == (self.errors[:, own] @ part.T % 2)[:, np.newaxis]).all(axis=2)
            total += np.where(fits, words @ np.log(1 / self.priors[own] - 1), np.inf).min(axis=1)
        return total


def shots(seed, count=20):
    """Priors span up to six decades, and some exceed a half. There are hubs, and equal columns and rows."""
    rng = np.random.default_rng(seed)

    def part():
        block = (rng.random((rng.integers(1, 7), rng.integers(2, 10))) < 0.35).astype(int)
        block[:, 0] |= rng.random() < 0.2
        block[0] |= rng.random() < 0.2
        return block[rng.integers(len(block), size=len(block))] if rng.random() < 0.2 else block

    parts = [part() for _ in range(rng.choice([1, 5, 40]))]
    columns = sum(block.shape[1] for block in parts)
    priors = 0.2 * 10 ** -rng.uniform(0, rng.choice([0.1, 2, 6]), columns)
    priors = np.where(rng.random(columns) < 0.03, 1 - priors, priors)
    return Shots(parts, priors, (rng.random((count, columns)) < priors).astype(int))
