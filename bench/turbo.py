"""Trellis codes and thresholds. The parts are speed, loss, curves and thresholds; by default all."""

import csv
import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.stats import fisher_exact

import cavity
from bench._common import DATA, best_seconds, chosen_parts, has_data, print_table
from cavity import codes

Rows = Iterator[list[object]]


def speed() -> Rows:
    for name, ebn0_db, methods in [
        ("lte:k=6144", 0.7, ["auto", "max-log-map", "log-map"]),
        ("lte:k=6144", 3, ["auto"]),
        ("lte:k=1024", 1.2, ["auto"]),
        ("lte:k=40", 3, ["auto"]),
        ("conv:171,133", 3, ["auto", "max-log-map", "log-map"]),
        ("conv:7,5", 5, ["auto"]),
    ]:
        code = codes.load(name)
        bits = np.random.default_rng(0).integers(2, size=(2**21 // code.k, code.k), dtype=np.uint8)
        llrs = codes.transmit(code.encode(bits), ebn0_db=ebn0_db, rate=code.rate)
        encoding = bits.size / best_seconds(partial(code.encode, bits)) / 1e6
        for method in methods:
            decode = partial(code.decode, method=method, soft=False)
            batch = bits.size / best_seconds(partial(decode, llrs), 3) / 1e6
            alone = np.median([best_seconds(partial(decode, frame), 3) for frame in llrs[:9]]) * 1e6
            yield [
                name,
                ebn0_db,
                method,
                round(encoding),
                batch,
                decode(llrs).iterations.mean(),
                round(alone),
            ]


def loss() -> Rows:
    """How much more Eb/N0 a decoder needs for log-MAP's frame error rate, on the same frames."""
    for k, link, ebn0_db, frames in [
        (40, {}, 2.5, 100_000),
        (1024, {}, 0.65, 20_000),
        (6144, {}, 0.35, 6000),
        (1024, {"channel": "rayleigh"}, 1.8, 10_000),
        (1024, {"modulation": "64qam"}, 4.0, 10_000),
    ]:
        run = partial(cavity.simulate, f"lte:k={k}", frames=frames, threads=1, **link)
        exact = run([ebn0_db], method="log-map").fer[0]
        row = [k, ", ".join(link.values()) or "awgn", ebn0_db, exact]
        for method in ("auto", "max-log-map"):
            levels = ebn0_db + np.array([0, 0.1, 0.2, 0.3])
            rates = np.maximum(run(levels, method=method).fer, 0.5 / frames)
            row += [
                rates[0],
                f"{np.polyval(np.polyfit(np.log(rates), levels, 2), np.log(exact)) - ebn0_db:.2f}",
            ]
        yield row


def curves() -> Rows:
    """The published points that take seconds, with Fisher's test that the two rates are equal."""
    with (DATA / "fec" / "references.csv").open() as file:
        published = [row for row in csv.DictReader(file) if row["precision"] == "float32"]
    for source, name, options, least in [
        ("RSC_023_033", "conv:23,33,feedback=23,k=1024", {"method": "max-log-map"}, 0),
        ("LTE_turbo_6144", "lte:k=6144", {"method": "max-log-map", "max_iter": 6}, 2e-4),
        ("LTE_turbo_2048", "lte:k=2048", {"method": "log-map"}, 2e-3),
    ]:
        for row in published:
            if row["code"] != source or not least < float(row["fer"]) < 0.99:
                continue
            point = cavity.simulate(name, float(row["ebn0_db"]), errors=100, threads=1, **options).points[0]
            counts = [
                (int(r["frame_errors"]), int(r["frames"]) - int(r["frame_errors"])) for r in (row, point)
            ]
            yield [name, point["ebn0_db"], float(row["fer"]), point["fer"], fisher_exact(counts).pvalue]


def thresholds() -> Rows:
    irregular = {"lambda_": {2: 0.38354, 3: 0.04237, 4: 0.57409}, "rho": {5: 0.24123, 6: 0.75877}}
    designs = {"(3,6)": {"regular": (3, 6)}, "(4,8)": {"regular": (4, 8)}, "irregular": irregular}
    for name in ["wifi:n=1944,rate=1/2", "dvbs2:n=64800,rate=1/2", "nr:k=8448,n=25344", "lte:k=6144"]:
        designs[name] = {"code": name}
    if has_data("the threshold of AR4JA"):
        designs["AR4JA_4096_8192.qc"] = {"code": DATA / "fec" / "matrices" / "AR4JA_4096_8192.qc"}
    for name, design in designs.items():
        row, seconds = [name], []
        for channel in ("bec", "bsc", "awgn"):
            start = time.process_time()
            found = codes.threshold(**design, channel=channel)
            seconds.append(f"{time.process_time() - start:.2f}")
            row.append(f"{found.threshold:.{5 if channel == 'bec' else 4}f}")
        yield [*row, f"{found.ebn0_db:.3f}", f"{found.gap:.3f}", " / ".join(seconds)]


PARTS = {
    speed: ["Code", "Eb/N0", "Method", "Encoding, Mb/s", "Decoding, Mb/s", "Iterations", "One frame, µs"],
    loss: ["k", "Link", "Eb/N0", "log-map FER", "auto FER", "Loss, dB", "max-log-map FER", "Loss, dB"],
    curves: ["Code", "Eb/N0", "Published FER", "FER", "p-value"],
    thresholds: ["Design", "BEC", "BSC", "AWGN σ", "Eb/N0", "Gap, dB", "Seconds"],
}


def main() -> None:
    for name, part in chosen_parts({part.__name__: part for part in PARTS}, sys.argv[1:]).items():
        if part is not curves or has_data("turbo curves"):
            print_table(name.capitalize(), PARTS[part], part())


if __name__ == "__main__":
    main()
