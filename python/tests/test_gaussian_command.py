import json
import runpy
import sys

import numpy as np
import pytest
import scipy.io

from cavity import gaussian

BANNER = "%%MatrixMarket matrix "
FRUSTRATED = "\n".join(",".join("1" if i == j else "0.35" for j in range(4)) for i in range(4))


def solved(cli, *arguments, **keywords):
    return json.loads(cli("solve", *arguments, "--format", "json", **keywords).stdout)


def test_means_and_variances(cli, examples):
    path = examples / "springs.mtx"
    inverse = np.linalg.inv(scipy.io.mmread(path).toarray())
    for arguments in ([path, "--variances"], [path, "--variances", "exact"], ["--variances", path]):
        answer = solved(cli, *arguments)
        assert answer["converged"] and answer["variances_exact"] and answer["residual"] < 1e-8
        assert answer["x"] == pytest.approx(inverse.sum(axis=1))
        assert answer["variances"] == pytest.approx(np.diag(inverse))
    assert set(solved(cli, path)) >= {
        "method",
        "converged",
        "iterations",
        "residual",
        "seconds",
        "x",
        "variances",
    }
    assert "approximate_variance" in cli("solve", path, "--variances", "bp").stdout
    assert cli("solve", path, "--variances", "--format", "csv").stdout.startswith("index,x,variance\n0,")


@pytest.mark.parametrize(
    ("text", "x"),
    [
        (BANNER + "coordinate real symmetric\n2 2 3\n1 1 2\n2 1 1\n2 2 3\n", [0.4, 0.2]),
        (BANNER + "coordinate integer general\n2 2 4\n1 1 2\n2 1 1\n1 2 1\n2 2 3\n", [0.4, 0.2]),
        (BANNER + "coordinate pattern symmetric\n2 2 2\n1 1\n2 2\n", [1, 1]),
        (BANNER + "array real symmetric\n2 2\n2\n1\n3\n", [0.4, 0.2]),
        (BANNER + "array real general\n2 2\n2\n1\n1\n3\n", [0.4, 0.2]),
        (BANNER + "coordinate real general\n2 2 3\n1 1 2\n2 1 0\n2 2 4\n", [0.5, 0.25]),
        (BANNER + "coordinate real symmetric\n2 2 4\n1 1 1.5\n2 1 1\n1 1 0.5\n2 2 3\n", [0.4, 0.2]),
        ("2;1\r\n1;3\r\n", [0.4, 0.2]),
    ],
)
def test_file_forms(cli, text, x):
    assert solved(cli, "-", stdin=text)["x"] == pytest.approx(x)


def test_right_hand_sides_and_starts(cli, tmp_path):
    matrix = tmp_path / "a.npy"
    np.save(matrix, [[2, 1], [1, 3]])
    for text in ("3\n4\n", "3,4", BANNER + "array real general\n2 1\n3\n4\n"):
        assert solved(cli, matrix, "--rhs", "-", stdin=text)["x"] == pytest.approx([1, 1])
    np.testing.assert_allclose(solved(cli, matrix, "--rhs", "-", stdin="3,6,0\n4,8,0")["x"], [[1, 2, 0]] * 2)
    assert solved(cli, matrix, "--method", "cg", "--start", "-", stdin="0.4,0.2")["iterations"] == 0
    assert (
        "has 2 rows, but the right-hand side has 3"
        in cli("solve", matrix, "--rhs", "-", stdin="1\n2\n3", status=2).stderr
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,0,0\n0,1,0", "must be square"),
        (BANNER + "coordinate real general\n2 2 4\n1 1 2\n2 1 1\n1 2 5\n2 2 3\n", "row 2, column 1 is 1,"),
        (BANNER + "coordinate real symmetric\n2 2 2\n1 1 2\n2 1 1\n", "zero diagonal"),
        (BANNER + "coordinate real symmetric\n100000000 100000000 1\n1 1 2\n", "zero diagonal"),
        (BANNER + "coordinate real symmetric\n1 1 1\n1 1 nan\n", "finite"),
        ("1,2\n2,1", "not positive definite"),
    ],
)
def test_bad_matrices_exit_with_2_and_write_nothing(cli, tmp_path, text, cause):
    assert cause in cli("solve", "-", "-o", tmp_path / "x.txt", stdin=text, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_inspect_finds_the_damping_that_gabp_needs(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text(FRUSTRATED)
    plain = solved(cli, path, "--method", "gabp", status=3)
    assert (plain["converged"], plain["status"]) == (False, "diverged") and plain["iterations"] < 100
    report = json.loads(cli("inspect", path, "--format", "json").stdout)
    assert (report["verdict"], report["damped_verdict"], report["walk_summable"]) == (
        "diverges",
        "converges",
        False,
    )
    assert report["walk_radius_lower"] <= 1.05 <= report["walk_radius_upper"]
    assert solved(cli, path, "--method", "gabp", "--damping", report["damping"])["converged"]


def test_inspect_reads_a_matrix_from_standard_input(cli, examples):
    text = (examples / "springs.mtx").read_text()
    report = json.loads(cli("inspect", "-", "--damping", 0.25, "--format", "json", stdin=text).stdout)
    assert (report["rows"], report["damping"], report["reason"]) == (6, 0.25, "the matrix is walk-summable")


def test_the_image_example(examples, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib").use("agg")
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "figure.png")])
    found = runpy.run_path(str(examples / "restore_image.py"))
    truth, seen, mean, deviation = (found[name] for name in ("truth", "seen", "mean", "deviation"))
    assert np.std((mean - truth)[seen]) < 0.6 * found["NOISE"]
    assert np.mean(abs(mean - truth) < 2 * deviation) > 0.9
    assert deviation[~seen].mean() > deviation[seen].mean()
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_determinants_covariances_samples_and_further_matrices(cli, examples, tmp_path):
    A = scipy.io.mmread(examples / "springs.mtx").toarray()
    np.save(other := tmp_path / "b.npy", A + np.eye(6))
    words = (
        examples / "springs.mtx",
        "--also",
        other,
        "--log-z",
        "--covariance",
        4,
        "--samples",
        2,
        "--seed",
        3,
    )
    answer = solved(cli, *words)
    for found, matrix in (answer, A), (answer["also"][0], A + np.eye(6)):
        assert found["log_determinant"] == pytest.approx(np.linalg.slogdet(matrix)[1])
        assert found["log_z"] == pytest.approx(gaussian.Solver(matrix).log_z())
        np.testing.assert_allclose(found["covariances"], np.linalg.inv(matrix)[[4]])
        np.testing.assert_allclose(found["samples"], gaussian.Solver(matrix).sample(count=2, seed=3))

    cli("solve", *words, "-o", tmp_path / "x.npy")
    heading, *rows = cli("solve", *words, "--format", "csv").stdout.splitlines()
    assert heading.startswith("index,x,covariance4,sample0,sample1,log_determinant,log_z,x.1,")
    assert np.array_equal(np.loadtxt(rows, delimiter=",")[:, 1:], np.load(tmp_path / "x.npy"))
    assert cli("solve", *words).stdout.count("log Z") == 2
    assert "no row 6" in cli("solve", other, "--covariance", 6, status=2).stderr
    assert "has 4 rows, but A has 6" in cli("solve", other, "--also", "-", stdin=FRUSTRATED, status=2).stderr
    cli("solve", *words, "-o", other, status=2)
