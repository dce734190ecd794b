"""The rows of the sweep. Each makes a job of a given size, for Python and for the command line."""

import gzip
import pickle
from collections.abc import Callable
from functools import partial
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg
import stim

import cavity
from bench import gaussian
from bench._models import grid_edges, random_edges


class Job(NamedTuple):
    call: Callable[[int], object]
    """From arrays in memory to the result, on this many threads."""
    command: Callable[[], list[object]] | None = None
    """Writes the input files to the current folder, and returns the program's arguments."""
    peer: Callable[[], object] | None = None
    native: Callable[[], float] | None = None
    """The seconds of the same call from C++, where those that the result reports leave a part out."""


class Row(NamedTuple):
    name: str
    sizes: tuple[float, ...]
    """Tiny ones, then the usual one. The sweep adds ten times that."""
    make: Callable[[int], Job]
    is_linear: bool = True


def rng() -> np.random.Generator:
    return np.random.default_rng(1)


def flags(options: dict[str, Any]) -> list[object]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def saved(path: str, write: Callable[[str], object]) -> str:
    plain = Path(path.removesuffix(".gz"))
    write(plain.name)
    if path != plain.name:
        Path(path).write_bytes(gzip.compress(plain.read_bytes(), 1))
    return path


def npy(name: str, array: Any) -> str:
    return saved(f"{name}.npy", lambda path: np.save(path, array))


def lines(path: str, header: str, rows: Any, form: str) -> str:
    Path(path).write_text(f"{header}\n" + (f"{form}\n" * len(rows)) % tuple(rows.ravel().tolist()))
    return path


def edges_of(shape: str, n: int) -> np.ndarray:
    rest = np.arange(1, n)
    chain, star = np.c_[rest - 1, rest], np.c_[0 * rest, rest]
    shapes: dict[str, Callable[[], np.ndarray]] = {
        "grid": lambda: grid_edges(isqrt(n)),
        "irregular": lambda: random_edges(n, 4),
        "hub": lambda: np.r_[star, chain[1:]],
        "star": lambda: star,
        "tree": lambda: np.c_[rng().integers(rest), rest],
        "strip": lambda: np.r_[chain, np.c_[rest[3:] - 4, rest[3:]]],
    }
    return shapes[shape]()


def weights(*shape: int) -> np.ndarray:
    return rng().uniform(1, 3, shape).round(4)


def model_of(shape: str, n: int, states: int = 2, shared: Any = None) -> cavity.FactorGraph:
    """A table on every variable, and one on every edge unless they share one. 0 states mixes 2 to 7."""
    edges = edges_of(shape, n)
    counts = np.full(edges.max() + 1, states) if states else rng().integers(2, 8, edges.max() + 1)
    model = cavity.FactorGraph()
    variables = model.add_variables(len(counts), counts)
    if states:
        model.add_factors(variables, weights(len(variables), states))
        model.add_factors(edges, weights(len(edges), states, states) if shared is None else shared)
        return model
    tables = weights(64, 7, 7)
    for index, (i, j) in enumerate(edges.tolist()):
        model.add_factor((i, j), tables[index % 64, : counts[i], : counts[j]] + index / len(edges))
    return model


def network_of(n: int) -> cavity.FactorGraph:
    """A Bayesian network in which each variable has three named states and the two before it as parents."""
    model = cavity.FactorGraph()
    for child, table in enumerate(rng().dirichlet([3, 3, 3], (n, 3, 3))):
        model.add_variable(f"v{child}", ["low", "mid", "high"])
        parents = range(max(child - 2, 0), child)
        model.add_conditional(child, parents, table[(0,) * (2 - len(parents))])
    return model


def infer(
    shape: str, states: int = 2, shared: Any = None, file: str = "m.uai", form: str = "json", **options: Any
) -> Callable[[int], Job]:
    def make(n: int) -> Job:
        model = model_of(shape, n, states, shared)
        return Job(
            lambda threads: cavity.infer(model, threads=threads, **options),
            None  # A file would repeat the shared table for every factor.
            if shared is not None
            else lambda: ["infer", saved(file, model.save), "--format", form, *flags(options)],
        )

    return make


def cases(method: str, n: int) -> Job:
    model, rows = network_of(8), np.full((n, 8), -1, np.int32)
    rows[:, 5:] = rng().integers(3, size=(n, 3))
    names = np.array(["low", "mid", "high"])
    engine = cavity.JunctionTree if method == "exact" else cavity.BeliefPropagation
    return Job(
        lambda threads: engine(model).query_batch(rows, threads),
        lambda: [
            *("infer", saved("m.bif", model.save), "--method", method, "--format", "csv"),
            *("--cases", lines("cases.csv", "v5,v6,v7", names[rows[:, 5:]], "%s,%s,%s")),
        ],
    )


def chain(task: str, states: int, length: int | None, n: int) -> Job:
    from hmmlearn import _hmmc

    initial, *rest = rng().dirichlet(np.ones(states), states + 1)
    transition, logs = np.array(rest), rng().normal(size=(n * (length or 1), states))
    lengths = None if length is None else np.full(n, length)

    def peer() -> None:
        for part in logs.reshape(-1, length or n, states):
            if task == "viterbi":
                _hmmc.viterbi(initial, transition, part)
            else:
                likelihoods = np.exp(part)
                _, forward, scales = _hmmc.forward_scaling(initial, transition, likelihoods)
                forward *= _hmmc.backward_scaling(initial, transition, likelihoods, scales)

    run = partial(getattr(cavity.chain, task), initial, transition, logs, lengths=lengths)
    return Job(lambda threads: run(threads=threads), peer=peer)


def file_job(extension: str, n: int) -> Job:
    """Loading and saving."""
    import pyagrum

    model = network_of(n) if "bif" in extension else model_of("irregular", n, 3)
    path, copy = saved(f"m.{extension}", model.save), f"copy.{extension}"
    return Job(
        lambda _: cavity.load(path).save(copy),
        lambda: ["convert", path, copy],
        (lambda: pyagrum.saveBN(pyagrum.loadBN(path), copy)) if extension == "bif" else None,
    )


def build(n: int) -> Job:
    import pyagrum

    scopes, table = [(f"v{i}", f"v{j}") for i, j in edges_of("irregular", n).tolist()], weights(3, 3)

    def own(_: int) -> None:
        model = cavity.FactorGraph()
        for i in range(n):
            model.add_variable(f"v{i}", 3)
        for scope in scopes:
            model.add_factor(scope, table)

    def peer() -> None:
        model = pyagrum.MarkovRandomField()
        model.beginTopologyTransformation()
        for i in range(n):
            model.add(f"v{i}", 3)
        for scope in scopes:
            model.addFactor(list(scope)).fillWith(table.ravel().tolist())

    return Job(own, peer=peer)


def read_marginals(n: int) -> Job:
    result = cavity.infer(model_of("tree", n), query=range(0, n, 2))
    return Job(lambda _: dict(result.marginals))


def pickled(n: int) -> Job:
    model = model_of("irregular", n, 3)
    return Job(lambda _: pickle.loads(pickle.dumps(model)))


def inspect(n: int) -> Job:
    model = model_of("irregular", n, 3)
    return Job(lambda _: cavity.certify(model), lambda: ["inspect", saved("m.uai", model.save)])


def solve(shape: str, columns: int = 1, form: str = "json", **options: Any) -> Callable[[int], Job]:
    def make(n: int) -> Job:
        edges = edges_of(shape, n)
        size = edges.max() + 1
        links = sp.coo_array((weights(len(edges)), edges.T), (size, size))
        A = (sp.csgraph.laplacian(links + links.T) + sp.eye_array(size)).tocsr()
        A.indptr, A.indices = A.indptr.astype(np.int32), A.indices.astype(np.int32)
        A.data, b = A.data.round(4), rng().normal(size=(size, columns))
        b[:, 0] = gaussian.right_hand_side(size)
        schedule = gaussian.SCHEDULES.index(options.get("schedule", "flooding"))
        native = partial(gaussian.native, "cavity_solve", A, schedule, method=options.get("method", "auto"))
        write = partial(scipy.io.mmwrite, a=A, symmetry="symmetric")
        jacobi = sp.diags_array(1 / A.diagonal())
        return Job(
            lambda threads: cavity.gaussian.solve(A, b, threads=threads, **options),
            lambda: ["solve", saved("a.mtx", write), "--rhs", npy("b", b), "--format", form, *flags(options)],
            None if options else lambda: [sp.linalg.cg(A, rhs, rtol=1e-8, M=jacobi) for rhs in b.T],
            None if columns > 1 or "variances" in options else lambda: native().seconds,
        )

    return make


def poses(n: int) -> Job:
    pairs, steps = edges_of("strip", n), rng().normal(size=(2 * n, 3))

    def call(threads: int) -> object:
        graph = cavity.gaussian.FactorGraph()
        graph.add_prior(graph.add_variables(n, 3), np.zeros(3), 1)
        graph.add_measurement(list(pairs.T), [-1, 1], steps[: len(pairs)], 1)
        return graph.solve(threads=threads)

    return Job(call)


def frames(name: str, ebn0_db: float | None, n: int) -> Job:
    """Decoding, or with no noise encoding."""
    code = cavity.codes.load(name)
    bits = rng().integers(2, size=(n, code.k), dtype=np.uint8)
    if ebn0_db is None:
        return Job(
            lambda threads: code.encode(bits, threads),
            lambda: ["encode", "--code", name, "--in", npy("bits", bits), "-o", "words.npy"],
        )
    llrs = cavity.codes.transmit(code.encode(bits), ebn0_db=ebn0_db, rate=code.rate)
    return Job(
        lambda threads: code.decode(llrs, soft=False, threads=threads),
        lambda: ["decode", "--code", name, "--in", npy("llrs", llrs), "--out", "bits.npy", "--format=json"],
    )


def shots(task: str, distance: int, method: str, n: int) -> Job:
    noise = {"after_clifford_depolarization": 0.002, "before_measure_flip_probability": 0.002}
    dem = stim.Circuit.generated(task, distance=distance, rounds=distance, **noise).detector_error_model()
    events = dem.compile_sampler(seed=1).sample(n, bit_packed=True)[0]
    return Job(
        lambda threads: cavity.SyndromeDecoder.from_dem(dem, method)
        .decode(events, threads, True)
        .observables,
        lambda: [
            *("decode", "--dem", saved("m.dem", dem.to_file), "--in", saved("shots.b8", events.tofile)),
            *("--out", "flips.b8", "--method", method, "--format=json"),
        ],
    )


def simulate(n: int) -> Job:
    name = "wifi:n=648,rate=1/2"
    return Job(
        lambda threads: cavity.simulate(cavity.codes.load(name), [2], frames=n, threads=threads),
        lambda: ["simulate", "--code", name, "--ebn0=2", "--frames", n, "--format=json"],
    )


def formula(n: int) -> Job:
    first = rng().integers(n, size=(int(3.8 * n), 1))
    variables = (first + rng().integers(1, n // 2, (len(first), 3)).cumsum(1) - 1) % n + 1
    clauses = variables * np.random.default_rng(2).choice([-1, 1], variables.shape)
    return Job(
        lambda threads: cavity.survey.solve_sat(clauses, threads=threads),
        lambda: ["sat", lines("f.cnf", f"p cnf {n} {len(clauses)}", clauses, "%d %d %d 0"), "--format=json"],
    )


def colouring(n: int) -> Job:
    edges = edges_of("irregular", n)
    write = partial(lines, "g.col", f"p edge {n} {len(edges)}", edges + 1, "e %d %d")
    return Job(
        lambda threads: cavity.survey.color(edges, 3, threads=threads),
        lambda: ["color", write(), "--colors=3", "--format=json"],
    )


def regression(method: str, density: float, n: int) -> Job:
    """A lasso with n entries in its matrix."""
    size = isqrt(int(n / density))
    draw = rng().standard_normal
    A = (
        draw((size, size))
        if density == 1
        else sp.random_array((size, size), density=density, data_sampler=draw, rng=1).tocsr()
    )
    A /= np.sqrt(size * density)
    y = A @ (draw(size) * (np.arange(size) % 10 == 0))
    options = {"regularizer": "l1:0.1", "max_iter": 30, "tol": 0}
    write = partial(npy, "a", A) if density == 1 else partial(saved, "a.mtx", partial(scipy.io.mmwrite, a=A))
    return Job(
        lambda threads: getattr(cavity.glm, method)(A, y, threads=threads, **options),
        lambda: [
            *("estimate", "--matrix", write(), "--observations", npy("y", y)),
            *("--method", method, "--format=json", *flags(options)),
        ],
    )


bp = partial(infer, method="bp", max_iter=30, tol=0)
POTTS, COST = cavity.factors.potts(100, 2, 1), cavity.factors.truncated_linear(100, 0.2, 2)
SURFACE, REPETITION = "surface_code:rotated_memory_z", "repetition_code:memory"

PARTS = {
    "loopy": [
        Row("BP, grid", (9, 1e5), bp("grid")),
        Row("BP, grid, gzip in and a table out", (9, 3e4), bp("grid", file="m.uai.gz", form="table")),
        Row("BP, irregular", (9, 3e4), bp("irregular")),
        Row("BP, irregular, 3 states, CSV out", (9, 2e4), bp("irregular", 3, form="csv")),
        Row("BP, irregular, 5 states", (9, 1e4), bp("irregular", 5)),
        Row("BP, irregular, 2 to 7 states", (9, 1e4), bp("irregular", 0)),
        Row("BP, irregular, 100 states", (9, 40), bp("irregular", 100)),
        Row("BP, irregular, 100 states, Potts", (9, 1e3), bp("irregular", 100, POTTS)),
        Row("BP, grid, 100 states, truncated", (9, 1e3), bp("grid", 100, COST)),
        Row("BP, hub", (9, 1e4), bp("hub")),
        Row("BP, hub, 5 states", (9, 1e4), bp("hub", 5)),
        Row("BP, hub, sequential", (9, 1e4), bp("hub", schedule="sequential")),
        Row("BP, irregular, sequential", (9, 2e4), bp("irregular", schedule="sequential")),
        Row("BP, irregular, residual", (9, 1e4), infer("irregular", method="bp", schedule="residual")),
        Row("BP, grid, 3 states, MAP", (9, 2e4), bp("grid", 3, task="map")),
        Row("BP, cases", (1, 7, 1e4), partial(cases, "bp")),
    ],
    "exact": [
        Row("Tree", (9, 1e5), infer("tree")),
        Row("Tree, 2 to 7 states", (9, 2e4), infer("tree", 0)),
        Row("Tree, 5 states, MAP", (9, 2e4), infer("tree", 5, task="map")),
        Row("Tree, 100 states", (9, 2e3), infer("tree", 100, weights(100, 100))),
        Row("Tree, 100 states, MAP", (9, 2e3), infer("tree", 100, weights(100, 100), task="map")),
        Row("Star, 3 states", (9, 1e4), infer("star", 3)),
        Row("Junction tree, strip, 3 states", (9, 5e3), infer("strip", 3, method="exact")),
        Row("Junction tree, hub", (9, 1e4), infer("hub", method="exact")),
        Row("Junction tree, 7 best", (9, 2e3), infer("strip", task="map", best=7)),
        Row("Junction tree, 100 samples", (9, 2e3), infer("strip", samples=100)),
        Row("Junction tree, cases", (1, 7, 1e5), partial(cases, "exact")),
        Row("Chain, 3 states", (9, 3e5), partial(chain, "forward_backward", 3, None)),
        Row("Chain, 100 states", (9, 5e3), partial(chain, "forward_backward", 100, None)),
        Row("Chains of 5 steps, 5 states", (1, 7, 1e5), partial(chain, "forward_backward", 5, 5)),
        Row("Viterbi, 5 states", (9, 3e5), partial(chain, "viterbi", 5, None)),
    ],
    "approximate": [
        Row("auto, irregular, 3 states", (9, 1e4), infer("irregular", 3, work_limit=0.1)),
        *(
            Row(f"{method}, grid, 3 states", (9, 1e3), infer("grid", 3, method=method, max_iter=30, **more))
            for method, more in {"trw": {}, "mean-field": {}, "gbp": {"region_kind": "loops"}}.items()
        ),
        *(
            Row(f"{method}, hub, 0.1 s of work", (9, 1e3), infer("hub", 3, method=method, work_limit=0.1))
            for method in ("gibbs", "importance")
        ),
    ],
    "gaussian": [
        Row("Solve, grid", (9, 1e5), solve("grid")),
        Row("Solve, irregular, a table out", (9, 3e4), solve("irregular", form="table")),
        Row("Solve, hub", (9, 1e4), solve("hub")),
        Row("Solve, tree", (9, 5e4), solve("tree")),
        Row("Solve, grid, 7 right-hand sides", (9, 1e4), solve("grid", 7)),
        Row("Variances, grid", (9, 1e4), solve("grid", variances="exact"), is_linear=False),
        Row("GaBP, irregular", (9, 1e4), solve("irregular", method="gabp")),
        Row("GaBP, irregular, residual", (9, 1e4), solve("irregular", method="gabp", schedule="residual")),
        Row("Factor graph, 3 dimensions", (9, 5e3), poses),
    ],
    "codes": [
        Row("Decode 5G LDPC", (1, 7, 200), partial(frames, "nr:k=8448,n=25344", 1.5)),
        Row("Decode Wi-Fi LDPC", (1, 7, 5e3), partial(frames, "wifi:n=648,rate=1/2", 2.5)),
        Row("Decode turbo", (1, 7, 1e3), partial(frames, "lte:k=1024", 1.5)),
        Row("Encode 5G LDPC", (1, 7, 500), partial(frames, "nr:k=8448,n=25344", None)),
        Row("Simulate Wi-Fi LDPC", (1, 7, 5e3), simulate),
        Row("Syndromes, repetition code", (1, 7, 1e5), partial(shots, REPETITION, 5, "auto")),
        Row("Syndromes, surface code", (1, 7, 2e3), partial(shots, SURFACE, 5, "auto")),
        Row("Syndromes, surface code, OSD", (1, 7, 1e3), partial(shots, SURFACE, 5, "bp-osd")),
    ],
    "search": [
        Row("3-SAT, 3.8 clauses a variable", (20, 1e4), formula, is_linear=False),
        Row("3-colouring, degree 4", (20, 1e4), colouring, is_linear=False),
        Row("GAMP, dense", (100, 1e6), partial(regression, "gamp", 1)),
        Row("GASP, sparse", (100, 1e5), partial(regression, "gasp", 0.01)),
    ],
    "models": [
        *(
            Row(f"Load and save {kind}", (9, size), partial(file_job, kind))
            for kind, size in {"uai": 2e4, "uai.gz": 5e3, "fg": 1e4, "bif": 2e3, "xmlbif": 2e3}.items()
        ),
        Row("Build factor by factor", (9, 3e3), build),
        Row("Read marginals one by one", (9, 1e4), read_marginals),
        Row("Pickle a model", (9, 3e4), pickled),
        Row("Certify; inspect", (9, 3e3), inspect),
    ],
}
