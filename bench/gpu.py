"""Decoding on a GPU against one core of its host, by wall time, with transfers and the host's work included.

`python -m bench gpu [TABLE ...]` runs some tables.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import stim

import cavity
from bench._common import DATA, best_seconds, chosen_parts, has_data, print_table, read_unzipped
from cavity import SyndromeDecoder, _core, codes

NR = "nr:k=8448,n=25344"
Rows = Iterator[list[object]]


def simulated_rate(simulate: Callable[..., cavity.ErrorRates], seconds: float) -> tuple[float, float, str]:
    """Frames a second, mean iterations and errors. A short run first makes the threads' workspaces."""
    simulate(time_limit=seconds / 4)
    rates = simulate(time_limit=seconds, seed=1)
    frames = rates.frames[0]
    return frames / rates.seconds[0], rates.iterations[0], f"{rates.frame_errors[0] / frames:.1e}"


def shots() -> Rows:
    models = [
        ("bb144_p0.003_z", "auto", 2_000_000),
        ("bb144_p0.003_xyz", "auto", 500_000),
        ("bb144_p0.003_z", "bp-osd", 100_000),
        ("colour_d5_p0.001", "auto", 1_000_000),
    ]
    for name, method, count in models if has_data("shots") else []:
        text = read_unzipped(DATA / f"qec/{name}.dem.gz")
        events, _, _ = stim.DetectorErrorModel(text).compile_sampler(seed=1).sample(count, bit_packed=True)
        on_core, on_card = (SyndromeDecoder.from_dem(text, method, device=d) for d in ("cpu", "cuda"))
        few = events[: count // 200]
        core = len(few) / best_seconds(partial(on_core.decode, few, packed=True), 2)
        card = count / best_seconds(partial(on_card.decode, events, packed=True), 2)
        simulated, _, errors = simulated_rate(partial(cavity.simulate, on_card), 3)
        yield [name, method, f"{core:,.0f}", f"{card:,.0f}", card / core, f"{simulated:,.0f}", errors]


def frames() -> Rows:
    fixed = {"max_iter": 10, "early_stop": False}
    settings = [
        (NR, 1.0, "at most 10 iterations", {"max_iter": 10}),
        (NR, 2.0, "at most 10 iterations", {"max_iter": 10}),
        (NR, 2.0, "always 10", fixed),
        (NR, 2.0, "always 10, min-sum", fixed | {"method": "min-sum"}),
        ("wifi:n=1944,rate=1/2", 2.0, "default", {}),
        ("dvbs2:n=64800,rate=1/2", 1.2, "default", {}),
        ("regular:3,6,n=8000", 2.0, "default", {}),
    ]
    for name, ebn0_db, label, options in settings:
        code = codes.load(name)
        messages = np.random.default_rng(1).integers(0, 2, (2**23 // code.n, code.k), np.uint8)
        few = codes.transmit(code.encode(messages), ebn0_db=ebn0_db, rate=code.k / code.n)
        llrs = np.tile(few, (128, 1))
        decode = partial(code.decode, soft=False, **options)
        core = messages.size / best_seconds(partial(decode, few), 2) / 1e9
        card = len(llrs) * code.k / best_seconds(partial(decode, llrs, device="cuda"), 3) / 1e9
        simulate = partial(cavity.simulate, code, ebn0_db, device="cuda", **options)
        simulated, iterations, errors = simulated_rate(simulate, 2)
        yield [name, ebn0_db, label, iterations, core, card, card / core, simulated * code.k / 1e9, errors]


COLUMNS = ["One core", "GPU `decode`", "Ratio", "GPU `simulate`", "Error rate"]
PARTS = {
    "shots": ("Shots a second", ["Model", "Method", *COLUMNS], shots),
    "frames": ("Gb/s of message bits", ["Code", "Eb/N0", "Decoder", "Iterations", *COLUMNS], frames),
}


def main() -> None:
    try:
        print(_core.gpu_name())
    except cavity.InputError as cause:
        print(f"gpu: skipped, since {cause}")
        return
    for title, header, rows in chosen_parts(PARTS, sys.argv[1:]).values():
        print_table(title, header, rows())


if __name__ == "__main__":
    main()
