import csv
import json
import pickle

import numpy as np
import pytest

import cavity
from cavity import codes


def test_command_and_python_agree(cli):
    flags = "--lambda", "2:.38354, 3:.04237, 4:.57409", "--rho", "5:.24123,6:.75877"
    printed = json.loads(cli("threshold", *flags, "--format", "json").stdout)
    found = codes.threshold(lambda_={2: 0.38354, 3: 0.04237, 4: 0.57409}, rho={5: 0.24123, 6: 0.75877})
    assert printed.pop("seconds") > 0
    assert printed == pytest.approx(vars(pickle.loads(pickle.dumps(found))))
    assert found.threshold == found.stability_bound == pytest.approx(0.9116, abs=5e-5)
    assert found.shannon_ebn0_db == pytest.approx(0.187, abs=5e-4)


def test_table_gives_noise_and_decibels(cli):
    assert "sigma = 0.8809, Eb/N0 = 1.101 dB" in cli("threshold", "--regular", "3,6").stdout
    assert "p = 0.42944" in cli("threshold", "--regular", "3,6", "--channel", "bec").stdout


def test_turbo_pinch_off():
    assert codes.threshold("lte:k=6144").ebn0_db == pytest.approx(-0.07, abs=0.05)


def test_matrix_files(shared_data):
    matrices = shared_data / "fec" / "matrices"
    mackay = codes.threshold(matrices / "MACKAY_504_1008.alist", channel="bec")
    assert mackay.threshold == pytest.approx(0.42944, abs=1e-5)
    assert mackay.ebn0_db is None
    punctured = codes.threshold(codes.load(matrices / "AR4JA_4096_8192.qc"), channel="bec")
    assert (punctured.rate, punctured.threshold) == pytest.approx((0.5, 0.4387), abs=1e-4)


@pytest.mark.parametrize("name", ["nr:k=8448,n=12672", "nr:k=3001,n=8999", "dvbs2:n=16200,rate=2/3"])
def test_real_decoders_turn_at_the_threshold(name):
    p = codes.threshold(name, channel="bec").threshold
    rates = cavity.simulate(name, p=[0.93 * p, 1.05 * p], channel="bec", frames=8, max_iter=150, threads=1)
    assert rates.fer.tolist() == [0, 1]


def test_chart_formats_agree(cli):
    flags = "exit-chart", "--code", "wifi:n=648,rate=1/2", "--channel", "bec", "--p", 0.55, "--max-iter", 5
    printed = json.loads(cli(*flags, "--format", "json").stdout)
    chart = codes.exit_chart("wifi:n=648,rate=1/2", channel="bec", p=0.55, max_iter=5)
    assert (printed["open"], tuple(printed["stall"])) == (chart.open, chart.stall)
    assert printed["curves"]["check"]["extrinsic"] == chart.curves["check"][:, 1].tolist()
    done = cli(*flags, "--format", "csv")
    steps = [row for row in csv.DictReader(done.stdout.splitlines()) if row["series"] == "trajectory"]
    assert [float(row["extrinsic"]) for row in steps] == chart.trajectory[:, 1].tolist()
    assert "the tunnel is closed" in done.stderr
    assert "the tunnel is closed" in cli(*flags).stdout


def test_plot_draws_a_staircase():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    chart = pickle.loads(pickle.dumps(codes.exit_chart("regular:3,6,n=2000", ebn0_db=2)))
    upper, lower, steps = (line.get_xydata() for line in chart.plot(figure.subplots()).lines)
    np.testing.assert_array_equal(upper, chart.curves["variable"])
    np.testing.assert_array_equal(lower[:, ::-1], chart.curves["check"])
    assert (np.diff(steps, axis=0) == 0).any(axis=1).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give one of"),
        (["--lambda", "3"], "together with --rho"),
        (["--regular", "3"], "two degrees"),
        (["--regular", "3,6", "--code", "lte:k=40"], "give one of"),
    ],
)
def test_bad_flags(cli, flags, message):
    assert message in cli("threshold", *flags, status=2).stderr


def test_bad_arguments():
    with pytest.raises(ValueError, match="degrees go in regular"):
        codes.threshold((3, 6))
    with pytest.raises(ValueError, match="maps each degree"):
        codes.threshold(lambda_=[0, 0.5, 0.5], rho=6)
    with pytest.raises(ValueError, match="takes its level of noise as p"):
        codes.exit_chart(regular=(3, 6), channel="bsc", ebn0_db=1)
    with pytest.raises(ValueError, match="takes its level of noise as ebn0_db"):
        codes.exit_chart(regular=(3, 6), ebn0=1)
