"""The default syndrome decoder on errors lighter than half the distance, and beside the simpler methods."""

import gzip
import itertools
import re

import numpy as np
import pytest
import scipy.io
import stim

from cavity import SyndromeDecoder, codes


def stored_model(path):
    return stim.Circuit(gzip.decompress(path.read_bytes()).decode()).detector_error_model()


def assert_no_heavier_wrong_answer(decoder, faults):
    """Each row of `faults` lists the columns of one error."""
    events, flips = (
        np.bitwise_xor.reduce(matrix.toarray().T.astype(np.uint8)[faults], axis=1)
        for matrix in (decoder.check_matrix, decoder.observable_matrix)
    )
    found, weights = decoder.decode(events), np.log(1 / decoder.priors - 1)
    assert found.valid.all()
    for shot in np.flatnonzero((found.observables != flips).any(axis=1)):
        assert weights[found.columns(shot)].sum() <= weights[faults[shot]].sum() + 1e-5, faults[shot]


def test_three_errors_in_a_line_on_the_planar_code_of_distance_7():
    line = np.eye(6, 7, dtype=int) + np.eye(6, 7, 1, dtype=int)
    checks = np.hstack([np.kron(line, np.eye(7, dtype=int)), np.kron(np.eye(6, dtype=int), line.T)])
    triples = [c for first in range(7) for c in itertools.combinations(range(first, 49, 7), 3)]
    errors = np.array([np.isin(range(checks.shape[1]), c) for c in triples]).astype(int)
    found = SyndromeDecoder(checks, 0.01).decode(errors @ checks.T % 2)
    assert not ((found.corrections ^ errors)[:, :7].sum(axis=1) % 2).any()


def test_two_near_faults_in_a_circuit_of_distance_5():
    kinds = ["after_clifford_depolarization", "after_reset_flip_probability"]
    kinds += ["before_measure_flip_probability", "before_round_data_depolarization"]
    noise = dict.fromkeys(kinds, 1e-3)
    circuit = stim.Circuit.generated("surface_code:rotated_memory_z", distance=5, rounds=5, **noise)
    decoder = SyndromeDecoder.from_dem(circuit.detector_error_model())
    checks = decoder.check_matrix.toarray().astype(np.float32)
    touch = checks.T @ checks
    assert_no_heavier_wrong_answer(decoder, np.argwhere(np.triu(touch @ touch, 1))[::5])


def test_two_events_on_a_colour_code(shared_data):
    decoder = SyndromeDecoder.from_dem(stored_model(shared_data / "qec/si1000/colour_d9_p0.001.stim.gz"))
    found = decoder.decode(np.isin(range(decoder.check_count), [167, 169]))
    assert np.log(1 / decoder.priors[found.columns()] - 1).sum() < 24.6


@pytest.mark.parametrize("code", ["bb144", "hgp400"])
def test_any_two_errors_of_a_real_code(shared_data, code):
    checks, logicals = (scipy.io.mmread(shared_data / f"qec/{code}_{part}.mtx.gz") for part in ("hx", "lx"))
    pairs = np.transpose(np.triu_indices(checks.shape[1], 1))
    errors = np.eye(checks.shape[1], dtype=np.uint8)[pairs].sum(1, np.uint8)
    result = SyndromeDecoder(checks, 0.01, observables=logicals).decode(errors @ checks.T % 2)
    assert np.array_equal(result.observables, errors @ logicals.T % 2)


def test_any_three_errors_of_the_golay_code():
    parity = [int(digit) for digit in "1010010011111"]
    checks = np.array([np.roll(parity + [0] * 10, shift) for shift in range(11)])
    errors = np.eye(23, dtype=np.uint8)[list(itertools.combinations(range(23), 3))].sum(axis=1)
    assert np.array_equal(SyndromeDecoder(checks, 0.01).decode(errors @ checks.T % 2).corrections, errors)


def test_a_classical_code_near_its_threshold():
    checks = codes.load("wifi:n=1944,rate=1/2").check_matrix
    flips = (np.random.default_rng(0).random((64, 1944)) < 0.08).astype(np.uint8)
    found = SyndromeDecoder(checks, 0.08).decode((checks @ flips.T).T % 2)
    assert (found.corrections != flips).any(axis=1).sum() <= 1


def test_a_classical_code_far_past_its_threshold_is_not_searched_for_long():
    checks = codes.load("wifi:n=1944,rate=1/2").check_matrix
    syndromes = (checks @ (np.random.default_rng(0).random((1944, 8)) < 0.13).astype(np.uint8)).T % 2
    found = SyndromeDecoder(checks, 0.13).decode(syndromes)
    assert np.array_equal((checks @ found.corrections.T).T % 2, syndromes)
    assert found.iterations.max() < 200


def test_more_effort_finds_lighter_corrections(shared_data):
    dem = stored_model(shared_data / "qec/si1000/colour_d7_p0.002.stim.gz")
    events = dem.compile_sampler(seed=1).sample(300)[0]
    decoders = [SyndromeDecoder.from_dem(dem, effort=effort) for effort in (0, 1, 10)]
    totals = [(each.decode(events).corrections @ np.log(1 / each.priors - 1)).sum() for each in decoders]
    assert totals[0] > totals[1] > totals[2]


def test_real_data_with_dense_events(shared_data):
    stem = shared_data / "qec/sycamore/d5_r05"
    flips = np.loadtxt(f"{stem}.obs.01.gz", np.uint8)
    with gzip.open(f"{stem}.dets.b8.gz") as file:
        events = np.frombuffer(file.read(), np.uint8).reshape(len(flips), -1)
    errors = 0
    for first, half in enumerate(["even", "odd"]):
        decoder = SyndromeDecoder.from_dem(f"{stem}.{half}.dem.gz")
        errors += (decoder.decode(events[first::2], packed=True).observables[:, 0] != flips[first::2]).sum()
    assert (
        errors < 1.07 * 2159
    )  # Google's tensor network made 2,159, and the lightest corrections make 9% more.
    checks = decoder.check_matrix.toarray().astype(np.float32)
    assert_no_heavier_wrong_answer(decoder, np.argwhere(np.triu(checks.T @ checks, 1))[::10])


def test_a_stream_of_a_colour_code_loses_little_at_its_open_end(shared_data):
    text = gzip.decompress((shared_data / "qec/si1000/colour_d7_p0.002.stim.gz").read_bytes()).decode()
    dem = stim.Circuit(re.sub(r"REPEAT \d+", "REPEAT 18", text)).detector_error_model()
    events, flips, _ = dem.compile_sampler(seed=2).sample(3000)
    decoder, errors = SyndromeDecoder.from_dem(dem), []
    for window in None, 100:
        stream = decoder.stream(len(events), threads=2, window=window)
        stream.push(events)
        errors.append((stream.finish() != flips).sum())
    assert errors[0] < 1.2 * errors[1]
