"""Syndrome decoding against relay-bp, ldpc and PyMatching, on one thread and by CPU time.

`python -m bench qec [TABLE ...] [--scale X] [--seed N]` runs some tables, or on fewer shots.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import ldpc
import numpy as np
import pymatching
import relay_bp
import scipy.io
import scipy.sparse
import scipy.stats
import stim

import cavity.sinter
from bench._common import DATA, PROGRAM, chosen_parts, has_data, print_table, read_unzipped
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
COLUMNS = ["Work", "Shots", "Shots/s", "Errors a shot (95%)", "Peer", "Its shots", "Its shots/s", "Ratio"]
COLUMNS += ["Errors on its shots: ours / its"]
Rows = Iterator[list[object]]


@dataclass
class Run:
    wrong: np.ndarray
    seconds: float

    @property
    def rate(self) -> float:
        return len(self.wrong) / self.seconds


class Workload:
    """A model and fresh shots of it."""

    def __init__(self, text: str, shots: int) -> None:
        self.text = text
        self.dem = stim.DetectorErrorModel(text)
        sampler = self.dem.compile_sampler(seed=settings.seed)
        self.events, self.flips, _ = sampler.sample(max(100, int(shots * settings.scale)), bit_packed=True)
        decoder = SyndromeDecoder.from_dem(text)
        self.checks = scipy.sparse.csr_matrix(decoder.check_matrix)
        self.observables = decoder.observable_matrix
        self.priors = decoder.priors

    def in_batches(
        self, predict: Callable[[np.ndarray], Any], size: int = 10**5, shots: int | None = None
    ) -> Run:
        events = self.events[:shots]
        start = time.process_time()
        predicted = np.vstack([predict(events[i : i + size]) for i in range(0, len(events), size)])
        return Run((predicted != self.flips[:shots]).any(axis=1), time.process_time() - start)

    def ours(self, method: str = "auto", shots: int | None = None, **options: object) -> Run:
        decoder = SyndromeDecoder.from_dem(self.text, method, **options)
        return self.in_batches(
            lambda events: decoder.decode(events, packed=True).packed_observables, shots=shots
        )

    def one_at_a_time(
        self, correct: Callable[[np.ndarray], Any], seconds: float, shots: int | None = None
    ) -> Run:
        """Takes the prefix of the shots that fits in the time. Only `correct` is timed."""
        spent, wrong = 0.0, []
        for events, flips in zip(self.events[:shots], self.flips, strict=False):
            syndrome = np.unpackbits(events, count=self.checks.shape[0], bitorder="little")
            start = time.process_time()
            correction = correct(syndrome)
            spent += time.process_time() - start
            wrong.append((np.packbits(self.observables @ correction % 2, bitorder="little") != flips).any())
            if spent > seconds * settings.scale:
                break
        return Run(np.array(wrong), spent)

    def relay_bp(self, solutions: int, seconds: float) -> Run:
        """With its authors' settings for bicycle codes."""
        legs = {"pre_iter": 80, "num_sets": 300, "set_max_iter": 60, "stop_nconv": solutions}
        peer = relay_bp.RelayDecoderF32(
            self.checks, self.priors, gamma0=0.1, gamma_dist_interval=(-0.24, 0.66), **legs
        )
        return self.one_at_a_time(peer.decode, seconds)

    def ldpc(self, seconds: float, decoder: Any = ldpc.BpOsdDecoder, **search: object) -> Run:
        bp = {"bp_method": "minimum_sum", "ms_scaling_factor": 0.625, "schedule": "parallel", "max_iter": 30}
        return self.one_at_a_time(
            decoder(self.checks, error_channel=list(self.priors), **bp, **search).decode, seconds
        )


def model_text(name: str) -> str:
    return read_unzipped(DATA / f"qec/{name}.dem.gz")


def code_capacity_text(code: str, prior: float) -> str:
    checks, logicals = (
        scipy.io.mmread(DATA / f"qec/{code}_{part}.mtx.gz").T.tolil() for part in ("hx", "lx")
    )
    return "".join(
        " ".join([f"error({prior})", *(f"D{i}" for i in detectors), *(f"L{i}" for i in observables), "\n"])
        for detectors, observables in zip(checks.rows, logicals.rows, strict=True)
    )


def compare(work: str, ours: Run, peer_name: str, peer: Run) -> list[object]:
    errors, shots, common = int(ours.wrong.sum()), len(ours.wrong), min(len(ours.wrong), len(peer.wrong))
    low, high = scipy.stats.binomtest(errors, shots).proportion_ci()
    return [
        *(work, f"{shots:,}", f"{ours.rate:,.0f}", f"{errors / shots:.1e} ({low:.1e} to {high:.1e})"),
        *(
            peer_name,
            f"{len(peer.wrong):,}",
            f"{peer.rate:,.{0 if peer.rate > 100 else 1}f}",
            ours.rate / peer.rate,
        ),
        f"{ours.wrong[:common].sum()} / {peer.wrong[:common].sum()}",
    ]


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
    for name, shots in ("surface_d5_p0.003", 300_000), ("surface_d11_p0.003", 100_000):
        circuit = stim.Circuit(read_unzipped(DATA / f"qec/{name}.stim.gz"))
        work = Workload(str(circuit.detector_error_model(decompose_errors=True)), shots)
        ours = work.ours()
        for correlated in False, True:
            matching = pymatching.Matching.from_detector_error_model(work.dem, enable_correlations=correlated)
            keywords = {
                "bit_packed_shots": True,
                "bit_packed_predictions": True,
                "enable_correlations": correlated,
            }
            peer = work.in_batches(partial(matching.decode_batch, **keywords))
            yield compare(name, ours, "PyMatching" + ", correlated" * correlated, peer)


TABLES = {table.__name__: table for table in (headline, latency, elimination, models, all_detectors, surface)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}")
parser.add_argument(
    "--scale", type=float, default=1, help="a factor on every count of shots and every peer's time"
)
parser.add_argument("--seed", type=int, default=20270101)
settings = parser.parse_args()
if has_data("qec"):
    for title, table in chosen_parts(TABLES, settings.tables).items():
        print_table(f"{title}: {table.__doc__}", COLUMNS, table())
