"""The likeliest assignments of hard models, against the UAI 2022 competition's best and toulbar2's proofs.

`python -m bench likeliest [--folder FOLDER] [--seconds S] [NAME...]`. FOLDER holds NAME.uai or NAME.uai.gz,
NAME.uai.evid, and references.csv, whose columns `name` and `map_20s` give the best log10 value of any solver
in 20 s, to one decimal.
"""

import argparse
import csv
import math
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import pytoulbar2

import cavity
from bench._common import DATA, in_fresh_process, print_table, read_unzipped


def toulbar2_proof(model: Path, evidence: Path, seconds: int) -> float | None:
    """The seconds of its proof, reading included, if it finds one in time."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "model.uai")
        copy.write_text(read_unzipped(model))
        Path(folder, "model.uai.evid").write_text(evidence.read_text())
        start = time.process_time()
        solver = pytoulbar2.CFN(resolution=7)
        solver.Read(str(copy))
        solver.Solve(timeLimit=seconds)
        spent = time.process_time() - start
    return spent if spent < 0.95 * seconds else None  # It does not say when its timer has stopped it.


def compare(folder: Path, name: str, reference: float, seconds: int) -> Sequence[object]:
    path, evidence = (
        next(path for end in (".uai", ".uai.gz") if (path := folder / (name + end)).exists()),
        folder / f"{name}.uai.evid",
    )
    start = time.process_time()
    model = cavity.load(path)
    result = cavity.infer(
        model, cavity.load_evidence(evidence, model), task="map", time_limit=seconds, threads=1
    )
    ours = time.process_time() - start if result.proved_optimal or result.exact else None
    value = result.log_value / math.log(10)
    proofs = (ours, in_fresh_process(toulbar2_proof, path, evidence, seconds))
    return (
        name,
        f"{value:.2f}",
        str(reference),
        round(value, 1) >= reference,
        *(proof or "" for proof in proofs),
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--folder", type=Path, default=DATA / "pgm/map")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("names", nargs="*")
    given = parser.parse_args()
    if not given.folder.is_dir():
        return print(f"likeliest: skipped, since there is no {given.folder}")
    with (given.folder / "references.csv").open() as file:
        references = {row["name"]: float(row["map_20s"]) for row in csv.DictReader(file)}
    print_table(
        f"The default in {given.seconds} s on one thread",
        ["Model", "log10 value", "The best in 20 s", "Level", "Seconds to a proof", "toulbar2's"],
        (compare(given.folder, name, references[name], given.seconds) for name in given.names or references),
    )


if __name__ == "__main__":
    main()
