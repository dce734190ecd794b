"""The cost of a simulation's parts, and how it scales on threads and on Dask. Parts: parts, dask."""

import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import cavity
from bench._common import best_seconds, chosen_parts, print_table
from cavity._cluster.workers import Workers

CODES = [
    ("wifi:n=1944,rate=1/2", 2.0),
    ("nr:k=8448,n=25344", 0.7),
    ("dvbs2:n=64800,rate=1/2", 1.3),
    ("lte:k=6144", 0.8),
    ("conv:171,133,k=1000", 4.0),
]


def parts() -> Iterator[tuple[object, ...]]:
    for name, ebn0_db in CODES:
        code = cavity.codes.load(name)
        frames = 20_000_000 // code.n
        bits = np.random.default_rng(0).integers(0, 2, (frames, code.k), np.uint8)
        words = code.encode(bits)
        transmit = partial(cavity.codes.transmit, words, ebn0_db=ebn0_db, rate=code.rate)
        steps = [
            partial(code.encode, bits),
            transmit,
            partial(code.decode, transmit(), soft=False),
            partial(cavity.simulate, code, ebn0_db, frames=frames, threads=1),
        ]
        seconds = [best_seconds(step, 3) for step in steps]
        yield (
            f"`{name}`",
            ebn0_db,
            *(1e9 * s / words.size for s in seconds),
            round(bits.size / seconds[-1] / 1e6),
        )


def nothing(_: object) -> None:
    pass


def seconds_per_empty_task(client: object) -> float:
    """Processor time of the client and the scheduler, which a LocalCluster keeps in this process."""
    tasks, done, start = 500, 0, time.process_time()
    with Workers(client, "plan", nothing) as workers:
        while done < tasks:
            while workers.wants_more:
                workers.submit(None)
            done += len(list(workers.finished()))
    return (time.process_time() - start) / done


def scaling() -> Iterator[tuple[object, ...]]:
    from distributed import Client, LocalCluster

    name, ebn0_db = CODES[0]
    frames = int(cavity.simulate(name, ebn0_db, time_limit=1, threads=1).frames[0]) * 12
    run = partial(cavity.simulate, name, ebn0_db, frames=frames)
    alone = best_seconds(partial(run, threads=1), 1)
    yield "1 thread", alone, 1.0, ""
    yield "2 threads", (both := best_seconds(partial(run, threads=2), 1)), alone / both, ""
    for count in (1, 2):
        cluster = LocalCluster(
            n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
        with cluster, Client(cluster) as client:
            run(frames=1000, executor=client)
            per_task = seconds_per_empty_task(client)
            seconds = best_seconds(partial(run, executor=client), 1)
            yield f"Dask workers: {count}", seconds, alone / seconds, 1e3 * per_task


PARTS = {
    "parts": (
        "Nanoseconds for each bit sent, through Python",
        ["Code", "Eb/N0, dB", "Encode", "Channel", "Decode", "Whole simulation", "Message Mb/s"],
        parts,
    ),
    "dask": ("One simulation", ["On", "Seconds", "Speed-up", "Client and scheduler, ms a task"], scaling),
}


def main() -> None:
    for title, header, rows in chosen_parts(PARTS, sys.argv[1:]).values():
        print_table(title, header, rows())


if __name__ == "__main__":
    main()
