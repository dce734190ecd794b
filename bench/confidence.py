"""Gaps, priors that differ by shot, and learned priors, on one thread and by CPU time.

`python -m bench confidence [TABLE ...] [--scale X]` runs some tables, or on fewer shots.
"""

import argparse
import gzip
import re
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pymatching
import scipy.sparse
import scipy.special
import stim

from bench._common import DATA, chosen_parts, has_data, print_table, read_unzipped
from bench._long_circuits import generated
from cavity import SyndromeDecoder, learn_priors

Rows = Iterator[list[object]]
SEED = 20270104
BATCH = 50_000
GAP_BINS = [0, 2, 4, 6, 8, 10, 12, np.inf]
SURFACE = "surface_code:rotated_memory_z"


def stored(name: str) -> stim.DetectorErrorModel:
    return stim.Circuit(read_unzipped(DATA / f"qec/{name}.stim.gz")).detector_error_model()


def timed(work: Callable[..., Any], *positional: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*positional, **keywords), time.process_time() - start


def scaled(shots: int) -> int:
    return max(1000, int(shots * arguments.scale))


def curve(name: str, dem: stim.DetectorErrorModel, shots: int, gap_effort: float = 1) -> list[object]:
    decoder = SyndromeDecoder.from_dem(dem, gap_effort=gap_effort)
    sampler = dem.compile_sampler(seed=SEED)
    gaps, mistakes, plain_errors, seconds = [], [], 0, np.zeros(2)
    for first in range(0, shots := scaled(shots), BATCH):
        events, flips, _ = sampler.sample(min(BATCH, shots - first), bit_packed=True)
        plain, seconds_plain = timed(decoder.decode, events, packed=True)
        rated, seconds_rated = timed(decoder.decode, events, packed=True, confidence=True)
        seconds += seconds_plain, seconds_rated
        plain_errors += int((plain.packed_observables != flips).any(axis=1).sum())
        gaps.append(rated.gap)
        mistakes.append((rated.packed_observables != flips).any(axis=1))
    gap, wrong = np.concatenate(gaps), np.concatenate(mistakes)
    by_gap = wrong[np.argsort(gap, kind="stable")]
    bins = [(low <= gap) & (gap < high) for low, high in pairwise(GAP_BINS)]
    return [
        *(
            name,
            f"{shots:,}",
            plain_errors,
            wrong.sum(),
            by_gap[shots // 100 :].sum(),
            by_gap[shots // 10 :].sum(),
        ),
        *(1e6 * seconds[1] / shots, seconds[1] / seconds[0]),
        *(f"{wrong[inside].sum()} / {scipy.special.expit(-gap[inside]).sum():.1f}" for inside in bins),
    ]


def gross() -> Rows:
    """The [[144,12,12]] code, with its Z detectors"""
    yield curve("bb144_p0.003_z", stored("bb144_p0.003_z"), 1_500_000)


def gross_with_effort() -> Rows:
    """The same with a longer search for gaps"""
    yield curve("bb144_p0.003_z, gap_effort = 16", stored("bb144_p0.003_z"), 750_000, 16)


def curves() -> Rows:
    """Other codes"""
    yield curve("Surface, d = 5, p = 0.003", generated(SURFACE, 5, 5, 0.003), 10**6)
    yield curve("Surface, d = 11, p = 0.005", generated(SURFACE, 11, 11, 0.005), 200_000)
    yield curve("Surface, d = 5, 100 rounds", generated(SURFACE, 5, 100, 0.002), 50_000)
    yield curve("colour_d5_p0.001", stored("colour_d5_p0.001"), 10**6)
    yield curve("Colour, d = 7, SI1000 at 0.002", stored("si1000/colour_d7_p0.002"), 50_000)
    yield curve("bb72_p0.003_xyz", stored("bb72_p0.003_xyz"), 100_000)


def complementary() -> Rows:
    """Against the complementary gap by two correlated matchings of PyMatching"""
    for distance, p, shots in (5, 0.003, 100_000), (11, 0.005, 10_000):
        dem = generated(SURFACE, distance, distance, p, decompose=True).flattened()
        events = dem.compile_sampler(seed=SEED).sample(scaled(shots))[0]
        _, ours = timed(SyndromeDecoder.from_dem(dem).decode, events, confidence=True)
        as_detector = stim.DetectorErrorModel(str(dem).replace("L0", f"D{dem.num_detectors}"))
        peer = pymatching.Matching.from_detector_error_model(as_detector, enable_correlations=True)
        theirs = 0.0
        for flipped in 0, 1:
            forced = np.pad(events, ((0, 0), (0, 1)), constant_values=flipped)
            theirs += timed(peer.decode_batch, forced, return_weights=True, enable_correlations=True)[1]
        yield [
            f"d = {distance}, p = {p}",
            1e6 * ours / len(events),
            1e6 * theirs / len(events),
            theirs / ours,
        ]


def erasures() -> Rows:
    """A few columns of each shot erased, chosen in proportion to their priors"""
    models = {
        "Surface, d = 9, p = 0.001": (generated(SURFACE, 9, 9, 0.001), 50_000),
        "Surface, d = 9, p = 0.003": (generated(SURFACE, 9, 9, 0.003), 50_000),
        "bb144_p0.003_z": (stored("bb144_p0.003_z"), 10_000),
        "Colour, d = 7, SI1000 at 0.002": (stored("si1000/colour_d7_p0.002"), 10_000),
    }
    random = np.random.default_rng(SEED)
    for name, (dem, shots) in models.items():
        decoder = SyndromeDecoder.from_dem(dem)
        events = dem.compile_sampler(seed=SEED).sample(shots := scaled(shots))[0]
        plain = timed(decoder.decode, np.packbits(events, axis=1, bitorder="little"), packed=True)[1]
        for count in 3, 10:
            rows = np.repeat(np.arange(shots), count)
            columns = random.choice(decoder.column_count, len(rows), p=decoder.priors / decoder.priors.sum())
            coins = scipy.sparse.csr_array(
                (random.integers(0, 2, len(rows)), (rows, columns)), (shots, decoder.column_count)
            )
            erased = np.packbits(
                events ^ (coins @ decoder.check_matrix.T).toarray() % 2, axis=1, bitorder="little"
            )
            decoder.decode(erased[0], packed=True, prior_changes={})
            told = timed(decoder.decode, erased, packed=True, prior_changes=(rows, columns, 0.5))[1]
            blind = timed(decoder.decode, erased, packed=True)[1]
            yield [name, count, 1e6 * told / shots, told / plain, told / blind]


def sycamore() -> Rows:
    """Priors learned from 0.002 on one half of Google's shots, and judged on the other"""
    for rounds in 5, 11, 25:
        stem = DATA / f"qec/sycamore/d5_r{rounds:02}"
        flips = np.loadtxt(f"{stem}.obs.01.gz", np.uint8)
        packed = gzip.decompress(stem.with_suffix(".dets.b8.gz").read_bytes())
        events = np.frombuffer(packed, np.uint8).reshape(len(flips), -1)
        errors, seconds = np.zeros(5, int), 0.0
        for first, half in enumerate(["even", "odd"]):
            fitted = read_unzipped(stem.with_suffix(f".{half}.dem.gz"))
            uniform = re.sub(r"error\(.*?\)", "error(0.002)", fitted)
            learned, spent = timed(learn_priors, uniform, events[1 - first :: 2], packed=True)
            seconds += spent / 2
            for k, model in enumerate([uniform, learned.dem, fitted]):
                predicted = SyndromeDecoder.from_dem(model).decode(events[first::2], packed=True).observables
                errors[k] += (predicted[:, 0] != flips[first::2]).sum()
            for k, model in enumerate([learned.dem, fitted], 3):
                peer = pymatching.Matching.from_detector_error_model(
                    stim.DetectorErrorModel(model), enable_correlations=True
                )
                predicted = peer.decode_batch(
                    events[first::2], bit_packed_shots=True, enable_correlations=True
                )
                errors[k] += (predicted[:, 0] != flips[first::2]).sum()
        yield [rounds, f"{len(flips):,}", *errors, seconds]


TABLES = {
    table.__name__: table for table in (gross, gross_with_effort, curves, complementary, erasures, sycamore)
}
CURVE = [
    "Model",
    "Shots",
    "Plain errors",
    "With gaps",
    "Left at 1%",
    "Left at 10%",
    "µs a shot",
    "Over plain",
]
CURVE += [f"Gap {low} to {high}: wrong / predicted" for low, high in pairwise(GAP_BINS)]
FITS = ["Errors: uniform", "Learned", "Google's", "PyMatching's: learned", "Google's"]
HEADERS = {
    "complementary": ["Surface code", "µs a shot", "PyMatching's", "Ratio"],
    "erasures": [
        "Model",
        "Erased",
        "µs a shot",
        "Over a shot without erasures",
        "Over the same events untold",
    ],
    "sycamore": ["Rounds", "Shots", *FITS, "Seconds to learn"],
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}")
parser.add_argument("--scale", type=float, default=1, help="a factor on every count of shots")
arguments = parser.parse_args()
if has_data("qec"):
    for title, table in chosen_parts(TABLES, arguments.tables).items():
        print_table(f"{title}: {table.__doc__}", HEADERS.get(title, CURVE), table())
