"""Rough discrete models and hidden Markov chains, with variable elimination in NumPy as the reference."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np

import cavity
from cavity import factors


@dataclass(frozen=True)
class Problem:
    states: list[int]
    tables: list[tuple[tuple[int, ...], np.ndarray]]
    """Scopes and logarithms."""
    evidence: dict[int, int] = field(default_factory=dict)

    def model(self, log=True):
        model = cavity.FactorGraph()
        model.add_variables(len(self.states), self.states)
        for scope, logs in self.tables:
            model.add_factor(scope, logs if log else np.exp(logs), log=log)
        return model

    def log_value(self, assignment):
        agrees = all(assignment[variable] == state for variable, state in self.evidence.items())
        return sum(logs[tuple(assignment[list(scope)])] for scope, logs in self.tables) if agrees else -np.inf

    def eliminated(self, reduce=np.logaddexp.reduce, keep=None):
        """Reduces over every variable but `keep`, the last first. Generators number theirs to suit that."""
        buckets = [[] for _ in self.states]
        rest = []

        def put(scope, logs):
            others = [variable for variable in scope if variable != keep]
            (buckets[max(others)] if others else rest).append((scope, logs))

        def product(tables, scope):
            total = np.zeros([self.states[variable] for variable in scope])
            for own, logs in tables:
                shape = [self.states[variable] if variable in own else 1 for variable in scope]
                total = total + np.transpose(logs, np.argsort(own)).reshape(shape)
            return total

        for scope, logs in self.tables:
            put(scope, logs)
        for variable, state in self.evidence.items():
            put((variable,), np.where(np.arange(self.states[variable]) == state, 0, -np.inf))
        for variable in reversed(range(len(self.states))):
            if variable != keep:
                scope = sorted({variable}.union(*(own for own, _ in buckets[variable])))
                logs = reduce(product(buckets[variable], scope), axis=scope.index(variable))
                put(tuple(other for other in scope if other != variable), logs)
        return product(rest, [] if keep is None else [keep])

    def log_z(self):
        return float(self.eliminated())

    def best_log_value(self):
        return float(self.eliminated(np.max))

    def marginal(self, variable):
        logs = self.eliminated(keep=variable)
        return np.exp(logs - np.logaddexp.reduce(logs))

    def shifted(self, offsets):
        return replace(
            self, tables=[(s, logs + c) for (s, logs), c in zip(self.tables, offsets, strict=True)]
        )

    def shuffled(self, random):
        """With variables, states, factors and scopes in new orders. Also returns each variable's new index,
        and the old state of each of its new ones."""
        places = random.permutation(len(self.states)).tolist()
        orders = [random.permutation(states) for states in self.states]
        tables = []
        for index in random.permutation(len(self.tables)):
            scope, logs = self.tables[index]
            axes = random.permutation(len(scope))
            logs = logs[np.ix_(*(orders[variable] for variable in scope))].transpose(axes)
            tables.append((tuple(places[scope[axis]] for axis in axes), logs))
        evidence = {places[v]: int(np.argsort(orders[v])[state]) for v, state in self.evidence.items()}
        return Problem([self.states[v] for v in np.argsort(places)], tables, evidence), places, orders


# Each structure gives its number of variables and its scopes.


def hubs(random):
    count, size = int(random.integers(1, 4)), int(random.integers(50, 200))
    spokes = [(*random.permutation(count)[: random.integers(1, 3)].tolist(), v) for v in range(count, size)]
    return size, spokes


def long_chain(random):
    size, reach = int(random.integers(100, 300)), int(random.integers(1, 3))
    return size, [(v - step, v) for v in range(size) for step in range(1, reach + 1) if v >= step]


def components(random):
    ends = np.cumsum(random.integers(1, 5, size=random.integers(20, 60))).tolist()
    parts = map(range, [0, *ends], ends)
    return ends[-1], [pair for part in parts for pair in itertools.combinations(part, 2)]


def grid(random):
    width, size = int(random.integers(2, 5)), int(random.integers(20, 50))
    return size, [(v - 1, v) for v in range(size) if v % width] + [(v - width, v) for v in range(width, size)]


def tangle(random):
    size = int(random.integers(4, 9))
    return size, [tuple(random.permutation(size)[: random.integers(0, 5)].tolist()) for _ in range(2 * size)]


# Each kind of weights gives the logarithms of a table.


def uneven(random, shape):
    return random.normal(0, 10 ** random.uniform(-2, 1.3), shape)


def extreme(random, shape):
    return random.normal(0, random.choice([1, 100, 3000]), shape)


def nearly_deterministic(random, shape):
    return np.where(random.random(shape) < 0.5, 0, random.choice([-14, -28, -200, -690]))


def hard_zeros(random, shape):
    return np.where(random.random(shape) < 0.7, uneven(random, shape), -np.inf)


def several_modes(random, shape):
    """Variables would rather agree, and no state is favoured by much."""
    indices = np.indices(shape)
    return random.normal(0, 0.02, shape) + random.uniform(3, 30) * (indices == indices[:1]).all(axis=0)


STRUCTURES = [hubs, long_chain, components, grid, tangle]
WEIGHTS = [uneven, extreme, nearly_deterministic, hard_zeros, several_modes]


def narrow_problem(seed):
    """Any 25 seeds in a row pair each structure with each kind of weights. One assignment is always possible,
    but one problem in four is observed at random, and its evidence may be impossible."""
    random = np.random.default_rng(seed)
    size, scopes = STRUCTURES[seed % 5](random)
    weights = WEIGHTS[(seed + seed // 5) % 5]
    states = random.choice([1, 2, 2, 2, 3, 4], size).tolist()
    planted = random.integers(states)
    tables = []
    for scope in scopes + [(v,) for v in range(size) if random.random() < 0.3]:
        logs = np.array(weights(random, [states[v] for v in scope]), float)
        at = tuple(planted[list(scope)])
        logs[at] = logs[at] if logs[at] > -np.inf else 0
        tables.append((scope, logs))
    seen = random.integers(states) if random.random() < 0.25 else planted
    return Problem(states, tables, {v: int(seen[v]) for v in range(size) if random.random() < 0.1})


@dataclass(frozen=True)
class Crowds:
    """Groups of like spins, each spin coupled to every other. No junction tree fits, and there are several
    modes, but a sum over the number of spins that are up in each group gives the exact answer."""

    sizes: np.ndarray
    couplings: np.ndarray
    fields: np.ndarray

    def groups(self):
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def problem(self):
        groups, spin = self.groups(), np.array([-1, 1])
        pairs = itertools.combinations(range(len(groups)), 2)
        tables = [((a, b), self.couplings[groups[a], groups[b]] * np.outer(spin, spin)) for a, b in pairs]
        return Problem(
            [2] * len(groups), tables + [((v,), self.fields[g] * spin) for v, g in enumerate(groups)]
        )

    def answer(self):
        """log Z, and each spin's chance of being up."""
        up = np.indices(self.sizes + 1).reshape(len(self.sizes), -1).T
        sums = 2 * up - self.sizes
        log_factorials = np.r_[0, np.log(np.arange(1, self.sizes.max() + 1)).cumsum()]
        logs = (log_factorials[self.sizes] - log_factorials[up] - log_factorials[self.sizes - up]).sum(axis=1)
        logs += ((sums @ self.couplings * sums).sum(axis=1) - self.couplings.diagonal() @ self.sizes) / 2
        logs += sums @ self.fields
        log_z = np.logaddexp.reduce(logs)
        return log_z, (np.exp(logs - log_z) @ up / self.sizes)[self.groups()]


def crowds(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(3, 9, 6)
    couplings = np.triu(random.normal(0, random.uniform(0.05, 0.4), (6, 6)))
    return Crowds(sizes, couplings + np.triu(couplings, 1).T, random.normal(0, 0.05, 6))


def add_wide_part(model, random, has_zeros):
    """A random graph that is far too wide for a junction tree. Any zeros spare the assignment of all 0."""
    variables = model.add_variables(200)
    pairs = np.c_[np.arange(1000) % 200, (np.arange(1000) + random.integers(1, 200, 1000)) % 200]
    tables = random.uniform(0.5, 2, (len(pairs), 2, 2))
    tables[:, 1, 1] *= random.random(len(pairs)) > 0.2 * has_zeros
    model.add_factors(variables[pairs], tables)
    return variables


def add_trap(model, random, kind):
    """Constraints that cannot all hold once a switch is on, though propagating zeros rules no state out.
    Returns the switch and one of the other variables."""
    switch = int(model.add_variables(1)[0])
    if kind == "parity":  # Each bit is in two checks, which therefore sum to the switch.
        bits = model.add_variables(int(random.integers(4, 30))).tolist()
        model.add_factor(bits, factors.parity(len(bits)))
        model.add_factor([*random.permutation(bits).tolist(), switch], factors.parity(len(bits) + 1))
        return switch, bits[0]
    states = 2 if kind == "odd cycle" else int(random.integers(3, 6))
    members = model.add_variables(2 * int(random.integers(1, 20)) + 1 if states == 2 else states + 1, states)
    pairs = np.c_[members, np.roll(members, 1)] if states == 2 else list(itertools.combinations(members, 2))
    model.add_factors(pairs[1:], factors.potts(states, 0, 1))
    model.add_factor([switch, *pairs[0]], [np.ones((states, states)), 1 - np.eye(states)])
    return switch, int(members[0])


TRAPS = ["odd cycle", "pigeons", "parity"]


@dataclass(frozen=True)
class Chain:
    initial: np.ndarray
    transition: np.ndarray
    log_likelihood: np.ndarray

    def arguments(self):
        return self.initial, self.transition, self.log_likelihood

    def logs(self):
        with np.errstate(divide="ignore"):
            return np.log(self.initial), np.log(self.transition)

    def forward(self, reduce=np.logaddexp.reduce):
        """The messages, each less its largest entry, and the logarithm of the total or the largest weight."""
        message, moves = self.logs()
        messages, taken = [], np.longdouble(0)
        for row in self.log_likelihood:
            message = row + (reduce(messages[-1][:, None] + moves, axis=0) if messages else message)
            taken += message.max()
            messages.append(message - message.max())
        return np.array(messages), float(taken + reduce(messages[-1]))

    def posteriors(self):
        logs, _ = self.forward()
        backward, moves = np.zeros(len(self.initial)), self.logs()[1]
        for step in reversed(range(len(logs) - 1)):
            backward = np.logaddexp.reduce(moves + self.log_likelihood[step + 1] + backward, axis=1)
            backward -= backward.max()
            logs[step] += backward
        return np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))

    def log_value(self, path):
        start, moves = self.logs()
        seen = self.log_likelihood[np.arange(len(path)), path]
        return start[path[0]] + moves[path[:-1], path[1:]].sum() + seen.sum()


def rough_chain(seed):
    """Sticky, left-to-right, periodic or uneven moves, under noise that varies by orders of magnitude."""
    random = np.random.default_rng(seed)
    states, steps = int(random.choice([2, 3, 4, 5, 9, 17, 40])), int(10 ** random.uniform(0, 3.3))
    stay = np.eye(states)
    transition = [
        stay + 10 ** random.uniform(-300, -3, (states, states)),
        stay + 10 ** random.uniform(-6, 0) * np.eye(states, k=1),
        np.roll(stay, 1, axis=1),
        np.exp(random.normal(0, 30, (states, states))),
    ][seed % 4]
    initial = np.r_[1, (random.random(states - 1) < 0.5) * 10 ** random.uniform(-200, 0, states - 1)]
    noise = 10 ** random.uniform(-2, random.choice([0.5, 3]), (steps, 1))
    return Chain(initial, transition, -((noise * random.normal(size=(steps, states))) ** 2) / 2)
