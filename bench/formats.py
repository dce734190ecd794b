"""Loading BIF, against pyAgrum."""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyagrum

import cavity
from bench._common import DATA, best_seconds, has_data, print_table, read_unzipped


def against_pyagrum(folder: Path) -> Iterator[tuple[object, ...]]:
    ratios = []
    for source in sorted((DATA / "pgm" / "bif").glob("*.bif*")):
        name = source.name.split(".")[0]
        path = folder / f"{name}.bif"
        path.write_text(read_unzipped(source))
        own = best_seconds(partial(cavity.load, path))
        try:
            peer = best_seconds(partial(pyagrum.loadBN, str(path)), 3)
        except pyagrum.GumException:
            yield name, "cannot read it", 1e3 * own, ""
            continue
        ratios.append(peer / own)
        yield name, 1e3 * peer, 1e3 * own, peer / own
    yield "geometric mean", "", "", statistics.geometric_mean(ratios)


def main() -> None:
    if not has_data("formats"):
        return
    with tempfile.TemporaryDirectory() as folder:
        header = ["Network", "pyAgrum, ms", "cavity, ms", "Ratio"]
        print_table("Loading an uncompressed BIF file", header, against_pyagrum(Path(folder)))


if __name__ == "__main__":
    main()
