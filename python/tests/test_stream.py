import pickle
import re
import subprocess

import numpy as np
import pytest
import stim
from locations import PROGRAM

import cavity
from cavity import InputError, SyndromeDecoder


def memory(code, distance, rounds, p):
    noise = dict.fromkeys(["after_clifford_depolarization", "before_measure_flip_probability"], p)
    return stim.Circuit.generated(code, distance=distance, rounds=rounds, **noise).detector_error_model()


def sampled(dem, shots):
    return dem.compile_sampler(seed=1).sample(shots)[:2]


def streamed(decoder, events, part=10**9, **options):
    stream = decoder.stream(len(events), **options)
    for start in range(0, events.shape[1], part):
        stream.push(events[:, start : start + part])
    assert stream.valid.all()
    return stream.finish()


def without_coordinates(dem):
    return re.sub(r"detector\(.*\n?|(?<=shift_detectors)\(.*\)", "", str(dem))


SURFACE = memory("surface_code:rotated_memory_z", 3, 40, 0.003)
REPETITION = memory("repetition_code:memory", 5, 20, 0.02)


@pytest.mark.parametrize(
    "dem",
    [SURFACE, memory("repetition_code:memory", 9, 60, 0.04), memory("color_code:memory_xyz", 3, 30, 0.001)],
    ids=["surface", "repetition", "colour"],
)
def test_the_default_window_makes_about_the_errors_of_whole_decoding(dem):
    events, flips = sampled(dem, 2000)
    decoder = SyndromeDecoder.from_dem(dem)
    assert decoder.stream().window < decoder.stream().round_count / 2
    whole = (decoder.decode(events).observables != flips).sum()
    assert 30 < (streamed(decoder, events, 50) != flips).sum() <= 1.2 * whole + 10


@pytest.mark.parametrize(
    "form",
    [str, lambda dem: dem.flattened(), without_coordinates, lambda dem: without_coordinates(dem.flattened())],
    ids=["loops", "coordinates", "bare loops", "order"],
)
def test_rounds_are_found(form):
    stream = SyndromeDecoder.from_dem(form(SURFACE)).stream(window=4, commit=1)
    assert stream.round_count in (40, 41)
    stream.push(np.zeros(4 + 8 * 20, bool))
    assert stream.committed_rounds in (17, 18)
    stream.push(np.zeros(stream.wanted_detectors, bool))
    assert stream.wanted_detectors == 8


def test_detectors_need_not_come_in_the_order_of_time():
    dem = SURFACE.flattened()
    new = np.argsort(
        np.argsort(np.arange(dem.num_detectors) + np.random.default_rng(1).uniform(0, 30, dem.num_detectors))
    )
    decoder = SyndromeDecoder.from_dem(re.sub(r"D(\d+)", lambda found: f"D{new[int(found[1])]}", str(dem)))
    events, flips = sampled(dem, 500)
    moved = events[:, np.argsort(new)]
    assert decoder.stream().round_count == 41
    answers = streamed(decoder, moved, 7)
    assert (answers != flips).sum() <= (streamed(SyndromeDecoder.from_dem(dem), events) != flips).sum() + 5
    assert np.array_equal(streamed(pickle.loads(pickle.dumps(decoder)), moved), answers)

    bare = SyndromeDecoder(decoder.check_matrix, decoder.priors, observables=decoder.observable_matrix)
    times = np.array([place[2] for place in dem.get_detector_coordinates().values()])[np.argsort(new)]
    assert np.array_equal(streamed(bare, moved, rounds=times), answers)


def test_a_bicycle_model_has_the_rounds_of_its_circuit(shared_data):
    decoder = SyndromeDecoder.from_dem(shared_data / "qec" / "bb72_p0.001_z.dem.gz")
    stream = decoder.stream(window=3)
    assert (stream.round_count, stream.wanted_detectors) == (7, 3 * 36)


def test_a_trillion_rounds_stay_folded_and_pickle():
    decoder = SyndromeDecoder.from_dem(memory("repetition_code:memory", 3, 10**12, 0.01))
    assert "folded" in repr(decoder) and "check_count" in decoder._repr_html_()
    stream = decoder.stream(2)
    events = np.random.default_rng(1).random((2, 20_000)) < 0.05
    stream.push(events[:, :10_001])
    saved = pickle.dumps(stream)
    assert len(saved) < 10_000
    for each in (stream, restored := pickle.loads(saved)):
        each.push(events[:, 10_001:])
    assert restored.committed_rounds == stream.committed_rounds > 9_990
    assert np.array_equal(restored._stream.checkpoint(), stream._stream.checkpoint())
    with pytest.raises(InputError, match="only a stream can decode it"):
        _ = decoder.priors
    with pytest.raises(InputError, match="saved state is damaged"):
        stream._stream.restore(stream._stream.checkpoint()[:-1])


def test_a_long_model_is_decoded_in_windows_and_meets_its_syndromes():
    dem = memory("surface_code:rotated_memory_z", 3, 400, 0.001)
    events, flips = sampled(dem, 200)
    decoder = SyndromeDecoder.from_dem(dem)
    for priors in (None, np.tile(decoder.priors, (200, 1))):
        found = decoder.decode(events, priors=priors)
        assert found.valid.all() and (found.observables != flips).sum() < 12
        assert np.array_equal(decoder.check_matrix @ found.corrections.T % 2, events.T)


def test_ctrl_c_ends_a_long_push(interrupted):
    stream = SyndromeDecoder.from_dem(memory("surface_code:rotated_memory_z", 3, 10**9, 0.01)).stream()
    with interrupted(0.1):
        stream.push(np.full(2_000_000, 0b0100_1001, np.uint8), packed=True)
    assert stream.pushed_detectors == 16_000_000 and stream.committed_rounds < 1_900_000


def test_shapes_follow_the_events():
    decoder = SyndromeDecoder.from_dem(REPETITION)
    events, _ = sampled(REPETITION, 1)
    expected = streamed(decoder, events)
    assert expected.shape == (1, 1)
    stream = decoder.stream()
    stream.push(np.packbits(events[0, :3], bitorder="little"), packed=True, detectors=3)
    stream.push(np.packbits(events[0, 3:19], bitorder="little"), packed=True)
    stream.push(np.packbits(events[0, 19:], bitorder="little"), packed=True)
    assert stream.valid is True and np.array_equal(stream.finish(), expected[0])
    assert SyndromeDecoder.from_dem("error(0.9) L0").stream().finish().tolist() == [[1]]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda stream: stream.push(np.zeros((2, 85))), "only 84 of the model's 84 are left"),
        (lambda stream: stream.push([0, 1]), "a row of events for each of 2 shots"),
        (lambda stream: stream.push([[2], [0]]), "only 0 and 1"),
        (lambda stream: stream.push([[1], [0]], detectors=4), "is packed=True meant"),
        (lambda stream: stream.finish(), "cannot finish yet"),
        (lambda stream: stream._decoder.stream(rounds=21), "round_size takes the number"),
        (lambda stream: stream._decoder.stream(window=3, commit=3), "the window needs at least 4"),
        (lambda _: cavity.sinter.Decoder(window=5), "give stream=True"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(misuse, message):
    stream = SyndromeDecoder.from_dem(REPETITION).stream(2)
    with pytest.raises(InputError, match=message):
        misuse(stream)
    assert stream.pushed_detectors == 0


@pytest.fixture
def command(tmp_path):
    REPETITION.to_file(tmp_path / "model.dem")
    return "decode", "--dem", tmp_path / "model.dem", "--stream"


@pytest.mark.parametrize("form", ["01", "b8", "dets", "r8"])
def test_the_program_agrees_with_python(cli, command, tmp_path, form):
    events, flips = sampled(REPETITION, 50)
    path = tmp_path / f"shots.{form}"
    stim.write_shot_data_file(data=events, path=path, format=form, num_detectors=84)
    expected = streamed(SyndromeDecoder.from_dem(REPETITION), events, window=3)
    rows = "".join(f"{row[0]}\n" for row in expected)
    assert cli(*command, "--window", 3, "--in", path).stdout == rows
    piped = cli(*command, "--window", 3, "--in", "-", "--in-format", form, stdin=path.read_bytes())
    assert piped.stdout.decode() == rows

    counted = f" {(expected != flips).sum()} logical errors"
    np.savetxt(tmp_path / "flips.01", flips, "%d")
    assert counted in cli(*command, "--window", 3, "--in", path, "--obs-in", tmp_path / "flips.01").stdout
    stim.write_shot_data_file(
        data=np.c_[events, flips], path=path, format=form, num_detectors=84, num_observables=1
    )
    assert counted in cli(*command, "--window", 3, "--in", path, "--appended-observables").stdout


def test_the_program_answers_before_the_shot_ends(command):
    flags = "--window", "4", "--commit", "2", "--in", "-", "--in-format", "01", "--commits", "-"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([PROGRAM, *command, *flags], text=True, bufsize=1, **pipes) as process:
        process.stdin.write("0001\n0000\n0000\n0000\n")
        assert process.stdout.readline() == "shot,rounds,valid,observables\n"
        assert process.stdout.readline() == "0,2,true,L0\n"
        process.stdin.write("0000\n0000\n")
        assert process.stdout.readline() == "0,4,true,L0\n"
        assert "expected 84 detectors, but shot 1 ends after 24" in process.communicate()[1]


@pytest.mark.parametrize(
    ("flags", "events", "message"),
    [
        ([], "0" * 85, "<stdin>:1: shot 1 has all its 84 detectors, but the line goes on"),
        ([], "0000\r\n00x0", "<stdin>:2: expected the events of a stream as the digits 0 and 1, but got 'x'"),
        (["--window", "1"], "", "the window needs at least 2"),
        (["--priors", "0.1"], "", "not --priors"),
        (["--commits", "-", "--format", "json"], "", "--commits needs a destination of its own"),
    ],
)
def test_the_program_refuses_and_writes_nothing(cli, command, tmp_path, flags, events, message):
    out = tmp_path / "rows.01"
    done = cli(*command, "--in", "-", "--in-format", "01", "--out", out, *flags, stdin=events, status=2)
    assert message in done.stderr and not out.exists()
