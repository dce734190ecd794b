"""Priors that differ by shot, heralds, a model's own numbering, learned priors and the decoder's summary."""

import gzip
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import stim
from quantum_models import meets_its_events, memory, mistakes, sample, with_heralds

import cavity
from cavity import SyndromeDecoder


def erase(decoder, model, shots, count):
    """Shots in which `count` columns have happened with probability 1/2, and the matrix that says which."""
    random = np.random.default_rng(1)
    rows = np.repeat(np.arange(shots), count)
    columns = random.choice(decoder.column_count, len(rows), p=decoder.priors / decoder.priors.sum())
    shape = shots, decoder.column_count
    coins = scipy.sparse.csr_array((random.integers(0, 2, len(rows)), (rows, columns)), shape)
    events, flips = sample(model, shots)
    return (
        events ^ (coins @ decoder.check_matrix.T).toarray() % 2,
        flips ^ (coins @ decoder.observable_matrix.T).toarray() % 2,
        scipy.sparse.coo_array((np.full(len(rows), 0.5), (rows, columns)), shape),
    )


@pytest.mark.parametrize("rounds", [3, 150])
def test_every_form_of_changes_gives_what_whole_rows_do(rounds):
    circuit = memory(distance=3, rounds=rounds)
    decoder = SyndromeDecoder.from_dem(circuit)
    events, _, erased = erase(decoder, circuit, 130 if rounds == 3 else 12, rounds)
    erased.data = np.array([0.5, 0, 0.9, 0.1])[erased.col % 4]
    rows = np.tile(decoder.priors, (len(events), 1))
    rows[erased.row, erased.col] = erased.data
    expected = decoder.decode(events, priors=rows, confidence=True)
    assert meets_its_events(decoder, expected, events)
    assert not expected.corrections[rows == 0].any()
    dictionaries = [{j: row[j] for j in np.flatnonzero(row != decoder.priors)} for row in rows]
    with ThreadPoolExecutor(2) as pool:
        for changes in erased, (erased.row[::-1], erased.col[::-1], erased.data[::-1]), dictionaries:
            result = decoder.decode(events, prior_changes=changes, confidence=True, executor=pool)
            assert np.array_equal(result.corrections, expected.corrections)
            assert np.array_equal(result.gap, expected.gap)


def test_erased_y_errors_do_not_mislead_the_bases():
    circuit = memory(p=0.001)
    decoder = SyndromeDecoder.from_dem(circuit)
    events, flips, erased = erase(decoder, circuit, 3000, 55)
    ours, osd = (
        mistakes(SyndromeDecoder.from_dem(circuit, method).decode(events, prior_changes=erased), flips).sum()
        for method in ("auto", "bp-osd")
    )
    assert ours < osd + 3 * np.sqrt(osd)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({3: 0.5}, "column 3, but there are only 3"),
        ({0: 1.5}, "between 0 and 1"),
        ([{}, {}], "each of 1 shots"),
        (([1], [0], 0.5), "names shot 1"),
        (([0, 0], [1, 1], [0.5, 0.4]), "two priors"),
        (([0, 0], [0, 1, 2], 0.5), "unlike shapes"),
        (scipy.sparse.csr_array((1, 4)), "shape"),
        (np.full((1, 3), 0.5), "full rows go to priors"),
    ],
)
def test_bad_changes_are_named(changes, message):
    with pytest.raises(cavity.InputError, match=message):
        SyndromeDecoder([[1, 1, 0], [0, 1, 1]], 0.1).decode([[1, 0]], prior_changes=changes)


def test_a_changed_mechanism_is_merged_with_its_equals():
    decoder = SyndromeDecoder.from_dem("error(0.1) D0\nerror(0.01) D0 L0\nerror(0.2) D0")
    result = decoder.decode([[1]] * 3, mechanism_changes=[{0: 0}, {0: 0.3, 2: 0.25}, {0: 0, 2: 0}])
    assert result.weight == pytest.approx(np.log([0.8 / 0.2, 0.6 / 0.4, 99]))
    assert decoder.decode([[1], [1]], mechanism_changes=[{0: 0.5}, {}]).errors.tolist() == [
        [1, 0, 0],
        [0, 0, 1],
    ]


@pytest.mark.parametrize(
    ("channel", "arguments"),
    [("HERALDED_ERASE", 0.02), ("HERALDED_PAULI_CHANNEL_1", [0.001, 0.012, 0.002, 0.005])],
)
def test_heralds_become_priors_and_lose_nothing(channel, arguments):
    circuit = with_heralds(memory(distance=3, rounds=3, p=0.002), channel, arguments)
    decoder = SyndromeDecoder.from_dem(circuit)
    assert decoder.summary()["heralds"] == circuit.num_detectors - 24
    events, flips = sample(circuit, 6000)
    result = decoder.decode(events)
    assert meets_its_events(decoder, result, events)
    as_checks = SyndromeDecoder.from_dem(circuit, "bp-osd", osd_order=10).decode(events, soft=True)
    assert mistakes(result, flips).sum() < 1.15 * mistakes(as_checks, flips).sum()
    stream = decoder.stream(len(events))
    stream.push(events)
    assert (stream.finish() != flips).sum() < 1.15 * mistakes(as_checks, flips).sum()

    # A prior of 0 holds for a heralded column too.
    used = [dict.fromkeys(result.columns(shot)[:1].tolist(), 0) for shot in range(50)]
    again = decoder.decode(events[:50], prior_changes=used)
    assert not any(set(again.columns(shot)) & set(used[shot]) for shot in np.flatnonzero(again.valid))


@pytest.mark.parametrize("method", ["bp-osd", "bp-lsd"])
def test_elimination_with_erasures_improves_with_the_distance(method):
    errors = []
    for distance in 3, 7:
        circuit = with_heralds(memory(distance=distance, rounds=distance, p=0.0005), "HERALDED_ERASE", 0.02)
        events, flips = sample(circuit, 1500)
        errors.append(mistakes(SyndromeDecoder.from_dem(circuit, method).decode(events), flips).sum())
    assert errors[1] <= 3 < errors[0]


def test_corrections_replay_in_stim(cli, tmp_path):
    dem = memory(distance=3, rounds=12).detector_error_model(decompose_errors=True)
    events = sample(dem, 200)[0]
    for model in dem, dem.flattened():
        decoder = pickle.loads(pickle.dumps(SyndromeDecoder.from_dem(model)))
        assert len(decoder.mechanism_columns) == dem.num_errors > decoder.column_count
        result = pickle.loads(pickle.dumps(decoder.decode(events)))
        replayed = dem.compile_sampler().sample(200, recorded_errors_to_replay=result.errors.astype(bool))
        assert np.array_equal(replayed[0], events)
        assert np.array_equal(replayed[1], result.observables)
    dem.to_file(tmp_path / "m.dem")
    stim.write_shot_data_file(
        data=events, path=tmp_path / "in.b8", format="b8", num_detectors=dem.num_detectors
    )
    cli("decode", "--dem", tmp_path / "m.dem", "--in", tmp_path / "in.b8", "--err-out", tmp_path / "e.hits")
    written = stim.read_shot_data_file(
        path=tmp_path / "e.hits", format="hits", num_measurements=dem.num_errors
    )
    assert np.array_equal(written, result.errors)


def test_of_equal_mechanisms_the_likeliest_set_is_named():
    decoder = SyndromeDecoder.from_dem("error(0.1) D0\nerror(0.3) D0\nerror(1) D1\nerror(0.8) D1")
    assert decoder.decode([[1, 0], [0, 1]]).errors.tolist() == [[0, 1, 1, 1], [0, 0, 1, 0]]


def test_the_program_reads_changes_in_any_order(cli, examples, tmp_path):
    (tmp_path / "changes.csv").write_text("shot,column,prior\n1,2,0.5\n1,0,0\n1,1,0.5\n1,2,0.5\n")
    flags = "decode", "--code", examples / "hamming.mtx", "--syndromes", "-", "--priors", 0.01
    flags += "--prior-changes", tmp_path / "changes.csv"
    checks = scipy.io.mmread(examples / "hamming.mtx")
    expected = SyndromeDecoder(checks, 0.01).decode(
        [[1, 0, 0]] * 2, prior_changes=[{}, {0: 0, 1: 0.5, 2: 0.5}]
    )
    assert expected.columns(0).tolist() != expected.columns(1).tolist()
    assert cli(*flags, stdin="100\n100\n").stdout.split() == [
        "".join(map(str, row)) for row in expected.corrections
    ]
    assert "names shot 1, but there are only 1" in cli(*flags, stdin="100\n", status=2).stderr


def with_priors(dem, prior_of):
    return re.sub(r"error\((.*?)\)", lambda found: f"error({prior_of(float(found[1]))})", str(dem))


@pytest.mark.parametrize(
    "circuit",
    [
        memory(distance=3, rounds=8, p=0.004),
        stim.Circuit.generated(
            "repetition_code:memory",
            distance=7,
            rounds=6,
            before_round_data_depolarization=0.06,
            before_measure_flip_probability=0.01,
        ),
    ],
    ids=["circuit", "phenomenological"],
)
def test_priors_are_learned_from_uniform_ones(circuit):
    dem = circuit.detector_error_model(decompose_errors=True)
    truth = SyndromeDecoder.from_dem(dem).priors
    events = sample(dem, 10_000)[0]
    learned = cavity.learn_priors(with_priors(dem, lambda _: 0.003), events)
    assert np.sqrt(np.average(np.log(learned.priors / truth) ** 2, weights=truth)) < 0.2
    assert learned.priors.sum() == pytest.approx(truth.sum(), rel=0.03)
    written = stim.DetectorErrorModel(learned.dem)
    assert with_priors(written.flattened(), lambda _: 0) == with_priors(dem.flattened(), lambda _: 0)
    assert SyndromeDecoder.from_dem(written).priors == pytest.approx(learned.priors)


def test_copies_that_differ_are_not_pooled():
    truth = np.random.default_rng(1).choice([0.005, 0.05], 30)
    lines = [f"error({p}) D{i} D{(i + 1) % 30}" for i, p in enumerate(truth)]
    dem = stim.DetectorErrorModel("\n".join(lines))
    learned = cavity.learn_priors(with_priors(dem, lambda _: 0.02), sample(dem, 10_000)[0])
    assert learned.priors == pytest.approx(truth, rel=0.5)


def test_learning_keeps_what_it_cannot_see_and_repeats(cli, tmp_path):
    text = "error(0.3) D0\nerror(0) D0 D1\nerror(0.01) L0\nerror(0.6) D1\n"
    text += "repeat 1000000000 {\nshift_detectors(1) 0\n}\ndetector D2"
    events = np.array([[1, 1, 0]] * 100 + [[0, 1, 0]] * 800 + [[0, 0, 0]] * 100 + [[0, 0, 1]] * 7, np.uint8)
    learned = cavity.learn_priors(text, events)
    assert learned.priors == pytest.approx([0.1, 0, 0.01, 0.9], abs=1e-3)
    assert learned.unexplained == 7
    assert np.array_equal(
        cavity.learn_priors(SyndromeDecoder.from_dem(text), events, threads=2).priors, learned.priors
    )
    (tmp_path / "m.dem").write_text(text)
    np.savetxt(tmp_path / "in.01", events, "%d", "")
    done = cli("learn-priors", "--dem", tmp_path / "m.dem", "--in", tmp_path / "in.01")
    assert done.stdout == learned.dem
    assert "7 of the 1007 shots" in done.stderr
    with pytest.raises(cavity.InputError, match="no correction explains any"):
        cavity.learn_priors(text, events[-7:])


def test_learned_priors_do_as_well_as_googles(shared_data):
    stem = shared_data / "qec/sycamore/d5_r05"
    flips = np.loadtxt(f"{stem}.obs.01.gz", np.uint8)[::2, None]
    events = np.frombuffer(gzip.decompress(stem.with_suffix(".dets.b8.gz").read_bytes()), np.uint8).reshape(
        20_000, -1
    )
    fitted = gzip.decompress(stem.with_suffix(".even.dem.gz").read_bytes()).decode()
    learned = cavity.learn_priors(with_priors(fitted, lambda _: 0.002), events[1::2], packed=True, threads=2)
    ours, theirs = (
        mistakes(decoder.decode(events[::2], packed=True), flips)
        for decoder in (learned.decoder, SyndromeDecoder.from_dem(fitted))
    )
    assert ours.sum() < theirs.sum() + 2 * np.sqrt((ours != theirs).sum())


def test_a_summary_says_what_the_decoder_will_do(cli, tmp_path):
    def fields(model, *names):
        summary = SyndromeDecoder.from_dem(model).summary()
        return tuple(summary[name] for name in names)

    assert fields(memory(), "bases", "solver", "gaps", "shot_window") == (2, "matching", "matching", 0)
    assert fields(memory("color_code:memory_xyz"), "solver", "gaps") == ("relay", "search")
    assert fields(memory(p=0.02), "consults_bp_first") == (True,)
    assert fields(memory(rounds=100), "shot_window")[0] > 0
    assert fields(memory(rounds=10**6), "columns", "rounds", "solver") == (None, 10**6 + 1, "matching")
    hamming = [[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]]
    assert SyndromeDecoder(hamming, 0.1).summary()["heralds"] == 0
    assert fields("error(0.1) L0\nerror(0.1) D0", "undetectable_errors") == (1,)
    memory().detector_error_model().to_file(tmp_path / "m.dem")
    report = json.loads(cli("inspect", tmp_path / "m.dem", "--format", "json").stdout)
    assert report == SyndromeDecoder.from_dem(tmp_path / "m.dem").summary()


def test_a_stream_protects_an_observable_that_runs_along_time():
    """A ring of checks is measured in each round, and the observable is the parity of the first round's."""
    lines = [f"error(0.04) D{i} L0" for i in range(6)]
    ring = [f"error(0.04) D{i} D{(i + 1) % 6}" for i in range(6)]
    lines += [
        "repeat 40 {",
        *ring,
        *(f"error(0.04) D{i} D{i + 6}" for i in range(6)),
        "shift_detectors 6",
        "}",
    ]
    dem = stim.DetectorErrorModel("\n".join([*lines, *(f"error(0.04) D{i}" for i in range(6))]))
    events, flips = sample(dem, 2000)
    for model in dem, dem.flattened():
        stream = SyndromeDecoder.from_dem(model).stream(len(events))
        stream.push(events)
        assert np.array_equal(stream.finish(), flips)
