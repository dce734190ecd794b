"""NumPy, pandas, SciPy and ldpc write random arrays with their default settings, and read ours."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import cavity

WRITERS = {
    "save.npy": np.save,
    "savetxt.txt": np.savetxt,
    "index.csv": lambda path, array: pd.DataFrame(array).to_csv(path),
    "no-index.csv": lambda path, array: pd.DataFrame(array).to_csv(path, index=False),
    "german.csv": lambda path, array: pd.DataFrame(array).to_csv(path, index=False, sep=";", decimal=","),
}
MATRIX_WRITERS = WRITERS | {
    "dense.mtx": lambda path, array: scipy.io.mmwrite(path, array.reshape(len(array), -1)),
    "sparse.mtx": lambda path, array: scipy.io.mmwrite(
        path, scipy.sparse.coo_array(array.reshape(len(array), -1))
    ),
}


@pytest.fixture
def written(tmp_path):
    def write(writer, name, array):
        MATRIX_WRITERS[writer](path := tmp_path / f"{name}-{writer}", array)
        return path

    return write


@pytest.fixture
def array_from(cli, tmp_path):
    def run(*arguments, **keywords):
        cli(*arguments, "-o", tmp_path / "result.npy", **keywords)
        return np.load(tmp_path / "result.npy")

    return run


@pytest.mark.parametrize("writer", MATRIX_WRITERS)
@pytest.mark.parametrize("columns", [(), (3,)])
def test_linear_systems(array_from, written, writer, columns):
    rng = np.random.default_rng(1)
    root, b = rng.normal(size=(30, 40)), rng.normal(size=(30, *columns))
    a = root @ root.T
    x = array_from("solve", written(writer, "a", a), "--rhs", written(writer, "b", b))
    np.testing.assert_allclose(x, np.linalg.solve(a, b), atol=1e-9)
    assert cavity.gaussian.solve(written(writer, "a", a), b).x == pytest.approx(x)


@pytest.mark.parametrize("writer", MATRIX_WRITERS)
def test_regressions(array_from, written, writer):
    rng = np.random.default_rng(5)
    a, y = rng.normal(size=(30, 4)), rng.normal(size=30)
    for observations in written(writer, "y", y), written("save.npy", "y", y):
        x = array_from("estimate", "--matrix", written(writer, "a", a), "--observations", observations)
        np.testing.assert_allclose(x, np.linalg.lstsq(a, y)[0], atol=1e-5)


@pytest.mark.parametrize("target", [0, 1, 3])
def test_a_frame_that_is_split_keeps_its_column_numbers(cli, array_from, tmp_path, target):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(9, 4)))
    a, y = frame.drop(columns=target), frame[target]
    words = "estimate", "--matrix", tmp_path / "a.csv", "--observations", tmp_path / "y.csv"
    a.to_csv(words[2], index=False)
    for has_header in False, True:
        y.to_csv(words[4], index=False, header=has_header)
        is_ambiguous = has_header and target != 3
        if is_ambiguous:
            assert "--header yes" in cli(*words, status=2).stderr
        x = array_from(*words, *["--header", "yes"] * is_ambiguous)
        np.testing.assert_allclose(x, np.linalg.lstsq(a, y)[0], atol=1e-5)


def test_a_first_row_that_counts_from_zero(cli, array_from, tmp_path):
    a, y = np.array([[0, 1, 2], [1, 0, 5], [3, 1, 1], [2, 7, 0], [4, 4, 1]]), np.array([0, 3, 1, 4, 2])
    estimate = "estimate", "--matrix", tmp_path / "a.csv", "--observations", "-"
    np.savetxt(estimate[2], a, "%d", ",")

    def check(first_row, observed, *flags):
        x = array_from(*estimate, *flags, stdin="\n".join(map(str, observed)))
        np.testing.assert_allclose(
            x, np.linalg.lstsq(a[first_row:], observed[-5 + first_row :])[0], atol=1e-5
        )

    check(0, y + 1)
    check(1, y[1:])
    check(0, y, "--header", "no")
    check(1, y, "--header", "yes")
    assert "--header yes or --header no" in cli(*estimate, stdin="0\n3\n1\n4\n2", status=2).stderr


@pytest.mark.parametrize("writer", WRITERS)
def test_frames(array_from, written, writer):
    bits = np.random.default_rng(2).integers(0, 2, (5, 40))
    words = array_from("encode", "--code", "lte:k=40", "--in", written(writer, "bits", bits))
    assert np.array_equal(words, cavity.codes.load("lte:k=40").encode(bits))
    llrs = cavity.codes.transmit(words, ebn0_db=6, rate=1 / 3)
    for layout in llrs, llrs.ravel():
        assert np.array_equal(
            array_from("decode", "--code", "lte:k=40", "--in", written(writer, "llrs", layout)), bits
        )


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("shape", [(7,), (6, 7)])
def test_syndromes_and_priors(array_from, written, examples, writer, shape):
    rng, path = np.random.default_rng(3), examples / "hamming.mtx"
    syndromes, priors = rng.random((6, 3)) < 0.5, rng.uniform(0.001, 0.3, shape)
    shots = written("savetxt.txt" if writer == "save.npy" else writer, "s", syndromes)
    files = "--syndromes", shots, "--priors", written(writer, "p", priors)
    decoder = cavity.SyndromeDecoder(scipy.io.mmread(path), np.atleast_2d(priors)[0])
    expected = decoder.decode(syndromes, priors=priors if priors.ndim == 2 else None).corrections
    assert np.array_equal(array_from("decode", "--code", path, *files), expected)


def test_every_finite_float16(array_from, tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    np.save(tmp_path / "b.npy", halves.astype(">f2"))
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.eye_array(len(halves)))
    assert np.array_equal(array_from("solve", tmp_path / "a.mtx", "--rhs", tmp_path / "b.npy"), halves)


def test_check_matrices_to_and_from_scipy(tmp_path):
    checks = cavity.codes.load("regular:3,6,n=48,seed=1").check_matrix
    for matrix in checks, checks.toarray(), checks.astype(float):
        scipy.io.mmwrite(tmp_path / "h.mtx", matrix)
        cavity.codes.load(tmp_path / "h.mtx").save(tmp_path / "ours.mtx")
        assert np.array_equal(scipy.io.mmread(tmp_path / "ours.mtx").toarray(), checks.toarray())


def test_alist_with_the_rows_first_as_ldpc_writes_it(cli, tmp_path):
    code, path = cavity.codes.load("irregular:lambda=2:0.4+4:0.6,rho=6,n=48,seed=2"), tmp_path / "h.alist"
    pytest.importorskip("ldpc.alist").save_alist(path, code.check_matrix.toarray())
    with pytest.raises(cavity.InputError, match="alist_order"):
        cavity.codes.load(path)
    assert (cavity.codes.load(path, alist_order="rows-first").check_matrix != code.check_matrix).nnz == 0
    rows, columns = code.check_matrix.shape
    for words, given in [
        ("inspect", ""),
        ("convert --format mtx -o -", ""),
        ("encode --in - --code", "0" * code.k),
        ("decode --in - --code", "1 " * columns),
        ("decode --syndromes - --priors 0.1 --code", "0" * rows),
        ("simulate --ebn0 1 --frames 1 --code", ""),
        ("threshold --channel bec --code", ""),
    ]:
        assert "--alist-order" in cli(*words.split(), path, stdin=given, status=2).stderr
        cli(*words.split(), path, "--alist-order", "rows-first", stdin=given)
    as_written = json.loads(cli("inspect", path, "--alist-order", "columns-first", "--format", "json").stdout)
    assert (as_written["rows"], as_written["columns"]) == (columns, rows)


def test_a_square_alist_of_ldpc_and_observables_in_any_format(cli, tmp_path):
    checks, path = np.eye(5, dtype=int) + np.roll(np.eye(5, dtype=int), 1, 1), tmp_path / "h.alist"
    pytest.importorskip("ldpc.alist").save_alist(path, checks)
    with pytest.raises(cavity.InputError, match="alist_order"):
        cavity.codes.load(path)
    pytest.importorskip("ldpc.alist").save_alist(tmp_path / "l.alist", np.ones((1, 5), int))
    words = "--observables", tmp_path / "l.alist", "--alist-order", "rows-first", "--appended-observables"
    done = cli(
        "decode",
        "--code",
        path,
        "--syndromes",
        "-",
        "--priors",
        0.1,
        *words,
        "--format",
        "json",
        stdin="110001",
    )
    assert json.loads(done.stdout)["logical_errors"] == 0


def test_our_own_alist_may_have_more_rows_than_columns(tmp_path):
    checks = [[1, 1, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    cavity.ldpc.LdpcCode(checks).save(tmp_path / "h.alist")
    assert cavity.codes.load(tmp_path / "h.alist").check_matrix.toarray().tolist() == checks


@pytest.mark.parametrize("missing", [{}, {"na_rep": "<NA>"}, {"na_rep": "None"}])
def test_cases_to_and_from_pandas(cli, examples, greenhouse, tmp_path, missing):
    rng = np.random.default_rng(4)
    cases = pd.DataFrame(
        {name: rng.choice([*greenhouse.states(name), None], 20) for name in ("soil", "leaves")}
    )
    cases.assign(note="“north” – €5").to_csv(tmp_path / "cases.csv", encoding="cp1252", **missing)
    done = cli(
        "infer", examples / "greenhouse.bif", "--cases", tmp_path / "cases.csv", "--format", "csv", stdin=b""
    )
    answers, expected = (
        pd.read_csv(io.BytesIO(done.stdout)),
        cavity.JunctionTree(greenhouse).query_batch(cases),
    )
    np.testing.assert_allclose(answers["log_z"], expected.log_z, atol=1e-12)
    assert set(answers["note"]) == {"“north” – €5"}
    as_text = cases.fillna(missing.get("na_rep", ""))
    assert np.array_equal(cavity.JunctionTree(greenhouse).query_batch(as_text).log_z, expected.log_z)


def test_a_misnamed_column_is_judged_by_its_first_known_value(cli, examples):
    rows = "weather,foliage\nhot,NA\nhot,\nhot,-1\nhot,<NA>\nhot,wilted\n"
    done = cli("infer", examples / "greenhouse.bif", "--cases", "-", stdin=rows, status=2)
    assert "'wilted' is a state of 'leaves'" in done.stderr


def test_answers_as_arrays(cli, array_from, examples, greenhouse):
    infer = "infer", examples / "greenhouse.bif"
    exact = cavity.infer(greenhouse, joint=["leaves", "pump"])
    np.testing.assert_allclose(array_from(*infer, "--joint", "leaves", "--joint", "pump"), exact.joint)
    np.testing.assert_allclose(array_from(*infer, "--query", "leaves"), [exact.marginals["leaves"]])
    assert array_from(*infer, "--task", "log-z").item() == pytest.approx(0, abs=1e-12)
    best = cavity.infer(greenhouse, task="map", best=3)
    assert np.array_equal(array_from(*infer, "--task", "map", "--best", 3), best.best_assignments)
    assert np.array_equal(array_from(*infer, "--task", "map"), best.best_assignments[0])
    by_case = array_from(*infer, "--cases", "-", "--query", "leaves", stdin="soil\nNA\ndry\n")
    np.testing.assert_allclose(
        by_case, [cavity.infer(greenhouse, given).marginals["leaves"] for given in ({}, {"soil": "dry"})]
    )
    assert "no array" in cli(*infer, "--format", "npy", status=2).stderr


def test_other_results_as_arrays(cli, array_from, examples):
    def json_of(*arguments, **keywords):
        return json.loads(cli(*arguments, "--format", "json", **keywords).stdout)

    solve = "solve", examples / "springs.mtx", "--variances"
    assert array_from(*solve).T.tolist() == [json_of(*solve)[key] for key in ("x", "variances")]
    surveys = "surveys", examples / "ring.cnf"
    assert array_from(*surveys).tolist() == json_of(*surveys)["biases"]
    assert sorted(array_from("color", "-", "--colors", 3, stdin="e 1 2\ne 2 3\ne 1 3\n")) == [0, 1, 2]
    assert array_from("sat", "-", stdin="p cnf 2 2\n-1 0\n2 0\n", status=10).tolist() == [0, 1]
