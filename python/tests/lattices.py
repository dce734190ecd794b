"""Square lattices of spins, which are wide for their size."""

import numpy as np

import cavity


def spin_glass(side, strength=1.0):
    random = np.random.default_rng(1)
    model = cavity.FactorGraph()
    sites = model.add_variables((side, side))
    pairs = np.concatenate([np.c_[each[:-1].ravel(), each[1:].ravel()] for each in (sites, sites.T)])
    model.add_factors(sites.ravel(), random.uniform(0.5, 2, (sites.size, 2)))
    couplings = random.uniform(-strength, strength, (len(pairs), 1, 1))
    model.add_factors(pairs, np.exp(couplings * [[1, -1], [-1, 1]]))
    return model
