"""Seeded models like those of the UAI competitions."""

from itertools import pairwise

import numpy as np

import cavity


def spin_model(
    edges: np.ndarray, couplings: tuple[float, float], field: float, states: int = 2
) -> cavity.FactorGraph:
    """Couplings uniform in a range, and fields in ±field."""
    random = np.random.default_rng(0)
    model = cavity.FactorGraph()
    variables = model.add_variables(edges.max() + 1, states)
    model.add_factors(variables, np.exp(random.uniform(-field, field, (len(variables), states))))
    model.add_factors(
        edges, np.exp(random.uniform(*couplings, (len(edges), 1, 1)) * (2 * np.eye(states) - 1))
    )
    return model


def torus_edges(side: int) -> np.ndarray:
    sites = np.arange(side * side).reshape(side, side)
    return np.concatenate([np.c_[sites.ravel(), np.roll(sites, 1, axis).ravel()] for axis in (0, 1)])


def layer_edges(size: int) -> np.ndarray:
    """Each variable of one layer to each of the other."""
    return np.indices((size, size)).reshape(2, -1).T + np.array([0, size])


def scene(objects: int, labels: int, neighbours: int, seed: int) -> cavity.FactorGraph:
    """Objects in a plane, each joined to its nearest by a table in which some pairs of labels are barred."""
    random = np.random.default_rng(seed)
    places = random.random((objects, 2))
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort()[:, 1 : neighbours + 1]
    edges = np.unique(np.sort(np.c_[np.arange(objects).repeat(neighbours), nearest.ravel()]), axis=0)
    shape = (len(edges), labels, labels)
    model = cavity.FactorGraph()
    model.add_factors(model.add_variables(objects, labels), np.exp(random.normal(0, 1, (objects, labels))))
    model.add_factors(
        edges, np.exp(random.normal(0, 1, shape) + 2 * np.eye(labels)) * (random.random(shape) > 0.1)
    )
    return model


def pedigree(generations: int, size: int, loci: int, seed: int, alleles: int = 3) -> cavity.FactorGraph:
    """Linked loci in an inbred family, with unordered genotypes seen for 60% of those after the founders."""
    random = np.random.default_rng(seed)
    model = cavity.FactorGraph()
    genes = model.add_variables((generations * size, 2, loci), alleles)
    true = random.integers(alleles, size=genes.shape)
    model.add_factors(genes[:size].reshape(-1, 1), random.dirichlet([3] * alleles))
    paternal, maternal, choice, child = np.indices((alleles, alleles, 2, alleles))
    inherits = child == np.where(choice, maternal, paternal)
    for person in range(size, len(genes)):
        parents = (person // size - 1) * size + 2 * random.integers(size // 2) + np.arange(2)
        for side, parent in enumerate(parents):
            choices = model.add_variables(loci, 2)
            model.add_factors(list(pairwise(choices)), [[0.9, 0.1], [0.1, 0.9]])
            model.add_factors(np.c_[genes[parent].T, choices, genes[person, side]], inherits)
            chosen = (random.integers(2) + np.cumsum(random.random(loci) < 0.1)) % 2
            true[person, side] = true[parent, chosen, np.arange(loci)]
        for locus in range(loci if random.random() < 0.6 else 0):
            seen = np.zeros((alleles, alleles))
            seen[tuple(true[person, :, locus])] = 1
            model.add_factor(genes[person, :, locus], np.maximum(seen, seen.T))
    return model
