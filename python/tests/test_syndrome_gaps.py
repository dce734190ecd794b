"""Gaps against exact class probabilities and against counted errors, and post-selection by them."""

import csv
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sinter
import stim
from quantum_models import meets_its_events, memory, mistakes, sample, with_heralds

import cavity
from cavity import SyndromeDecoder


def exact_gaps(decoder, events, predicted):
    """By the junction tree: ln P(the predicted class) - ln P(the other), for one observable."""
    model = cavity.FactorGraph()
    for j, prior in enumerate(decoder.priors):
        model.add_variable(f"e{j}", 2)
        model.add_factor([f"e{j}"], [1 - prior, prior])
    rows = np.vstack([decoder.check_matrix.toarray(), decoder.observable_matrix.toarray()])
    names = [*(f"D{i}" for i in range(decoder.check_count)), "L0"]
    for name, row in zip(names, rows, strict=True):
        model.add_variable(name, 2)
        model.add_factor(
            [*(f"e{j}" for j in np.flatnonzero(row)), name], cavity.factors.parity(row.sum() + 1)
        )
    answers = (
        cavity.infer(model, dict(zip(names, map(int, row), strict=False)), method="exact") for row in events
    )
    classes = np.array([answer.marginals["L0"] for answer in answers])
    return np.log(classes[:, 0] / classes[:, 1]) * np.where(predicted[:, 0], -1, 1)


def capacity(code, distance, p):
    return stim.Circuit.generated(code, distance=distance, rounds=2, before_round_data_depolarization=p)


@pytest.mark.parametrize(
    "model",
    [
        memory("repetition_code:memory", 3, 4, 0.02),
        memory("repetition_code:memory", 5, 3, 0.03),
        memory("surface_code:rotated_memory_x", 3, 1, 0.01),
        memory("color_code:memory_xyz", 3, 2, 0.01),
        capacity("surface_code:rotated_memory_z", 3, 0.05),
        stim.DetectorErrorModel(
            "error(0.9) D0 L0\nerror(0.2) D0 D1\nerror(0.3) D1\nerror(0.1) D1 L0\nerror(0.02) L0"
        ),
    ],
)
def test_a_small_models_gaps_are_near_the_exact_ones(model):
    decoder = SyndromeDecoder.from_dem(model)
    events = np.unique(sample(model, 150)[0], axis=0)
    result = decoder.decode(events, confidence=True)
    misses = abs(result.gap - exact_gaps(decoder, events, result.observables))
    assert np.median(misses) < 0.25
    assert misses.max() < np.log(3)


def toric(side, p):
    def at(x, y):
        return f"D{x % side + side * (y % side)}"

    places = [(x, y) for x in range(side) for y in range(side)]
    lines = [f"error({p}) {at(x, y)} {at(x + 1, y)}" + " L0" * (x == 0) for x, y in places]
    lines += [f"error({p}) {at(x, y)} {at(x, y + 1)}" + " L1" * (y == 0) for x, y in places]
    return stim.DetectorErrorModel("\n".join(lines))


@pytest.mark.parametrize(
    ("model", "shots"),
    [
        (memory(p=0.007), 20_000),
        (memory(distance=3, rounds=150, p=0.002), 2000),
        (memory(p=0.014), 3000),
        (memory("color_code:memory_xyz", 5, 3, 0.006), 8000),
        (toric(7, 0.06), 6000),
        (with_heralds(memory(p=0.002), "HERALDED_ERASE", 0.025), 8000),
    ],
    ids=["surface", "long", "dense", "colour", "toric", "heralded"],
)
def test_gaps_predict_the_errors(model, shots):
    decoder = SyndromeDecoder.from_dem(model)
    events, flips = sample(model, shots)
    result = decoder.decode(events, confidence=True)
    assert result.valid.all()
    assert meets_its_events(decoder, decoder.decode(events[:200], confidence=True), events[:200])
    wrong, chances = mistakes(result, flips), 1 / (1 + np.exp(result.gap))
    plain = mistakes(decoder.decode(events), flips).sum()
    assert 50 < wrong.sum() < plain + 2 * np.sqrt(plain)
    for low, high in (0, 1), (1, 3), (3, 7), (7, np.inf):
        inside = (low <= result.gap) & (result.gap < high)
        assert 1 / 3 < (wrong[inside].sum() + 2) / (chances[inside].sum() + 2) < 3


@pytest.mark.parametrize("code", ["surface_code:rotated_memory_z", "color_code:memory_xyz"])
def test_a_gap_depends_on_neither_the_batch_nor_the_threads(code):
    circuit = memory(code, 5, 3, 0.008)
    decoder = SyndromeDecoder.from_dem(circuit)
    events = sample(circuit, 300)[0]
    whole = decoder.decode(events, confidence=True)
    with ThreadPoolExecutor(2) as pool:
        copy = pickle.loads(pickle.dumps(decoder))
        assert np.array_equal(copy.decode(events[::-1], confidence=True, executor=pool).gap[::-1], whole.gap)
    assert [decoder.decode(row, confidence=True).gap for row in events[:20]] == list(whole.gap[:20])
    assert np.allclose(whole.weight, whole.corrections @ np.log(1 / decoder.priors - 1))


def test_effort_for_gaps_leaves_plain_decoding_alone():
    circuit = memory("color_code:memory_xyz", 5, 3, 0.01)
    events = sample(circuit, 200)[0]
    quick, careful = (SyndromeDecoder.from_dem(circuit, gap_effort=effort) for effort in (0, 16))
    plain = quick.decode(events).iterations
    assert np.array_equal(careful.decode(events).iterations, plain)
    assert np.array_equal(quick.decode(events, confidence=True).iterations, plain)
    assert careful.decode(events, confidence=True).iterations.sum() > plain.sum()


def test_gaps_at_the_extremes():
    decoder = SyndromeDecoder([[1, 1, 0], [0, 1, 1], [0, 0, 0]], 0.1, observables=[[1, 0, 0]])
    erased, forbidden = dict.fromkeys(range(3), 0.5), {2: 0}
    result = decoder.decode(
        [[0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1]],
        prior_changes=[{}, erased, forbidden, {}],
        confidence=True,
    )
    assert result.gap == pytest.approx([3 * np.log(9), 0, np.inf, 0], abs=1e-3)
    assert result.valid.tolist() == [True, True, True, False]
    assert decoder.decode([0, 0, 0]).gap is None


def test_confidence_needs_the_default_method_and_observables():
    with pytest.raises(cavity.InputError, match="needs the method auto"):
        SyndromeDecoder.from_dem("error(0.1) D0 L0", "bp-osd").decode([1], confidence=True)
    with pytest.raises(cavity.InputError, match="no observables"):
        SyndromeDecoder([[1]], 0.1).decode([1], confidence=True)


def test_the_program_gives_pythons_gaps(cli, examples):
    files = "--dem", examples / "repetition.dem", "--in", examples / "repetition.dets"
    events = stim.read_shot_data_file(path=files[3], format="dets", num_detectors=16, num_observables=1)[
        :, :16
    ]
    result = SyndromeDecoder.from_dem(files[1]).decode(events, confidence=True)
    rows = list(csv.DictReader(io.StringIO(cli("decode", *files, "--confidence").stdout)))
    assert [float(row["gap"]) for row in rows] == list(result.gap)
    summary = json.loads(cli("decode", *files, "--confidence", "--format", "json").stdout)
    assert (summary["gap"], summary["weight"]) == (list(result.gap), list(result.weight))
    assert "whole shots" in cli("decode", *files, "--confidence", "--stream", status=2).stderr


def test_sinter_discards_doubtful_shots():
    decoders = {"all": cavity.sinter.Decoder(min_gap=0), **cavity.sinter.post_selecting_decoders()}
    task = sinter.Task(circuit=memory(distance=3, rounds=3, p=0.01))
    stats = sinter.collect(
        num_workers=1,
        tasks=[task],
        decoders=["all", "cavity-gap-4"],
        custom_decoders=decoders,
        max_shots=4000,
    )
    everything, selected = sorted(stats, key=lambda stat: stat.decoder)
    assert everything.discards == 0
    assert 400 < selected.discards < 2400
    assert 4 * selected.errors < everything.errors


@pytest.mark.parametrize("name", ["rates.json", "rates.csv"])
def test_a_simulated_curve_is_the_same_however_it_is_run(tmp_path, name):
    circuit = memory(distance=3, rounds=3, p=0.01)
    whole = cavity.simulate(circuit, confidence=True, errors=200, threads=1)
    assert whole.min_gap.tolist() == list(range(len(whole.points)))
    assert whole.rejected == pytest.approx(1 - whole.frames / whole.frames[0])
    assert whole.frame_errors[0] == 200
    assert whole.fer[4] < whole.fer[0] / 4
    cavity.simulate(circuit, confidence=True, errors=70).save(tmp_path / name)
    with ThreadPoolExecutor(2) as pool:
        resumed = cavity.simulate(circuit, confidence=True, errors=200, resume=tmp_path / name, executor=pool)
    assert (resumed.frames.tolist(), resumed.frame_errors.tolist()) == (
        whole.frames.tolist(),
        whole.frame_errors.tolist(),
    )
    assert whole.plot().get_xlabel() == "share of shots rejected"
    with pytest.raises(cavity.InputError, match="cannot resume"):
        cavity.simulate(circuit, resume=whole)
