"""Stim writes shots in each of its formats, and reads ours."""

import json

import numpy as np
import pytest
import stim

from cavity import SyndromeDecoder

FORMATS = ["01", "b8", "dets", "hits", "r8", "ptb64"]


class Experiment:
    """Its 40 detectors fill five bytes, so that an appended observable takes a sixth."""

    def __init__(self, folder):
        self.folder = folder
        self.circuit = stim.Circuit.generated(
            "surface_code:rotated_memory_z", distance=3, rounds=5, after_clifford_depolarization=0.005
        )
        self.circuit.detector_error_model().to_file(folder / "m.dem")
        self.events, self.flips = self.circuit.compile_detector_sampler(seed=1).sample(
            640, separate_observables=True
        )
        self.predicted = SyndromeDecoder.from_dem(folder / "m.dem").decode(self.events).observables
        self.summary = {"shots": 640, "logical_errors": (self.predicted != self.flips).sum()}
        self.decode = "decode", "--dem", folder / "m.dem"

    def write(self, name, detectors=False, observables=False):
        parts = [self.events] * detectors + [self.flips] * observables
        counts = {"num_detectors": 40 * detectors, "num_observables": 1 * observables}
        stim.write_shot_data_file(
            data=np.hstack(parts), path=self.folder / name, format=name.split(".")[1], **counts
        )
        return self.folder / name


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return Experiment(tmp_path_factory.mktemp("shots"))


def summary_of(done):
    return {key: json.loads(done.stdout)[key] for key in ("shots", "logical_errors")}


@pytest.mark.parametrize("first", range(6), ids=FORMATS)
def test_each_file_goes_by_its_own_name(cli, experiment, first):
    events, flips, out = (FORMATS[(first + step) % 6] for step in range(3))
    files = "--in", experiment.write(f"d.{events}", detectors=True), "--out", experiment.folder / f"p.{out}"
    files += "--obs-in", experiment.write(f"o.{flips}", observables=True)
    assert summary_of(cli(*experiment.decode, *files, "--format", "json")) == experiment.summary
    predicted = stim.read_shot_data_file(path=files[3], format=out, num_observables=1)
    assert np.array_equal(predicted, experiment.predicted)


@pytest.mark.parametrize("format", FORMATS)
def test_appended_observables(cli, experiment, format):
    decode = *experiment.decode, "--in", experiment.write(f"both.{format}", True, True), "--format", "json"
    assert summary_of(cli(*decode, "--appended-observables")) == experiment.summary
    if format != "dets":
        assert "--appended-observables" in cli(*decode, status=2).stderr


def test_b8_that_only_looks_appended(cli, experiment):
    decode = *experiment.decode, "--in", experiment.write("both.b8", True, True), "--format", "json"
    assert json.loads(cli(*decode, "--appended-observables", "no").stdout)["shots"] == 640 * 6 // 5


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "dets"])
def test_long_rows(cli, tmp_path, format):
    """Each check is one column, so a correction is its syndrome."""
    rows = np.random.default_rng(1).random((128, 600)) < 0.003
    rows[:4] = np.eye(600)[[254, 255, 344, 599]]
    entries = "".join(f"{i} {i}\n" for i in range(1, 601))
    (tmp_path / "h.mtx").write_text(
        "%%MatrixMarket matrix coordinate pattern general\n600 600 600\n" + entries
    )
    theirs, ours = tmp_path / f"in.{format}", tmp_path / f"out.{format}"
    stim.write_shot_data_file(data=rows, path=theirs, format=format, num_detectors=600)
    cli("decode", "--code", tmp_path / "h.mtx", "--syndromes", theirs, "--priors", 0.01, "-o", ours)
    assert ours.read_bytes() == theirs.read_bytes()


@pytest.mark.parametrize("start", [b"\x1f\x8b", b"\x1f\x8b\x08"])
def test_b8_on_standard_input_that_starts_like_gzip(cli, experiment, start):
    shots = start.ljust(5, b"\0") + experiment.write("d.b8", detectors=True).read_bytes()
    done = cli(*experiment.decode, "--in", "-", "--in-format", "b8", "--format", "json", stdin=shots)
    assert json.loads(done.stdout)["shots"] == 641


def test_ptb64_needs_whole_groups(cli, examples, tmp_path):
    files = "--dem", examples / "repetition.dem", "--in", examples / "repetition.dets"
    assert (
        "groups of 64, but there are 5"
        in cli("decode", *files, "--out", tmp_path / "p.ptb64", status=2).stderr
    )
    assert not any(tmp_path.iterdir())
