"""Syndrome decoding against relay-bp, ldpc, PyMatching and Tesseract, on one thread and by CPU time.

`python -m bench qec [TABLE ...] [--scale X] [--seed N]` runs some tables, or on fewer shots.
`python -m bench qec circuits --stim FILE ...` sets any circuits against Tesseract.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import ldpc
import numpy as np

import cavity.sinter
from bench._common import DATA, PROGRAM, chosen_parts, has_data, print_table
from bench._long_circuits import generated
from bench._shots import (
    COLUMNS,
    Rows,
    Run,
    Workload,
    circuit_text,
    code_capacity_text,
    compare,
    model_text,
    settings,
)
from cavity import SyndromeDecoder

HEADLINE = "bb144_p0.003_z"
OTHER_MODELS = [
    "bb72_p0.001_z",
    "bb72_p0.003_z",
    "bb72_p0.003_xyz",
    "bb144_p0.001_z",
    "bb144_p0.003_xyz",
    "colour_d5_p0.001",
    "surface_d5_p0.003",
    "surface_d5_r25_p0.003_folded",
    "surface_d11_p0.003_folded",
]
# The distance, the rounds, the noise and the shots.
SURFACE_CODES = [
    (5, 5, 0.001, 10**6),
    (5, 5, 0.003, 300_000),
    (5, 5, 0.007, 100_000),
    (9, 9, 0.001, 200_000),
    (9, 9, 0.007, 20_000),
    (11, 11, 0.005, 50_000),
    (17, 17, 0.001, 20_000),
    (17, 17, 0.007, 10_000),
    (5, 1000, 0.001, 20_000),
    (5, 1000, 0.003, 5000),
    (5, 1000, 0.007, 2000),
    (11, 1000, 0.005, 1000),
    (17, 1000, 0.001, 500),
]
# The error rate that Tesseract's authors report with a long beam, and our shots at the default effort.
SI1000 = {
    "colour_d7_p0.002": (6.9e-3, 60_000),
    "colour_d9_p0.001": (5.9e-5, 10**6),
    "colour_d9_p0.002": (2.9e-3, 40_000),
    "bb72_p0.002": (6.3e-3, 60_000),
    "bb144_p0.002": (6.4e-5, 200_000),
}
HIGH_EFFORT = 10
# The errors of the predictions that Google published for the same shots.
TENSOR_NETWORK_ERRORS = {5: 2159, 11: 2322, 25: 1585}


def through_the_program(work: Workload, shots: int) -> Run:
    """By the program's own clock, which includes reading the files."""
    with tempfile.TemporaryDirectory() as folder:
        work.events[:shots].tofile(f"{folder}/in.b8")
        files = [
            "--dem",
            DATA / f"qec/{HEADLINE}.dem.gz",
            "--in",
            f"{folder}/in.b8",
            "--out",
            f"{folder}/out.b8",
        ]
        summary = subprocess.check_output([PROGRAM, "decode", *files, "--threads", "1", "--format", "json"])
        predicted = np.fromfile(f"{folder}/out.b8", np.uint8).reshape(-1, work.flips.shape[1])
    return Run((predicted != work.flips[:shots]).any(axis=1), json.loads(summary)["seconds"])


def headline() -> Rows:
    """The default on bb144_p0.003_z"""
    work = Workload(model_text(HEADLINE), 10**6)
    peer = "relay-bp, 5 solutions", work.relay_bp(5, 35)
    yield compare("Python", work.ours(), *peer)
    decode = cavity.sinter.Decoder().compile_decoder_for_dem(dem=work.dem).decode_shots_bit_packed
    tenth = len(work.events) // 10
    run = work.in_batches(lambda events: decode(bit_packed_detection_event_data=events), 1000, tenth)
    yield compare("sinter's call, batches of 1,000", run, *peer)
    yield compare("`cavity decode`, wall time", through_the_program(work, tenth // 2), *peer)


def latency() -> Rows:
    """One shot at a time on bb144_p0.003_z"""
    work = Workload(model_text(HEADLINE), 3000)
    peer = work.relay_bp(1, 20)
    decoder = SyndromeDecoder.from_dem(work.text)
    ours = work.one_at_a_time(lambda syndrome: decoder.decode(syndrome).corrections, 20, len(peer.wrong))
    yield compare("The default", ours, "relay-bp, 1 solution", peer)


def elimination() -> Rows:
    """30 flooding sweeps of min-sum scaled by 0.625, then elimination, on bb144_p0.003_z"""
    work = Workload(model_text(HEADLINE), 10_000)
    bp: dict[str, Any] = {"scaling": 0.625, "schedule": "flooding", "max_iter": 30}
    yield compare("OSD-0", work.ours("bp-osd", **bp), "ldpc", work.ldpc(15, osd_method="osd0"))
    ours = work.ours("bp-osd", len(work.events) // 4, osd_order=10, **bp)
    yield compare("OSD-CS 10", ours, "ldpc", work.ldpc(20, osd_method="osd_cs", osd_order=10))
    yield compare("LSD", work.ours("bp-lsd", **bp), "ldpc", work.ldpc(15, ldpc.BpLsdDecoder))


def models() -> Rows:
    """The default on other models; our time includes reading the model and setting up"""
    texts = {name: model_text(name) for name in OTHER_MODELS}
    texts |= {
        f"{code}_hx, p = {p}": code_capacity_text(code, p) for code, p in [("bb144", 0.04), ("hgp400", 0.03)]
    }
    for name, text in texts.items():
        work = Workload(text, 2000)
        start = time.process_time()
        ours = Run(work.ours().wrong, time.process_time() - start)
        yield compare(name, ours, "ldpc OSD-0", work.ldpc(6, osd_method="osd0"))


def all_detectors() -> Rows:
    """The default on bb144_p0.003_xyz"""
    work = Workload(model_text("bb144_p0.003_xyz"), 50_000)
    yield compare("Both bases", work.ours(), "relay-bp, 1 solution", work.relay_bp(1, 20))


def surface() -> Rows:
    """The default on surface codes"""
    for distance, rounds, p, shots in SURFACE_CODES:
        dem = generated("surface_code:rotated_memory_z", distance, rounds, p, decompose=True)
        work = Workload(str(dem), shots)
        name = f"d = {distance}, {rounds:,} rounds, p = {p}"
        yield compare(name, work.ours(), "PyMatching, correlated", work.correlated_matching())


def si1000() -> Rows:
    """Two efforts on SI1000 noise; the last column sets our rate against Tesseract's published one"""
    for name, (published, shots) in SI1000.items():
        work = Workload(circuit_text(DATA / f"qec/si1000/{name}.stim.gz"), shots)
        peer = "Tesseract, short beam, sparsified", work.tesseract("short-beam-sparsify-color-code-like", 10)
        for effort, share in (1, 1), (HIGH_EFFORT, 0.5 if published > 1e-3 else 0.05):
            ours = work.ours(shots=int(share * len(work.events)), effort=effort)
            yield [*compare(f"{name}, effort {effort}", ours, *peer), ours.wrong.mean() / published]


def circuits() -> Rows:
    """The default on the circuits that --stim names"""
    for path in arguments.stim:
        work = Workload(circuit_text(path), 50_000)
        peer = work.tesseract("short-beam-sparsify-color-code-like", 30)
        yield compare(path.stem, work.ours(), "Tesseract, short beam, sparsified", peer)


def sycamore() -> Rows:
    """Google's experiments of distance 5; each half of the shots takes the model fitted on the other"""
    for rounds, published in TENSOR_NETWORK_ERRORS.items():
        stem = DATA / f"qec/sycamore/d5_r{rounds:02}"
        flips = np.loadtxt(f"{stem}.obs.01.gz", np.uint8)
        packed = gzip.decompress(Path(f"{stem}.dets.b8.gz").read_bytes())
        events = np.frombuffer(packed, np.uint8).reshape(len(flips), -1)
        for effort in 1, 4:
            errors, seconds = 0, 0.0
            for first, half in enumerate(["even", "odd"]):
                decoder = SyndromeDecoder.from_dem(f"{stem}.{half}.dem.gz", effort=effort)
                start = time.process_time()
                predicted = decoder.decode(events[first::2], packed=True).observables[:, 0]
                seconds += time.process_time() - start
                errors += int((predicted != flips[first::2]).sum())
            microseconds = 1e6 * seconds / len(flips) / rounds
            yield [rounds, effort, f"{len(flips):,}", errors, published, errors / published, microseconds]


TABLES = {
    table.__name__: table
    for table in (headline, latency, elimination, models, all_detectors, surface, si1000, sycamore, circuits)
}
HEADERS = {
    "si1000": [*COLUMNS, "Errors over the published rate"],
    "sycamore": ["Rounds", "Effort", "Shots", "Errors", "The tensor network's", "Ratio", "µs a round"],
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}")
parser.add_argument(
    "--scale", type=float, default=1, help="a factor on every count of shots and every peer's time"
)
parser.add_argument("--seed", type=int, default=settings.seed)
parser.add_argument("--stim", type=Path, nargs="*", default=[])
arguments = parser.parse_args()
settings.scale, settings.seed = arguments.scale, arguments.seed
if has_data("qec"):
    for title, table in chosen_parts(TABLES, arguments.tables).items():
        print_table(f"{title}: {table.__doc__}", HEADERS.get(title, COLUMNS), table())
