import csv
import gzip
import json

import numpy as np
import pytest
import stim

from cavity import SyndromeDecoder


@pytest.fixture
def hamming(cli, examples):
    def run(*arguments, **keywords):
        return cli("decode", "--code", examples / "hamming.mtx", "--syndromes", "-", *arguments, **keywords)

    return run


def test_the_example(cli, examples):
    files = "--dem", examples / "repetition.dem", "--in", examples / "repetition.dets"
    assert cli("decode", *files).stdout.split() == ["0", "1", "0", "1", "1"]
    assert "0 logical errors" in cli("decode", *files, "--obs-in", files[-1]).stdout


@pytest.mark.parametrize(("in_format", "out_format"), [("b8", "01"), ("01", "b8"), ("dets", "dets")])
def test_streams_what_stim_writes(cli, tmp_path, in_format, out_format):
    circuit = stim.Circuit.generated(
        "repetition_code:memory", distance=4, rounds=2, before_round_data_depolarization=0.15
    )
    dem = circuit.detector_error_model()
    dem.to_file(tmp_path / "dem")
    events, flips, _ = dem.compile_sampler(seed=1).sample(40_000)  # Several blocks.
    stim.write_shot_data_file(data=events, path=tmp_path / "in", format=in_format, num_detectors=9)
    stim.write_shot_data_file(data=flips, path=tmp_path / "flips", format=in_format, num_observables=1)
    done = cli(
        *("decode", "--dem", tmp_path / "dem", "--in", "-", "--in-format", in_format, "--threads", 1),
        *(
            "--obs-in",
            tmp_path / "flips",
            "--out",
            tmp_path / "out",
            "--out-format",
            out_format,
            "--format",
            "json",
        ),
        stdin=gzip.compress((tmp_path / "in").read_bytes(), 1),
    )
    predicted = stim.read_shot_data_file(path=tmp_path / "out", format=out_format, num_observables=1)
    assert np.array_equal(predicted, SyndromeDecoder.from_dem(dem).decode(events).observables)
    summary = json.loads(done.stdout)
    assert (summary["shots"], summary["invalid"]) == (40_000, 0)
    assert 0 < summary["logical_errors"] == (predicted != flips).sum() < flips.sum()


def test_a_matrix_gives_corrections(hamming, tmp_path):
    assert hamming("--priors", 0.01, stdin="110\n0 0 1\n").stdout == "0010000\n0001000\n"
    assert json.loads(hamming("--priors", 0.01, "--format", "json", stdin="110\n000").stdout)[
        "corrections"
    ] == [[2], []]
    (tmp_path / "priors").write_text("0.5 0.5 0 0 0 0 0\n0 0 0 0.5 0 0 0.5\n")
    assert hamming("--priors", tmp_path / "priors", stdin="110\n110\n").stdout == "1100000\n0001001\n"
    assert (
        "3 shots, but it has 2"
        in hamming("--priors", tmp_path / "priors", stdin="110\n" * 3, status=2).stderr
    )


def test_shots_without_a_solution_are_flagged_and_counted(hamming, tmp_path):
    (tmp_path / "priors").write_text("0.1\n" + "0\n" * 6)
    done = hamming("--priors", tmp_path / "priors", "--format", "csv", stdin="100\n010\n")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["valid"], row["columns"]) for row in rows] == [("true", "0"), ("false", "")]
    assert "no correction was found for these shots, counted from 0: 1" in done.stderr
    summary = json.loads(
        hamming("--priors", tmp_path / "priors", "--format", "json", stdin="100\n010\n").stdout
    )
    assert (summary["invalid"], summary["invalid_shots"]) == (1, [1])


@pytest.mark.parametrize(
    ("events", "flips", "message"),
    [
        (bytes(5), bytes(2), "expected 2 bytes in each shot, for 16 detectors, but shot 3 has 1"),
        (bytes(6), bytes(2), "expected a row for each of 3 shots, but it has 2"),
        (bytes(6), bytes(4), "expected a row for each of 3 shots, but it has more"),
        (b"0000000000000001\n" * 2, bytes(2), "this is text in the format 01"),
    ],
)
def test_a_bad_shot_file_leaves_the_old_output(cli, examples, tmp_path, events, flips, message):
    for name, content in ("in.b8", events), ("flips.b8", flips), ("out", b"old"):
        (tmp_path / name).write_bytes(content)
    files = "--in", tmp_path / "in.b8", "--obs-in", tmp_path / "flips.b8", "--out", tmp_path / "out"
    assert message in cli("decode", "--dem", examples / "repetition.dem", *files, status=2).stderr
    assert (tmp_path / "out").read_bytes() == b"old"


def test_bad_usage(cli, hamming):
    assert "either --dem" in cli("decode", status=2).stderr
    assert "give --in-format" in cli("decode", "--dem", "a.dem", "--in", "shots", status=2).stderr
    assert "s.npy: shots are b8, 01" in cli("decode", "--dem", "a.dem", "--in", "s.npy", status=2).stderr
    assert "cannot write e.dets" in hamming("--priors", 0.1, "--out", "e.dets", status=2).stderr
    assert "needs --priors" in hamming(status=2).stderr
    assert "between 0 and 1" in hamming("--priors", 2, status=2).stderr
    assert (
        "option of auto and relay"
        in hamming("--priors", 0.1, "--method", "bp", "--solutions", 3, status=2).stderr
    )
