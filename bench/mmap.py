"""Marginal MAP on one thread, against the best known values and against part of the likeliest assignment.

`python -m bench mmap [FOLDER] [--seconds S] [--counted] [--only NAME...]`. The folder holds NAME.uai(.gz),
NAME.uai.evid and NAME.uai.query, and references.csv with log10 values in the column mmap_20s. With `--pgmpy`
it times exact answers on Bayesian networks instead.
"""

import argparse
import csv
import math
import random
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cavity
from bench._common import DATA, best_seconds, has_data, print_table

# On larger networks, pgmpy can take many minutes.
NETWORKS = "child", "insurance", "alarm", "hepar2", "win95pts"


def compare(folder: Path, name: str, reference: str, limits: dict[str, Any]) -> Sequence[object]:
    plain = folder / f"{name}.uai"
    model = cavity.load(plain if plain.exists() else f"{plain}.gz")
    evidence = cavity.load_evidence(f"{plain}.evid", model)
    query = cavity.load_query(f"{plain}.query", model)

    def exact_log10(result: cavity.Result) -> str:
        given = evidence | dict(result.assignment)
        log_z = cavity.infer(model, given, "log-z", "exact", threads=1).log_z
        assert log_z is not None
        return f"{log_z / math.log(10):.2f}"

    start = time.process_time()
    found = cavity.infer(model, evidence, "mmap", query=query, **limits)
    seconds = time.process_time() - start
    likeliest = cavity.infer(model, evidence, "map", query=query, **limits)
    gap = "proved" if found.proved_optimal else "" if found.gap is None else found.gap / math.log(10)
    return name, len(query), exact_log10(found), reference, exact_log10(likeliest), gap, seconds


def against_pgmpy(name: str) -> Sequence[object]:
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    path = DATA / "pgm" / "bif" / f"{name}.bif"
    model, peer = cavity.load(path), VariableElimination(BIFReader(path).get_model())
    seen = cavity.load_evidence(path.with_suffix(".evidence.json"), model)
    query = random.Random(0).sample([variable for variable in model.variables if variable not in seen], 8)
    own = partial(cavity.infer, model, seen, "mmap", query=query, threads=1)
    other = partial(peer.map_query, query, seen, show_progress=False)
    seconds, peer_seconds = best_seconds(own), best_seconds(other, 3)
    return (
        name,
        1e3 * seconds,
        1e3 * peer_seconds,
        round(peer_seconds / seconds),
        dict(own().assignment) == other(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "pgm" / "map")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--counted", action="store_true", help="limit counted work, and not the clock")
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of the models' names")
    parser.add_argument("--pgmpy", action="store_true")
    given = parser.parse_args()
    if given.pgmpy:
        if has_data("marginal MAP against pgmpy"):
            header = ["Network", "cavity, ms", "pgmpy, ms", "Ratio", "Same assignment"]
            print_table("Exact marginal MAP of 8 variables", header, map(against_pgmpy, NETWORKS))
        return
    if not (table := given.folder / "references.csv").exists():
        print(f"marginal MAP: skipped, since there is no {table}", file=sys.stderr)
        return
    limits = {"work_limit" if given.counted else "time_limit": given.seconds, "threads": 1}
    rows = [
        row
        for row in csv.DictReader(table.read_text().splitlines())
        if row["name"].startswith(tuple(given.only))
    ]
    print_table(
        f"Marginal MAP in {given.seconds:g} s: exact values, in log10",
        ["Model", "Queried", "mmap", "Reference", "Part of map", "Gap to the bound", "Processor seconds"],
        (compare(given.folder, row["name"], row["mmap_20s"], limits) for row in rows),
    )


if __name__ == "__main__":
    main()
