"""Rough formulas and graphs, whose answers are planted or found by enumeration."""

import itertools

import numpy as np


def pick_variables(random, size, shape, has_hubs):
    """With hubs, a variable's degree falls as a power of its number."""
    return (size * random.random(shape) ** (2.5 if has_hubs else 1)).astype(int)


def planted_formula(random, size, density, lengths, has_hubs=False):
    """Clauses may repeat a variable. All of them hold at one hidden assignment."""
    truth = random.choice([-1, 1], size)
    clauses = []
    for length in lengths:
        variables = pick_variables(random, size, (round(density * size / len(lengths)), length), has_hubs)
        signs = random.choice([-1, 1], variables.shape)
        clauses += (signs * (variables + 1))[(signs == truth[variables]).any(axis=1)].tolist()
    return clauses


def side_by_side(formulas):
    clauses, first = [], 0
    for formula in formulas:
        clauses += [[x + first if x > 0 else x - first for x in clause] for clause in formula]
        first += max((abs(x) for clause in formula for x in clause), default=0)
    return clauses


def contradiction(random):
    """A small formula with no solution and no unit clause."""
    kind, size = random.integers(3), int(random.integers(3, 6))
    if kind == 0:  # Every clause on a few variables.
        return (np.array(list(itertools.product([-1, 1], repeat=size))) * np.arange(1, size + 1)).tolist()
    if kind == 1:  # An odd cycle of variables that differ.
        size = 10 * size + 1
        return [[s * (v + 1), s * ((v + 1) % size + 1)] for v in range(size) for s in (-1, 1)]
    sits = np.arange(1, size * (size + 1) + 1).reshape(size + 1, size)  # More pigeons than holes.
    return sits.tolist() + [[-a, -b] for hole in sits.T.tolist() for a, b in itertools.combinations(hole, 2)]


def rough_formula(seed):
    """The clauses, and whether they can all hold."""
    random = np.random.default_rng(seed)
    size = int(10 ** random.uniform(2, 4))
    kind = seed % 5
    if kind == 0:
        clauses = planted_formula(random, size, random.uniform(2, 6), [3], has_hubs=True)
    elif kind == 1:
        clauses = planted_formula(random, size, random.uniform(2, 5), [2, 3, 3, 4, 9, 30])
    elif kind == 2:
        sizes = random.integers(3, 60, size // 30)
        clauses = side_by_side(planted_formula(random, n, random.uniform(3, 7), [3]) for n in sizes)
    elif kind == 3:  # A dense part beside a loose one.
        dense = planted_formula(random, 150, 5, [3])
        clauses = side_by_side([planted_formula(random, size, random.uniform(2, 4.2), [3]), dense])
    else:
        clauses = planted_formula(random, size, random.uniform(3, 8), [3])
    if seed // 5 % 2 == 0:
        return clauses, True
    parts = [clauses, contradiction(random)]
    return side_by_side(parts) if random.random() < 0.5 else parts[0] + parts[1], False


def small_formula(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(3, 12))
    lengths = random.choice([1, 2, 3, 3, 3, 3, 3, 4, 8], int(size * random.uniform(1, 5)))
    clauses = [(random.choice([-1, 1], n) * random.integers(1, size + 1, n)).tolist() for n in lengths]
    rows = np.array(list(itertools.product([False, True], repeat=size)))
    return clauses, bool(satisfies(rows, clauses).any())


def satisfies(values, clauses):
    """For an assignment, or for each row of them."""
    literals = np.concatenate(clauses)
    starts = np.cumsum([0, *map(len, clauses[:-1])])
    holds = values[..., np.abs(literals) - 1] == (literals > 0)
    return np.logical_or.reduceat(holds, starts, axis=-1).all(axis=-1)


def shuffled_formula(random, clauses):
    """With variables renumbered and negated, and clauses and their literals in new orders."""
    size = max(abs(x) for clause in clauses for x in clause)
    names = [0, *((random.permutation(size) + 1) * random.choice([-1, 1], size)).tolist()]
    renamed = [[names[x] if x > 0 else -names[-x] for x in reversed(clause)] for clause in clauses]
    return [renamed[index] for index in random.permutation(len(clauses))]


def planted_graph(random, size, degree, colours, has_hubs=False):
    """Edges may repeat. None joins two vertices of one hidden colour."""
    hidden = random.integers(colours, size=size)
    edges = pick_variables(random, size, (round(size * degree * colours / (colours - 1) / 2), 2), has_hubs)
    return edges[hidden[edges[:, 0]] != hidden[edges[:, 1]]]


def uncolourable_graph(random, colours):
    """It needs one more colour, but has no clique that shows it."""
    size = 2 * int(random.integers(2, 5)) + 1
    edges = np.c_[np.arange(size), np.roll(np.arange(size), 1)]
    for _ in range(colours - 2):  # A vertex beside all the others needs a colour of its own.
        edges, size = np.r_[edges, np.c_[np.arange(size), np.full(size, size)]], size + 1
    return edges


def graphs_side_by_side(graphs):
    firsts = np.cumsum([0, *(edges.max(initial=0) + 1 for edges in graphs[:-1])])
    return np.concatenate([edges + first for edges, first in zip(graphs, firsts, strict=True)])


def rough_graph(seed):
    """The edges, a number of colours, and whether those suffice."""
    random = np.random.default_rng(seed)
    size, colours = int(10 ** random.uniform(2, 4)), int(random.integers(3, 6))
    threshold = {3: 4.69, 4: 8.9, 5: 13.7}[
        colours
    ]  # The mean degree up to which a random graph is colourable.
    kind = seed % 4
    if kind == 0:
        edges = planted_graph(random, size, threshold * random.uniform(0.5, 2), colours, has_hubs=True)
    elif kind == 1:
        parts = [(n, threshold * random.uniform(0.7, 1.5)) for n in random.integers(5, 50, size // 30)]
        edges = graphs_side_by_side([planted_graph(random, n, degree, colours) for n, degree in parts])
    elif kind == 2:  # A dense part beside a loose one.
        loose = planted_graph(random, size, threshold * random.uniform(0.5, 0.85), colours)
        edges = graphs_side_by_side([loose, planted_graph(random, 60, 1.1 * threshold, colours)])
    else:
        edges = planted_graph(random, size, threshold * random.uniform(1.8, 4), colours)
    if seed // 4 % 2 == 0:
        return edges, colours, True
    parts = [edges, uncolourable_graph(random, colours)]
    return graphs_side_by_side(parts) if random.random() < 0.5 else np.concatenate(parts), colours, False


def small_graph(seed):
    random = np.random.default_rng(seed)
    size, colours = int(random.integers(3, 9)), int(random.integers(2, 5))
    pairs = np.transpose(np.triu_indices(size, 1))
    edges = random.permutation(pairs)[: random.integers(1, len(pairs) + 1)]
    rows = np.indices([colours] * size).reshape(size, -1)
    return edges, colours, bool((rows[edges[:, 0]] != rows[edges[:, 1]]).all(axis=0).any())


def shuffled_graph(random, edges):
    return random.permuted(random.permutation(random.permutation(edges.max() + 1)[edges]), axis=1)
