"""Circuits and error models for the tests of syndrome decoding."""

import numpy as np
import stim


def memory(code="surface_code:rotated_memory_z", distance=5, rounds=5, p=0.005):
    return stim.Circuit.generated(
        code,
        distance=distance,
        rounds=rounds,
        after_clifford_depolarization=p,
        before_measure_flip_probability=p,
        after_reset_flip_probability=p,
    )


def with_heralds(circuit, channel, arguments):
    """Adds the heralded channel after each CX, with a detector on each herald."""
    result, places = stim.Circuit(), []
    for operation in circuit.flattened():
        targets = operation.targets_copy()
        if operation.name in ("DETECTOR", "OBSERVABLE_INCLUDE"):
            count = result.num_measurements
            targets = [stim.target_rec(places[target.value] - count) for target in targets]
        elif operation.name in ("M", "MR"):
            places += range(result.num_measurements, result.num_measurements + len(targets))
        result.append(operation.name, targets, operation.gate_args_copy())
        if operation.name == "CX":
            result.append(channel, targets, arguments)
            for back in range(len(targets), 0, -1):
                result.append("DETECTOR", [stim.target_rec(-back)])
    return result


def sample(model, shots, seed=1):
    """The events and the flips of a circuit or an error model."""
    if isinstance(model, stim.Circuit):
        return model.compile_detector_sampler(seed=seed).sample(shots, separate_observables=True)
    return model.compile_sampler(seed=seed).sample(shots)[:2]


def mistakes(result, flips):
    return (result.observables != flips).any(axis=1)


def meets_its_events(decoder, result, events):
    return np.array_equal(result.corrections.astype(int) @ decoder.check_matrix.T % 2, events)
