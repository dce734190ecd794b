"""Exact inference: against pyAgrum on Bayesian networks, and against reference answers on wider models."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyagrum
from numpy.typing import NDArray

import cavity
from bench._common import (
    DATA,
    best_seconds,
    has_data,
    in_fresh_process,
    peak_bytes,
    print_table,
    read_unzipped,
    reset_peak,
)
from bench._models import problems

MODELS = DATA / "pgm"
NETWORKS = sorted((MODELS / "bif").glob("*.bif*"))
# pyAgrum's reader rounds the tables to float32.
AGREEMENT = 1e-5


def stem(path: Path) -> str:
    return path.name.split(".")[0]


class Network:
    """One network in both tools, with its evidence."""

    def __init__(self, name: str) -> None:
        source = next(path for path in NETWORKS if stem(path) == name)
        self.model = cavity.load(source)
        self.names = self.model.variables
        self.evidence = json.loads((MODELS / "bif" / f"{name}.evidence.json").read_text())
        with tempfile.NamedTemporaryFile(suffix=".bif") as file:
            file.write(read_unzipped(source).encode())
            file.flush()
            try:
                self.peer = pyagrum.loadBN(file.name)
            except pyagrum.GumException:
                self.peer = self.model.to_pyagrum()  # It cannot read the names of this file's states.

    def own_marginals(self, evidence: dict[str, Any]) -> list[NDArray[np.float64]]:
        return list(cavity.infer(self.model, evidence, method="exact", threads=1).marginals.values())

    def peer_engine(self) -> Any:
        engine = pyagrum.LazyPropagation(self.peer)
        engine.setNumberOfThreads(1)
        return engine

    def peer_marginals(self, evidence: dict[str, Any], engine: Any = None) -> list[Any]:
        engine = engine or self.peer_engine()
        engine.updateEvidence(evidence)
        engine.makeInference()
        return [engine.posterior(name) for name in self.names]


def check_agreement(own: list[NDArray[np.float64]], peer: list[Any]) -> None:
    difference = max(np.abs(a - b.toarray()).max() for a, b in zip(own, peer, strict=True))
    assert difference < AGREEMENT, difference


def compare_one_case(names: list[str], with_evidence: bool) -> Iterator[tuple[object, ...]]:
    ratios = []
    for name in names:
        network = Network(name)
        evidence = network.evidence if with_evidence else {}
        engine = network.peer_engine()
        check_agreement(network.own_marginals(evidence), network.peer_marginals(evidence, engine))
        peer = best_seconds(partial(network.peer_marginals, evidence), 3)
        own = best_seconds(partial(network.own_marginals, evidence), 10)
        ratios.append(peer / own)
        yield name, 1e3 * peer, 1e3 * own, round(peer / own)
    yield "geometric mean", "", "", round(statistics.geometric_mean(ratios))


def compare_batch(name: str, rows: int = 20_000, peer_rows: int = 200) -> tuple[object, ...]:
    """Rows observe the same variables, which lets pyAgrum keep its tree and update it."""
    network = Network(name)
    columns = [network.model.index(key) for key in network.evidence]
    states = np.full((rows, len(network.names)), -1, dtype=np.int32)
    states[:, columns] = cavity.infer(network.model, samples=rows).samples[:, columns]
    cases = [dict(zip(network.evidence, row, strict=True)) for row in states[:peer_rows, columns].tolist()]
    tree, engine = cavity.JunctionTree(network.model), network.peer_engine()
    first = [marginal[0] for marginal in tree.query_batch(states[:1]).marginals.values()]
    check_agreement(first, network.peer_marginals(cases[0], engine))
    peer = best_seconds(lambda: [network.peer_marginals(case, engine) for case in cases], 2) / peer_rows
    own = best_seconds(partial(tree.query_batch, states, threads=1)) / rows
    return name, round(1e6 * peer), 1e6 * own, round(peer / own)


def extra_memory(name: str, with_evidence: bool, method: Callable[..., object]) -> float:
    network = Network(name)
    before = reset_peak()
    method(network, network.evidence if with_evidence else {})
    return (peak_bytes() - before) / 1e6


def compare_memory(name: str, with_evidence: bool) -> tuple[object, ...]:
    methods = (Network.peer_marginals, Network.own_marginals)
    peer, own = (in_fresh_process(extra_memory, name, with_evidence, method) for method in methods)
    return name, "yes" if with_evidence else "no", peer, own


def check_wide_models() -> Iterator[tuple[object, ...]]:
    for problem in chain(problems("uai"), problems("wide")):
        run = partial(problem.infer, "exact", memory_limit="4G")
        before, start = reset_peak(), time.perf_counter()
        try:
            result = run()
        except cavity.LimitError as error:
            yield problem.name, time.perf_counter() - start, "", str(error), ""
            continue
        seconds, megabytes = time.perf_counter() - start, round((peak_bytes() - before) / 1e6)
        expected, best = problem.marginals(), problem.reference("map", "log_value")
        marginals = np.concatenate(list(result.marginals.values()))
        error = "" if expected is None else f"{np.abs(marginals - np.concatenate(expected)).max():.0e}"
        gap = "" if np.isnan(best) else f"{abs(run('map').log_value - best):.0e}"
        yield problem.name, seconds, megabytes, error, gap


def main() -> None:
    if not has_data("exact"):
        return
    names = [stem(path) for path in NETWORKS]
    header = ["Network", "pyAgrum, ms", "cavity, ms", "Ratio"]
    print_table("All marginals given evidence", header, compare_one_case(names, True))
    # Without evidence, pyAgrum takes minutes on link.
    lighter = ["andes", "barley", "diabetes", "munin", "pathfinder", "pigs", "water"]
    print_table("All marginals with no evidence", header, compare_one_case(lighter, False))
    header = ["Network", "pyAgrum, µs", "cavity, µs", "Ratio"]
    print_table(
        "One more row of a batch", header, map(compare_batch, ["alarm", "hepar2", "insurance", "win95pts"])
    )
    header = ["Network", "Evidence", "pyAgrum, MB", "cavity, MB"]
    jobs = [("munin1", True), ("link", True), ("barley", True), ("barley", False)]
    print_table("Peak memory beyond the loaded model", header, (compare_memory(*job) for job in jobs))
    header = ["Model", "Seconds", "MB", "Largest error of a marginal", "Error of the MAP value"]
    print_table("UAI models within 4 GiB", header, check_wide_models())


if __name__ == "__main__":
    main()
