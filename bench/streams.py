"""Streams and long shots, on one thread and by CPU time.

`python -m bench streams [TABLE ...] [--scale X]` runs some tables, or on fewer shots.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import stim

from bench._common import chosen_parts, has_data, in_fresh_process, peak_bytes, print_table, reset_peak
from bench._long_circuits import generated, lengthened
from cavity import SyndromeDecoder

Rows = Iterator[list[object]]
Memory = Callable[..., stim.DetectorErrorModel]
NO_CUT = 2**31


def surface(distance: int, p: float, task: str = "rotated_memory_z") -> Memory:
    return partial(generated, f"surface_code:{task}", distance, p=p)


# Each is a memory of any length, with its rounds and its shots. The overlap was chosen on the first group.
TUNED: dict[str, tuple[Memory, int, int]] = {
    "repetition, d = 15, p = 0.04": (partial(generated, "repetition_code:memory", 15, p=0.04), 60, 2000),
    "repetition, d = 7, p = 0.01": (partial(generated, "repetition_code:memory", 7, p=0.01), 1000, 10_000),
    "surface, d = 5, p = 0.003": (surface(5, 0.003), 24, 20_000),
    "si1000/colour_d7_p0.002": (partial(lengthened, "si1000/colour_d7_p0.002"), 20, 4000),
    "bb72_p0.003_z": (partial(lengthened, "bb72_p0.003_z"), 24, 4000),
    "bb144_p0.003_z, noise x 1.5": (partial(lengthened, "bb144_p0.003_z", noise=1.5), 24, 1000),
}
HELD_OUT: dict[str, tuple[Memory, int, int]] = {
    "surface X, d = 9, p = 0.006": (surface(9, 0.006, "rotated_memory_x"), 30, 2000),
    "unrotated surface, d = 7, p = 0.006": (surface(7, 0.006, "unrotated_memory_z"), 30, 2000),
    "colour XYZ, d = 7, p = 0.004": (partial(generated, "color_code:memory_xyz", 7, p=0.004), 30, 1500),
    "si1000/colour_d9_p0.002": (partial(lengthened, "si1000/colour_d9_p0.002"), 27, 2000),
    "si1000/bb72_p0.002": (partial(lengthened, "si1000/bb72_p0.002"), 30, 3000),
}
CUT: dict[str, tuple[Memory, int, int]] = {
    "surface, d = 5, p = 0.003": (surface(5, 0.003), 100, 10_000),
    "colour_d5_p0.001": (partial(lengthened, "colour_d5_p0.001"), 100, 10_000),
    "bb72_p0.001_z, noise x 2": (partial(lengthened, "bb72_p0.001_z", noise=2), 100, 10_000),
}
LONG: dict[str, Memory] = {
    "surface, d = 5, p = 0.003": surface(5, 0.003),
    "colour_d5_p0.001": partial(lengthened, "colour_d5_p0.001"),
    "si1000/colour_d7, p = 0.001": partial(lengthened, "si1000/colour_d7_p0.002", noise=0.5),
    "bb72_p0.001_z": partial(lengthened, "bb72_p0.001_z"),
    "bb144_p0.001_z": partial(lengthened, "bb144_p0.001_z"),
    "bb144_p0.003_z": partial(lengthened, "bb144_p0.003_z"),
}


def sampled(dem: stim.DetectorErrorModel, shots: int) -> tuple[np.ndarray, np.ndarray]:
    return dem.compile_sampler(seed=2).sample(max(20, int(shots * settings.scale)), bit_packed=True)[:2]


def count_errors(predicted: np.ndarray, flips: np.ndarray) -> int:
    return int((predicted != flips).any(axis=1).sum())


def accuracy(memories: dict[str, tuple[Memory, int, int]]) -> Rows:
    for name, (memory, rounds, shots) in memories.items():
        dem = memory(rounds=rounds)
        events, flips = sampled(dem, shots)
        decoder = SyndromeDecoder.from_dem(dem)
        streams = decoder.stream(len(events)), decoder.stream(len(events), window=NO_CUT)
        errors = []
        for stream in streams:
            stream.push(events, packed=True)
            errors.append(count_errors(stream.packed_observables, flips))
        shape = f"{streams[0].window}, {streams[0].commit}"
        yield [name, rounds, len(events), shape, *errors, errors[0] / max(errors[1], 1)]


def cut_shots() -> Rows:
    for name, (memory, rounds, shots) in CUT.items():
        dem = memory(rounds=rounds)
        events, flips = sampled(dem, shots)
        decoder = SyndromeDecoder.from_dem(dem)
        uncut = decoder.stream(len(events), window=NO_CUT)
        uncut.push(events, packed=True)
        answers = decoder.decode(events, packed=True), uncut
        yield [name, rounds, len(events), *(count_errors(each.packed_observables, flips) for each in answers)]


def linearity() -> Rows:
    for name, memory in LONG.items():
        times = []
        for rounds in (30, 1000):
            dem = memory(rounds=rounds)
            events, _ = sampled(dem, 1000)
            start = time.process_time()
            decoder = SyndromeDecoder.from_dem(dem)
            decoder.decode(np.zeros_like(events[0]), packed=True)
            ready = time.process_time()
            decoder.decode(events, packed=True)
            times.append((time.process_time() - ready) / len(events) / rounds * 1e6)
        yield [name, *times, times[1] / times[0], ready - start]


def one_stream(name: str, rounds: int) -> list[object]:
    """Pushes a round at a time. The events are those of separate experiments of 1,000 rounds, end to end."""
    pieces = lengthened(name, 999).compile_sampler(seed=2).sample(rounds // 1000, bit_packed=True)[0]
    text = str(lengthened(name, rounds - 1))
    seconds = np.ones(rounds)
    before = reset_peak()
    stream = SyndromeDecoder.from_dem(text).stream()
    for i, events in enumerate(pieces.reshape(rounds, -1)):
        start = time.thread_time()
        stream.push(events, packed=True)
        seconds[i] = time.thread_time() - start
    stream.finish()
    grown = (peak_bytes() - before) / 2**20
    return [name, rounds, 1e6 * seconds.mean(), *(1e6 * np.quantile(seconds, [0.99, 0.999])), grown]


def latency() -> Rows:
    for rounds in (10_000, 1000 * max(1, int(200 * settings.scale))):
        yield in_fresh_process(one_stream, "bb144_p0.001_z", rounds)


ERRORS = ["Circuit", "Rounds", "Shots", "Window, commit", "Errors", "Errors uncut", "Ratio"]
TABLES: dict[str, tuple[str, list[str], Callable[[], Rows]]] = {
    "accuracy": ("The default window", ERRORS, partial(accuracy, TUNED)),
    "held-out": (
        "The default window, on circuits that did not shape it",
        ERRORS,
        partial(accuracy, HELD_OUT),
    ),
    "cut": ("Whole shots in windows", ["Circuit", "Rounds", "Shots", "Errors", "Errors uncut"], cut_shots),
    "linear": (
        "Whole shots",
        ["Circuit", "µs a round, of 30", "µs a round, of 1,000", "Ratio", "Set-up for 1,000 (s)"],
        linearity,
    ),
    "latency": (
        "One stream from Python, a round at a time",
        ["Circuit", "Rounds", "Mean (µs)", "99% (µs)", "99.9% (µs)", "Memory (MiB)"],
        latency,
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--scale", type=float, default=1)
    settings = parser.parse_args()
    if has_data("streams"):
        for title, header, rows in chosen_parts(TABLES, settings.tables).values():
            print_table(title, header, rows())
