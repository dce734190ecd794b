"""Memory experiments of any length, from Stim's generator and from the circuits in ../shared/data/qec."""

import re

import stim

from bench._common import DATA, read_unzipped


def generated(
    code: str, distance: int, rounds: int, p: float, decompose: bool = False
) -> stim.DetectorErrorModel:
    """With all four of the generator's noises at p."""
    return stim.Circuit.generated(
        code,
        distance=distance,
        rounds=rounds,
        after_clifford_depolarization=p,
        before_round_data_depolarization=p,
        before_measure_flip_probability=p,
        after_reset_flip_probability=p,
    ).detector_error_model(decompose_errors=decompose)


def lengthened(name: str, rounds: int, noise: float = 1) -> stim.DetectorErrorModel:
    """A stored circuit's model, with about this many rounds and its noise multiplied by `noise`."""
    text = read_unzipped(DATA / "qec" / f"{name}.stim.gz")
    text = re.sub(
        r"\b(DEPOLARIZE\d|[XYZ]_ERROR|M[XYZR]*)\(([^)]+)\)",
        lambda found: f"{found[1]}({float(found[2]) * noise})",
        text,
    )
    if "REPEAT" in text:
        return stim.Circuit(re.sub(r"REPEAT \d+", f"REPEAT {rounds - 2}", text)).detector_error_model()
    circuit = stim.Circuit(text)
    size = re.match(r"bb(\d+)_", name)
    assert size, "only the bicycle circuits come unrolled"
    return _with_a_loop(
        circuit.detector_error_model(), int(size[1]) // (2 if name.endswith("_z") else 1), rounds
    )


def _with_a_loop(dem: stim.DetectorErrorModel, size: int, rounds: int) -> stim.DetectorErrorModel:
    """Repeats the errors that start in the third round of `size` detectors. It drops the coordinates."""
    before, loop, after = [], [], []
    for error in dem:
        if error.type != "error":
            continue
        first = min(target.val for target in error.targets_copy() if target.is_relative_detector_id())
        (before if first < 2 * size else loop if first < 3 * size else after).append(str(error))
    turns = rounds + 2 - (dem.num_detectors // size)
    after = [re.sub(r"D(\d+)", lambda found: f"D{int(found[1]) - size}", line) for line in after]
    lines = [*before, f"repeat {turns} {{", *loop, f"shift_detectors {size}", "}", *after]
    return stim.DetectorErrorModel("\n".join(lines))
