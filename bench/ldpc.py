"""LDPC codes: `python -m bench ldpc [speed] [python] [simulation] [loss] [fading] [curves]`."""

import csv
import itertools
import json
import math
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from time import thread_time
from typing import Any

import numpy as np
from scipy.stats import fisher_exact

import cavity
from bench._common import (
    DATA,
    ROOT,
    best_seconds,
    chosen_parts,
    has_data,
    print_table,
    run_quietly,
)
from cavity.codes import Code, LdpcCode, transmit

Rows = Iterator[tuple[object, ...]]
MATRICES = DATA / "fec" / "matrices"


def load(name: str) -> LdpcCode:
    code = cavity.codes.load(name if ":" in name else MATRICES / name)
    assert isinstance(code, LdpcCode)
    return code


def messages_for(code: Code, frames: int) -> Any:
    return np.random.default_rng(1).integers(0, 2, (frames, code.k), dtype=np.uint8)


def speed() -> Rows:
    for name, ebn0_db, frames in [
        ("MACKAY_504_1008.alist", 2.5, 8192),
        ("WIMAX_288_576.alist", 2.5, 16384),
        ("wifi:n=1944,rate=1/2", 2.0, 4096),
        ("10GBPS-ETHERNET_1723_2048.alist", 4.0, 4096),
        ("dvbs2:n=64800,rate=1/2", 1.3, 64),
        ("nr:k=8448,n=25344", 1.0, 256),
        ("nr:k=8448,n=25344", 1.0, 1),
    ]:
        code = load(name)
        bits = messages_for(code, frames)
        llrs = transmit(code.encode(bits), ebn0_db=ebn0_db, rate=code.rate)
        repeats = 3 if frames > 1 else 100
        cells = [f"{bits.size / best_seconds(partial(code.encode, bits), repeats, thread_time) / 1e6:.0f}"]
        for method in ("auto", "min-sum", "sum-product"):
            work = partial(code.decode, llrs, method, soft=False)
            edge_updates = np.sum(work().iterations, dtype=float) * code.check_matrix.nnz
            seconds = best_seconds(work, repeats, thread_time)
            cells.append(f"{bits.size / seconds / 1e6:.0f} ({1e9 * seconds / edge_updates:.3f})")
        yield name, ebn0_db, frames, *cells


def python() -> Rows:
    """Each batch that the C++ benchmark times, again through Python."""
    run_quietly("cmake", "--build", ROOT / "build", "--target", "perf_codes")
    flags = ["--benchmark_format=json", "--benchmark_min_time=0.03", "--benchmark_repetitions=7"]
    runs = json.loads(subprocess.check_output([ROOT / "build" / "perf_codes", *flags]))["benchmarks"]
    for label, group in itertools.groupby(runs, lambda run: run["label"]):
        in_cpp = max(run["items_per_second"] for run in group if run["run_type"] == "iteration")
        name, ebn0_db, frames = label.split()
        code = cavity.codes.load(name)
        bits = messages_for(code, int(frames))
        llrs = transmit(code.encode(bits), ebn0_db=float(ebn0_db), rate=code.rate)
        in_python = bits.size / best_seconds(partial(code.decode, llrs, soft=False), 30, thread_time)
        yield name, frames, in_cpp / 1e6, in_python / 1e6, in_python / in_cpp


def simulation() -> Rows:
    for name, frames, link in [
        ("WIMAX_288_576.alist", 100_000, {"ebn0_db": 2.25}),
        ("WIMAX_288_576.alist", 100_000, {"ebn0_db": 4.5, "channel": "rayleigh"}),
        ("WIMAX_288_576.alist", 100_000, {"ebn0_db": 5, "modulation": "16qam"}),
        ("WIMAX_288_576.alist", 100_000, {"ebn0_db": 8, "modulation": "64qam"}),
        ("WIMAX_288_576.alist", 100_000, {"p": 0.05, "channel": "bsc"}),
        ("WIMAX_288_576.alist", 100_000, {"p": 0.38, "channel": "bec"}),
        ("nr:k=8448,n=25344", 2000, {"ebn0_db": 0.5}),
        ("dvbs2:n=64800,rate=1/2", 400, {"ebn0_db": 1.0}),
    ]:
        code = load(name)
        work = partial(cavity.simulate, code, frames=frames, threads=1, **link)
        setting = ", ".join(f"{key}={value}" for key, value in link.items())
        yield name, setting, work().fer[0], frames * code.k / best_seconds(work, 2, thread_time) / 1e6


def receive(code: LdpcCode, words: Any, channel: str, db: float) -> Any:
    """The same noise at every level. A binary channel's dB are those of BPSK: hard decisions for the BSC, and
    an equal Bhattacharyya parameter for the BEC."""
    es_n0 = code.rate * 10 ** (db / 10)
    if channel in ("bsc", "bec"):
        p = math.erfc(math.sqrt(es_n0)) / 2 if channel == "bsc" else math.exp(-es_n0)
        return transmit(words, channel=channel, p=p)
    kind, _, modulation = channel.partition(" ")
    return transmit(words, channel=kind, modulation=modulation or "bpsk", ebn0_db=db, rate=code.rate)


def loss_in_db(code: LdpcCode, channel: str, frames: int, fer: float) -> tuple[float, float]:
    """What the default and min-sum need, beyond sum-product, to fail no more often on the same frames."""
    bits = messages_for(code, frames)
    words = code.encode(bits)

    def errors(db: float, method: str) -> int:
        decoded = code.decode(receive(code, words, channel, db), method, soft=False)
        return int((decoded.bits != bits).any(axis=1).sum())

    def level_for(most_errors: float, method: str, start: float, step: float, finest: float) -> float:
        low = high = start
        while errors(high, method) > most_errors:
            low, high = high, high + step
        while low == high or (high <= start and errors(low, method) <= most_errors):
            low, high = low - step, low
        while high - low > finest:
            middle = (low + high) / 2
            low, high = (middle, high) if errors(middle, method) > most_errors else (low, middle)
        return high

    level = level_for(fer * frames, "auto", 4, 2, 0.01)
    allowed = errors(level, "sum-product")
    return (
        level_for(allowed, "auto", level, 0.04, 0.011) - level,
        level_for(allowed, "min-sum", level, 0.32, 0.021) - level,
    )


def loss() -> Rows:
    for name, frames, fer in [
        ("CCSDS_64_128.alist", 20000, 0.01),
        ("WIMAX_288_576.alist", 6000, 0.01),
        ("MACKAY_504_1008.alist", 2000, 0.03),
        ("10GBPS-ETHERNET_1723_2048.alist", 600, 0.1),
        ("wifi:n=1944,rate=5/6", 600, 0.1),
        ("AR4JA_4096_8192.qc", 100, 0.2),
        ("nr:k=100,n=1000", 2000, 0.03),
        ("nr:k=2000,n=10000", 100, 0.2),
        ("nr:k=8448,n=25344", 40, 0.3),
        ("nr:k=8448,n=9216", 100, 0.2),
        ("dvbs2:n=16200,rate=1/4", 60, 0.3),
        ("dvbs2:n=16200,rate=8/9", 60, 0.3),
        ("dvbs2:n=64800,rate=1/2", 16, 0.4),
    ]:
        code = load(name)
        losses = [loss_in_db(code, channel, frames, fer) for channel in CHANNELS]
        yield name, fer, *(f"{default:.2f} ({min_sum:.2f})" for default, min_sum in losses)


def fading() -> Rows:
    """Frame errors and Mb/s of the default and of float decoding, on the same frames of four fades each."""
    frames = 20_000
    for name, exact in [("nr:k=1000,n=2000", "sum-product"), ("lte:k=1024", "log-map")]:
        code = cavity.codes.load(name)
        bits = messages_for(code, frames)
        for ebn0_db in (10, 20, 30):
            link: dict[str, Any] = {"channel": "block-fading", "blocks": 4, "ebn0_db": ebn0_db}
            llrs = transmit(code.encode(bits), rate=code.rate, **link)
            cells = []
            for method in ("auto", exact):
                work = partial(code.decode, llrs, method, soft=False)
                errors = (work().bits != bits).any(axis=1).sum()
                cells.append(f"{errors} ({bits.size / best_seconds(work, 2, thread_time) / 1e6:.0f})")
            yield name, ebn0_db, *cells


CHANNELS = ["awgn", "rayleigh", "awgn 64qam", "bsc", "bec"]
CURVE_KEYS = ["code", "matrix", "n", "k", "channel", "decoder", "schedule", "iterations", "parameters"]
DVB_SHORT_RATES = {"10800": "2/3", "11880": "3/4", "12600": "4/5", "13320": "5/6", "14400": "8/9"}


def code_of(row: dict[str, str], parameters: dict[str, str]) -> LdpcCode:
    if row["code"].startswith("NR_LDPC"):
        return load(f"nr:k={row['k']},n={row['n']},bg={parameters['bg']}")
    if row["code"].startswith("DVB"):
        return load(f"dvbs2:n={row['n']},rate={DVB_SHORT_RATES[row['k']]}")
    return load(row["matrix"].removeprefix("matrices/"))


def curves() -> Rows:
    with (DATA / "fec" / "references.csv").open() as file:
        rows = [
            row for row in csv.DictReader(file) if row["decoder"] in ("SPA", "NMS", "AMS") and row["frames"]
        ]
    for _, group in itertools.groupby(rows, lambda row: [row[key] for key in CURVE_KEYS]):
        curve = list(group)
        first = curve[0]
        parameters = dict(item.split("=") for item in first["parameters"].split())
        code = code_of(first, parameters)
        options: dict[str, Any] = {
            "schedule": first["schedule"].removeprefix("horizontal_"),
            "max_iter": int(first["iterations"]),
            "channel": first["channel"].lower(),
        }
        if first["decoder"] == "NMS" or parameters.get("min") == "MIN":
            options |= {
                "method": "min-sum",
                "scaling": float(parameters.get("norm", 1)),
                "precision": "float32",
            }
        elif first["decoder"] == "SPA":
            options["method"] = "sum-product"
        # Down to the error rate that a second or so reaches.
        least_fer = code.check_matrix.nnz * (2e-6 if first["decoder"] == "SPA" else 2e-7)
        ratios, agreeing = [], 0
        for row in (row for row in curve if min(least_fer, 0.05) < float(row["fer"]) < 0.9):
            level = {"ebn0_db": float(row["ebn0_db"])} if row["ebn0_db"] else {"p": float(row["channel_p"])}
            rates = cavity.simulate(code, **(options | level), errors=100, frames=10**6, threads=1)
            counts = [
                (rates.frame_errors[0], rates.frames[0]),
                (int(row["frame_errors"]), int(float(row["frames"]))),
            ]
            agreeing += fisher_exact([[errors, frames - errors] for errors, frames in counts]).pvalue > 0.01
            ratios.append(rates.fer[0] / float(row["fer"]))
        if ratios:
            decoder = f"{first['decoder']} {parameters.get('norm', parameters.get('min', ''))}".strip()
            setting = f"{first['channel']}, {decoder}, {options['schedule']}, {options['max_iter']}"
            yield (
                first["code"],
                setting,
                f"{agreeing} of {len(ratios)}",
                math.prod(ratios) ** (1 / len(ratios)),
            )


PARTS = {
    "speed": (
        "Message Mb/s through Python (ns per edge and iteration)",
        ["Code", "Eb/N0", "Frames", "encode", "auto", "min-sum", "sum-product"],
        speed,
    ),
    "python": ("Message Mb/s of a batch", ["Code", "Frames", "C++", "Python", "Ratio"], python),
    "simulation": ("A whole simulation", ["Code", "Link", "FER", "Message Mb/s"], simulation),
    "loss": ("dB lost to float sum-product by the default (by min-sum)", ["Code", "FER", *CHANNELS], loss),
    "fading": ("Block fading: frame errors (Mb/s)", ["Code", "Eb/N0", "auto", "float"], fading),
    "curves": (
        "Published curves",
        ["Code", "Channel, decoder, schedule, iterations", "Points that agree", "FER, ours / published"],
        curves,
    ),
}


def main() -> None:
    if not has_data("ldpc"):
        return
    for title, header, rows in chosen_parts(PARTS, sys.argv[1:]).values():
        print_table(title, header, rows())


if __name__ == "__main__":
    main()
