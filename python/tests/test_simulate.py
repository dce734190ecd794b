import json
import os
import pickle
import signal
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import stim
from locations import PROGRAM

import cavity
from cavity import simulation
from cavity._cluster import plans, workers

CODE = "wifi:n=648,rate=1/2"


def counts(points):
    keys = "frames", "frame_errors", "bit_errors", "invalid"
    return [[point[key] for key in keys] for point in points]


@pytest.fixture(scope="module")
def local():
    return cavity.simulate(CODE, [1, 1.5], errors=50, threads=1)


def test_the_program_counts_the_same(cli, local):
    done = cli("simulate", "--code", CODE, "--ebn0", "1:0.5:1.5", "--errors", 50, "--format", "json")
    points = json.loads(done.stdout)["points"]
    assert counts(points) == counts(local.points)
    assert [point["ebn0_db"] for point in points] == [1, 1.5]
    assert all(point["fer_low"] < point["fer"] < point["fer_high"] for point in points)


@pytest.mark.parametrize("name", ["run.txt", "run.json", "run.csv.gz"])
def test_the_program_resumes_from_its_own_output(cli, local, tmp_path, name):
    path = tmp_path / name
    command = "simulate", "--code", CODE, "--resume", path, "-o", path
    cli(*command, "--ebn0", "1,1.5", "--errors", 7)
    assert "seed" in cli(*command, "--seed", 1, status=2).stderr
    assert counts(cavity.simulate(CODE, errors=50, resume=path).points) == counts(local.points)
    cli(*command, "--errors", 50)
    assert counts(cavity.ErrorRates.load(path).points) == counts(local.points)


@pytest.mark.parametrize("name", ["run.txt", "run.json", "run.csv"])
def test_block_fading_is_stored_and_resumed(cli, tmp_path, name):
    path, link = tmp_path / name, {"channel": "block-fading", "blocks": 4}
    command = "simulate", "--code", CODE, "--channel", "block-fading", "--resume", path, "-o", path
    cli(*command, "--blocks", 4, "--ebn0", 6, "--errors", 7)
    assert "blocks is '4'" in cli(*command, "--blocks", 2, status=2).stderr
    with ThreadPoolExecutor(2) as pool:
        resumed = cavity.simulate(CODE, errors=30, resume=path, executor=pool, **link)
    assert resumed.setting.items() >= link.items()
    assert counts(resumed.points) == counts(cavity.simulate(CODE, 6, errors=30, **link).points)


def test_blocks_go_with_block_fading_alone(local):
    assert "blocks" not in local.setting
    for call, cause in [
        (lambda: cavity.simulate(CODE, 1, channel="block-fading"), "needs blocks"),
        (lambda: cavity.simulate(CODE, 1, channel="block-fading", blocks=649), "648 symbols"),
        (lambda: cavity.simulate(CODE, 1, blocks=2), "blocks is for"),
        (
            lambda: cavity.codes.transmit([0], ebn0_db=1, rate=1, channel="block-fading", blocks=2),
            "cannot fade",
        ),
        (lambda: cavity.codes.threshold(CODE, channel="block-fading"), "no threshold"),
        (lambda: cavity.codes.exit_chart("lte:k=40", channel="block-fading", ebn0_db=1), "no threshold"),
    ]:
        with pytest.raises(cavity.InputError, match=cause):
            call()


def test_ctrl_c_keeps_the_programs_counts():
    command = [PROGRAM, "simulate", "--code", CODE, "--ebn0", "1", "--frames", "1e12", "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        while not catches_ctrl_c(running.pid):
            time.sleep(0.01)
        time.sleep(0.2)
        running.send_signal(signal.SIGINT)
        report = json.loads(running.communicate()[0])
    assert running.returncode == 3
    assert report["interrupted"]
    again = cavity.simulate(CODE, 1, frames=report["points"][0]["frames"])
    assert counts(again.points) == counts(report["points"])


@pytest.mark.parametrize("name", ["run.txt", "run.csv.gz"])
def test_a_killed_program_resumes_from_its_finished_points(cli, tmp_path, name):
    path, words = tmp_path / name, ["simulate", "--code", CODE, "--errors", "20", "--threads", "1"]
    with subprocess.Popen([PROGRAM, *words, "--ebn0", "0,9", "-o", path]) as running:
        while not path.exists():
            assert running.poll() is None
            time.sleep(0.01)
        running.kill()
    assert cavity.ErrorRates.load(path).frame_errors.tolist() == [20, 0]
    cli(*words, "--ebn0", "0,1", "--resume", path, "-o", path)
    resumed = cavity.ErrorRates.load(path).points
    assert counts(resumed[::2]) == counts(cavity.simulate(CODE, [0, 1], errors=20).points)


def catches_ctrl_c(pid):
    with open(f"/proc/{pid}/status") as status:
        caught = next(int(line.split()[1], 16) for line in status if line.startswith("SigCgt"))
    return caught >> (signal.SIGINT - 1) & 1


def test_ctrl_c_returns_the_counts_so_far(monkeypatch, local):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr("cavity._progress.show", interrupt)
        with pytest.warns(RuntimeWarning, match="counts so far"):
            assert cavity.simulate(CODE, 1, frames=10**12).interrupted
        with pytest.warns(RuntimeWarning, match="counts so far"):
            stopped = cavity.simulate(CODE, [1, 1.5], errors=50, executor=pool)
    assert stopped.interrupted
    assert counts(cavity.simulate(CODE, errors=50, resume=stopped).points) == counts(local.points)


@pytest.mark.parametrize("channel", ["bsc", "bec"])
@pytest.mark.parametrize("all_zero", [False, True])
@pytest.mark.parametrize("code", [CODE, "lte:k=104", "conv:171,133,k=200"])
def test_a_rate_above_capacity_reports_failure(code, channel, all_zero):
    p = 0.5 if channel == "bsc" else 0.8
    assert cavity.simulate(code, p=p, channel=channel, all_zero=all_zero, frames=20).fer[0] == 1


def test_an_error_model_agrees_with_stims_sampler(cli, tmp_path):
    noise = {"after_clifford_depolarization": 0.01, "before_measure_flip_probability": 0.01}
    circuit = stim.Circuit.generated("surface_code:rotated_memory_z", distance=3, rounds=3, **noise)
    dem = circuit.detector_error_model()
    events, flips = circuit.compile_detector_sampler(seed=1).sample(20_000, separate_observables=True)
    decoder = cavity.SyndromeDecoder.from_dem(dem)
    expected = (decoder.decode(events).observables != flips).any(axis=1).sum()
    rates = cavity.simulate(decoder, frames=20_000)
    assert abs(rates.frame_errors[0] - expected) < 4 * np.sqrt(2 * expected)
    dem.to_file(tmp_path / "d3.dem")
    done = cli("simulate", "--dem", tmp_path / "d3.dem", "--frames", 20_000, "--format", "json")
    assert counts(json.loads(done.stdout)["points"]) == counts(rates.points)


def test_results_save_pickle_and_plot(local, tmp_path):
    local.save(tmp_path / "rates.csv")
    assert cavity.ErrorRates.load(tmp_path / "rates.csv").points == local.points
    assert pickle.loads(pickle.dumps(local)).points == local.points
    assert "frame_errors" in repr(local)
    assert list(local.plot().lines[0].get_ydata()) == list(local.fer)


def test_bad_arguments_name_their_cause(cli):
    for arguments, cause in [
        ({}, "ebn0_db"),
        ({"ebn0_db": 1, "channel": "bsc"}, "as p"),
        ({"ebn0_db": [1, np.nan]}, "Eb/N0 must be"),
        ({"ebn0_db": 1, "errors": 0}, "at least 1"),
        ({"ebn0_db": 1, "executor": 4}, "executor must be"),
    ]:
        with pytest.raises(cavity.InputError, match=cause):
            cavity.simulate(CODE, **arguments)
    assert "FIRST:STEP:LAST" in cli("simulate", "--code", CODE, "--ebn0", "1:3:0.5", status=2).stderr
    assert "--channel bsc or bec" in cli("simulate", "--code", CODE, "--p", 0.1, status=2).stderr


def test_a_process_pool_counts_the_same(local):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert counts(cavity.simulate(CODE, [1, 1.5], errors=50, executor=pool).points) == counts(
            local.points
        )


def test_a_dask_cluster_gives_the_local_results(client, local, examples):
    assert counts(cavity.simulate(CODE, [1, 1.5], errors=50, executor=client).points) == counts(local.points)
    code = cavity.codes.load(CODE)
    llrs = np.random.default_rng(0).normal(2, 2, (500, code.n))
    assert (code.decode(llrs, executor=client).llrs == code.decode(llrs).llrs).all()
    dem = examples / "repetition.dem"
    assert counts(cavity.simulate(dem, errors=5, executor=client).points) == counts(
        cavity.simulate(dem, errors=5).points
    )
    assert all(held == 0 for held in client.run(lambda: len(plans.plans)).values())


def test_dask_unpickles_a_plan_once_on_each_worker(client):
    class FreshOnEachLoad:
        def __reduce__(self):
            return os.urandom, (16,)

    def identify(plan, _):
        time.sleep(0.01)
        return os.getpid(), plan

    seen = set(workers.map_rows(client, FreshOnEachLoad(), identify, [np.zeros(10_000)], "rows"))
    assert 0 < len(seen) == len(dict(seen))


def test_an_interrupted_run_on_dask_resumes(client, monkeypatch):
    def interrupt_after_some(_unit, done, *_):
        if done > 0:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="counts so far"):
        patch.setattr("cavity._progress.show", interrupt_after_some)
        part = cavity.simulate(CODE, 1.5, frames=10**12, executor=client)
    assert part.interrupted and part.frames[0] > 0
    frames = int(part.frames[0]) + 5000
    resumed = cavity.simulate(CODE, frames=frames, resume=part, executor=client)
    assert counts(resumed.points) == counts(cavity.simulate(CODE, 1.5, frames=frames).points)


def test_a_killed_worker_loses_nothing_and_counts_nothing_twice(client, monkeypatch, tmp_path):
    run_range, marker = simulation._run_range, tmp_path / "killed"

    def die_once(recipe, level, first, count):
        result = run_range(recipe, level, first, count)
        if first > 0 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    expected = cavity.simulate(CODE, 1.5, frames=20_000)
    monkeypatch.setattr(simulation, "_run_range", die_once)
    assert counts(cavity.simulate(CODE, 1.5, frames=20_000, executor=client).points) == counts(
        expected.points
    )
    assert marker.exists()
