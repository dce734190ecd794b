"""Holds the code to the folders and the public interface that docs/architecture.md describes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = ROOT / "src" / "cavity"
OPENS_A_FILE = re.compile(r"<fstream>|\b(fopen|gzopen)\(")
PRINTS = re.compile(r"<iostream>|\b(fmt::print|f?printf|f?puts)\(")
READS_THE_SYSTEMS_LIMITS = "base/limits.cc"
PUBLIC_HEADERS = re.findall(r"^cavity/(.+)", (ROOT / "cmake/public_headers.txt").read_text(), re.MULTILINE)
PLUMBING = ("base/", "io/", "cuda/gpu.h")


def rows_of_folders() -> dict[str, int]:
    section = (ROOT / "docs/architecture.md").read_text().split("\n## Folders\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| ((?:`\w+/`(?: · )?)+) \|", section, re.MULTILINE)
    return {folder: row for row, cell in enumerate(rows) for folder in re.findall(r"\w+", cell)}


def layer_faults() -> Iterator[str]:
    row_of = rows_of_folders()
    if unmatched := row_of.keys() ^ {folder.name for folder in LIBRARY.iterdir()}:
        yield f"docs/architecture.md and src/cavity/ disagree on: {', '.join(sorted(unmatched))}"
        return
    for path in sorted(LIBRARY.rglob("*.*")):
        if ".test." in path.name or ".perf." in path.name:
            continue
        name, text = path.relative_to(LIBRARY), path.read_text()
        folder = name.parts[0]
        for other in set(re.findall(r'#include "(?:cavity/)?(\w+)/', text)) - {folder}:
            if row_of.get(other, len(row_of)) >= row_of[folder]:
                yield f"{name} includes {other}/, which is not on a row above {folder}/"
        if folder != "io" and str(name) != READS_THE_SYSTEMS_LIMITS and OPENS_A_FILE.search(text):
            yield f"{name} opens a file, which is for io/ alone"
        if PRINTS.search(text):
            yield f"{name} prints, which the library never does"


def interface_faults() -> Iterator[str]:
    for path in sorted([*LIBRARY.rglob("*.h"), *LIBRARY.rglob("*.cuh")]):
        name = path.relative_to(LIBRARY).as_posix()
        is_internal = name not in PUBLIC_HEADERS and not name.startswith("base/")
        if is_internal and "namespace cavity {" in path.read_text():
            yield f"{name} is not public, so it belongs in its folder's namespace"
    for path in sorted([*(ROOT / "src/cli").iterdir(), *(ROOT / "python/bindings").iterdir()]):
        for name in re.findall(r'#include "cavity/(.+)"', path.read_text()):
            if name not in PUBLIC_HEADERS and not name.startswith(PLUMBING):
                yield f"{path.relative_to(ROOT)} includes {name}, which is not public"


if __name__ == "__main__":
    sys.exit("\n".join([*layer_faults(), *interface_faults()]) or None)
