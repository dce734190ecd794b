"""`device="cuda"` through every interface. The kernels' own tests are in C++."""

import gzip
import json
import os
import pickle
import subprocess

import numpy as np
import pytest
import sinter
import stim
from locations import PROGRAM

import cavity
from cavity import SyndromeDecoder, codes

# A surface code would be matched, on the processor.
CIRCUIT = stim.Circuit.generated(
    "color_code:memory_xyz", distance=5, rounds=5, after_clifford_depolarization=0.003
)
WIFI = "wifi:n=648,rate=1/2"


@pytest.fixture(scope="module")
def gpu():
    try:
        return cavity._core.gpu_name()
    except cavity.InputError as cause:
        pytest.skip(str(cause))


@pytest.mark.parametrize(
    "job",
    [
        ["decode", "--dem", "repetition.dem", "--in", "repetition.dets"],
        ["simulate", "--dem", "repetition.dem"],
        ["simulate", "--code", WIFI, "--ebn0", "2"],
    ],
)
def test_an_absent_gpu_is_refused(job, examples, tmp_path):
    command = [PROGRAM, *job, "--device", "cuda", "-o", tmp_path / "out.json"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=examples, env=hidden, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "the device cuda needs" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_trellis_code_has_no_gpu_decoder():
    code = codes.load("lte:k=40")
    with pytest.raises(cavity.InputError, match="cuda is for LDPC codes"):
        code.decode(np.ones(code.n), device="cuda")


def assert_same_corrections(dem, events):
    on_card = pickle.loads(pickle.dumps(SyndromeDecoder.from_dem(dem, device="cuda")))
    expected = SyndromeDecoder.from_dem(dem).decode(events, threads=0, packed=True)
    found = on_card.decode(events, packed=True)
    assert np.array_equal(found.iterations, expected.iterations)
    assert all(np.array_equal(found.columns(shot), expected.columns(shot)) for shot in range(len(events)))


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("shots", [0, 1, 1000])
def test_corrections_are_those_of_the_processor(shots):
    events = CIRCUIT.compile_detector_sampler(seed=1).sample(shots, bit_packed=True)
    assert_same_corrections(CIRCUIT.detector_error_model(), events)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", ["bb144_p0.003_z", "bb144_p0.003_xyz"])
def test_real_models_get_the_processors_corrections(name, shared_data):
    dem = stim.DetectorErrorModel(gzip.decompress((shared_data / f"qec/{name}.dem.gz").read_bytes()).decode())
    assert_same_corrections(dem, dem.compile_sampler(seed=1).sample(10_000, bit_packed=True)[0])


@pytest.mark.usefixtures("gpu")
def test_frames_are_those_of_the_processor():
    code = codes.load(WIFI)
    llrs = codes.transmit(np.zeros((3000, code.n), np.uint8), ebn0_db=1.5, rate=0.5)
    expected, found = code.decode(llrs), code.decode(llrs.astype(np.float64), device="cuda")
    assert 0 < expected.valid.mean() < 1
    assert np.array_equal(found.llrs, expected.llrs)
    assert np.array_equal(found.iterations, expected.iterations)
    llrs[2000, 3] = np.nan
    with pytest.raises(cavity.InputError, match="LLR 3 of frame 2000 is NaN"):
        code.decode(llrs, device="cuda")


@pytest.mark.usefixtures("gpu")
def test_a_simulation_goes_on_from_one_device_on_the_other(cli, tmp_path):
    cli("simulate", "--code", WIFI, "--ebn0", "1.5,2", "--errors", 20, "-o", tmp_path / "run.json")
    resumed = cavity.simulate(WIFI, errors=50, device="cuda", resume=tmp_path / "run.json")
    whole = json.loads(
        cli("simulate", "--code", WIFI, "--ebn0", "1.5,2", "--errors", 50, "--format", "json").stdout
    )
    assert list(resumed.frames) == [point["frames"] for point in whole["points"]]


@pytest.mark.usefixtures("gpu")
def test_a_long_decode_can_be_interrupted(interrupted):
    code = codes.load(WIFI)
    noise = np.random.default_rng(1).normal(0, 3, (10, code.n))
    with interrupted(0.5):
        code.decode(noise, device="cuda", max_iter=10**9, early_stop=False)
    assert code.decode(np.ones(code.n), device="cuda").valid


@pytest.mark.usefixtures("gpu")
def test_sinter_collects_on_the_gpu():
    decoders = cavity.sinter.cuda_decoders()
    tasks = [sinter.Task(circuit=CIRCUIT)]
    stats = sinter.collect(
        num_workers=2, tasks=tasks, decoders=list(decoders), custom_decoders=decoders, max_shots=500
    )
    assert len(stats) == 4
    assert all(stat.shots == 500 and stat.errors < 40 for stat in stats)
