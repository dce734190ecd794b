"""Whether the default syndrome decoder has an error floor, or loses to cavity's simpler methods.

`python -m bench floor [TABLE ...] [--sets N]` runs some tables, or injects fewer sets of faults.
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import scipy.sparse

from bench._common import DATA, chosen_parts, has_data, print_table
from bench._long_circuits import generated
from bench._shots import Rows, circuit_text, code_capacity_text, model_text
from cavity import SyndromeDecoder, codes

# Each has its length, its generator polynomial and its distance.
CYCLIC_CODES = {
    "BCH (15, 7)": (15, 0o721, 5),
    "Golay (23, 12)": (23, 0o5343, 7),
    "BCH (63, 45)": (63, 0o1701317, 7),
    "BCH (31, 11)": (31, 0o5423325, 11),
}
MOST_LISTED = 2 * 10**7
rng = np.random.default_rng(1)


def cyclic_checks(length: int, generator: int) -> np.ndarray:
    """Column j is x^j modulo the generator."""
    degree, remainders = generator.bit_length() - 1, [1]
    while len(remainders) < length:
        shifted = remainders[-1] << 1
        remainders.append(shifted ^ generator if shifted >> degree else shifted)
    return (np.array(remainders) >> np.arange(degree)[:, None]) & 1


def random_entries(matrix: scipy.sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    return matrix.indices[rng.integers(matrix.indptr[rows], matrix.indptr[rows + 1])]


def connected_sets(checks: scipy.sparse.csr_array, largest: int) -> Iterator[np.ndarray]:
    """For each size, rows of columns that shared checks tie together: all of them, or a sample."""
    columns = checks.T.tocsr()
    reach = columns @ checks.sum(axis=1)
    sets = np.flatnonzero(reach)[:, None]
    yield sets
    for size in range(1, largest):
        if reach[sets].sum() <= MOST_LISTED:
            places = np.ones(sets.size), sets.ravel(), np.arange(0, sets.size + 1, size)
            parents, added = (
                scipy.sparse.csr_array(places, (len(sets), len(reach))) @ columns @ checks
            ).nonzero()
        else:
            parents = rng.integers(len(sets), size=2 * arguments.sets)
            members = sets[parents, rng.integers(size, size=len(parents))]
            added = random_entries(checks, random_entries(columns, members))
        grown = np.sort(np.column_stack([sets[parents], added]), axis=1)
        grown = grown[np.diff(grown, axis=1).all(axis=1)]
        _, distinct = np.unique(grown @ rng.integers(2**62, size=size + 1), return_index=True)
        sets = grown[rng.permutation(distinct)[: arguments.sets]]
        yield sets


def packed_columns(matrix: scipy.sparse.sparray) -> np.ndarray:
    rows, columns = matrix.nonzero()
    packed = np.zeros((matrix.shape[1], (matrix.shape[0] + 7) // 8), np.uint8)
    np.bitwise_or.at(packed, (columns, rows // 8), (1 << rows % 8).astype(np.uint8))
    return packed


def inject(name: str, decoder: SyndromeDecoder, distance: int) -> list[object]:
    """Without observables, any correction but the faults themselves is wrong."""
    checks = scipy.sparse.csr_array(decoder.check_matrix, dtype=np.int64)
    events, flips = packed_columns(checks), packed_columns(decoder.observable_matrix)
    weights = np.log(1 / decoder.priors - 1)
    total = wrong = heavier = 0
    for sets in connected_sets(checks, (distance - 1) // 2):
        total += len(sets)
        for faults in np.array_split(sets, len(sets) // 20_000 + 1):
            found = decoder.decode(np.bitwise_xor.reduce(events[faults], axis=1), packed=True)
            if decoder.observable_count:
                differences = found.packed_observables ^ np.bitwise_xor.reduce(flips[faults], axis=1)
            else:
                differences = found.corrections ^ np.eye(len(weights), dtype=np.uint8)[faults].sum(axis=1)
            for shot in np.flatnonzero(differences.any(axis=1)):
                wrong += 1
                heavier += weights[found.columns(shot)].sum() > weights[faults[shot]].sum() + 1e-4
    return [name, (distance - 1) // 2, f"{total:,}", wrong, heavier]


def faults() -> Rows:
    models = [
        (f"surface, d = {d}", str(generated("surface_code:rotated_memory_z", d, d, 0.001)), d)
        for d in (5, 7, 11, 17)
    ]
    models += [(name, model_text(name), d) for name, d in [("colour_d5_p0.001", 5), ("bb72_p0.003_xyz", 6)]]
    models += [(name, model_text(name), 12) for name in ("bb144_p0.001_z", "bb144_p0.003_xyz")]
    for name, distance in ("colour_d7_p0.002", 7), ("colour_d9_p0.001", 9), ("bb72_p0.002", 6):
        models.append((f"si1000/{name}", circuit_text(DATA / f"qec/si1000/{name}.stim.gz"), distance))
    models += [
        (f"{code}_hx", code_capacity_text(code, 0.01), d) for code, d in [("bb144", 12), ("hgp400", 6)]
    ]
    for name, text, distance in models:
        yield inject(name, SyndromeDecoder.from_dem(text), distance)
    for name, (length, generator, distance) in CYCLIC_CODES.items():
        yield inject(name, SyndromeDecoder(cyclic_checks(length, generator), 0.01), distance)


def matrices() -> Iterator[tuple[str, scipy.sparse.sparray, np.ndarray]]:
    wifi = codes.load("wifi:n=1944,rate=1/2").check_matrix
    for p in 0.02, 0.08, 0.12:
        yield f"Wi-Fi (1944, 972), p = {p}", wifi, np.full(1944, p)
    yield "The same, priors from 1e-9 to 0.45", wifi, np.exp(rng.uniform(np.log(1e-9), np.log(0.45), 1944))
    yield "The same, a third erased", wifi, np.where(rng.random(1944) < 1 / 3, 0.5, 0.01)
    yield "Wi-Fi (648, 540), p = 0.01", codes.load("wifi:n=648,rate=5/6").check_matrix, np.full(648, 0.01)
    yield "BCH (63, 45), p = 0.03", cyclic_checks(*CYCLIC_CODES["BCH (63, 45)"][:2]), np.full(63, 0.03)
    yield "Dense 50 x 100, p = 0.04", rng.integers(2, size=(50, 100)), np.full(100, 0.04)
    yield "A ring of 1,001, p = 0.45", np.eye(1001) + np.roll(np.eye(1001), 1, axis=0), np.full(1001, 0.45)


def methods() -> Rows:
    for name, checks, priors in matrices():
        errors = (rng.random((2000, len(priors))) < priors).astype(np.uint8)
        syndromes = (scipy.sparse.csr_array(checks, dtype=np.int64) @ errors.T).T % 2
        row: list[object] = [name]
        for method in "auto", "bp", "bp-osd":
            decoder = SyndromeDecoder(checks, priors, method)
            start = time.process_time()
            found = decoder.decode(syndromes)
            microseconds = 1e6 * (time.process_time() - start) / len(errors)
            row.append(f"{(found.corrections != errors).any(axis=1).sum()} in {microseconds:,.0f} µs")
        yield row


TABLES = {
    "faults": (
        "Connected sets of fewer than d/2 faults",
        ["Model", "Most faults", "Sets", "Wrong", "Wrong and heavier"],
        faults,
    ),
    "methods": ("Errors in 2,000 shots, and the time of one", ["Matrix", "auto", "bp", "bp-osd"], methods),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*")
parser.add_argument("--sets", type=int, default=10**6, help="the most sets of each size")
arguments = parser.parse_args()
if has_data("floor"):
    for title, header, rows in chosen_parts(TABLES, arguments.tables).values():
        print_table(title, header, rows())
