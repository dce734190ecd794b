import csv
import gzip
import io
import json
import math
import re

import pytest

TRIANGLE = "MARKOV 3\n2 2 2\n4\n1 0\n2 0 1\n2 1 2\n2 2 0\n2 1 3\n4 2 1 1 2\n4 2 1 1 2\n4 2 1 1 2\n"
PAIR = "MARKOV 2\n2 2\n1\n2 0 1\n4 0 3 2 2\n"


def answer(cli, *arguments, **keywords):
    return json.loads(cli("infer", *arguments, "--format", "json", **keywords).stdout)


@pytest.mark.parametrize("method", ["auto", "bp"])
def test_tree_is_exact(cli, method):
    result = answer(cli, "-", "--method", method, stdin=PAIR)
    assert (result["exact"], result["converged"]) == (True, True)
    assert result["log_z"] == pytest.approx(math.log(7))
    assert result["marginals"]["0"] == pytest.approx({"0": 3 / 7, "1": 4 / 7})
    best = answer(cli, "-", "--method", method, "--task", "map", stdin=PAIR)
    assert (best["assignment"], best["log_value"]) == ({"0": "0", "1": "1"}, pytest.approx(math.log(3)))


def test_loopy_answer_is_labelled_in_every_format(cli):
    assert answer(cli, "-", "--method", "bp", stdin=TRIANGLE)["exact"] is False
    for style in ("table", "csv", "uai"):
        done = cli("infer", "-", "--method", "bp", "--format", style, stdin=TRIANGLE)
        assert "approximate" in done.stdout + done.stderr


def test_no_convergence_exits_3_with_the_result(cli):
    result = answer(cli, "-", "--method", "bp", "--max-iter", 2, stdin=TRIANGLE, status=3)
    assert (result["converged"], result["iterations"], len(result["marginals"])) == (False, 2, 3)


def test_csv_and_uai_results(cli):
    rows = list(
        csv.DictReader(io.StringIO(cli("infer", "-", "--format", "csv", "--query", 1, stdin=PAIR).stdout))
    )
    assert [(row["variable"], row["state"]) for row in rows] == [("1", "0"), ("1", "1")]
    assert float(rows[1]["probability"]) == pytest.approx(5 / 7)
    title, value = cli("infer", "-", "--format", "uai", "--task", "log-z", stdin=PAIR).stdout.split()
    assert (title, float(value)) == ("PR", pytest.approx(math.log10(7)))


def test_evidence_from_a_file_equals_observe(cli, examples, tmp_path):
    (tmp_path / "seen.json.gz").write_bytes(gzip.compress(b'{"leaves": "wilted"}'))
    from_file = answer(cli, examples / "greenhouse.bif", "--evidence", tmp_path / "seen.json.gz")
    from_flag = answer(cli, "--observe", "leaves=wilted", examples / "greenhouse.bif", "--seed", 1)
    assert from_file["marginals"] == from_flag["marginals"]
    assert from_flag["marginals"]["leaves"] == {"healthy": 0, "spotted": 0, "wilted": 1}


def test_observed_state_may_hold_an_equals_sign(cli):
    network = """network n {} variable age { type discrete [2] { <7.5, >=7.5 }; }
        probability (age) { table 0.4, 0.6; }"""
    assert answer(cli, "-", "--observe", "age=>=7.5", stdin=network)["log_z"] == pytest.approx(math.log(0.6))


@pytest.mark.parametrize(
    ("arguments", "model", "message"),
    [
        (["--observe", "0=0", "--observe", "1=0"], PAIR, "impossible"),
        (["--observe", "0=0", "--observe", "0=1", "--method", "bp"], TRIANGLE, "impossible"),
        (["--observe", "5=0"], PAIR, "unknown variable '5'"),
        (["--observe", "0"], PAIR, "VARIABLE=STATE"),
        (["--damping", "1"], PAIR, "old message"),
        (["--schedule", "random"], PAIR, "flooding, sequential, residual"),
        (["--nonsense"], PAIR, "--nonsense"),
        ([], PAIR.replace("3 2 2", "3 x 2"), ":5:"),
        ([], "MARKOV 999999999\n2 2\n", "<stdin>:"),
    ],
)
def test_bad_input_exits_2_and_keeps_the_old_output(cli, tmp_path, arguments, model, message):
    output = tmp_path / "answer.txt"
    output.write_text("old")
    assert message in cli("infer", "-", "-o", output, *arguments, stdin=model, status=2).stderr
    assert (output.read_text(), list(tmp_path.iterdir())) == ("old", [output])


@pytest.mark.parametrize("extension", ["uai", "fg", "bif", "xmlbif", "uai.gz"])
def test_converted_model_has_the_same_marginals(cli, examples, tmp_path, extension):
    def probabilities(path):
        return [p for row in answer(cli, path)["marginals"].values() for p in row.values()]

    cli("convert", examples / "greenhouse.bif", tmp_path / f"out.{extension}")
    assert probabilities(tmp_path / f"out.{extension}") == pytest.approx(
        probabilities(examples / "greenhouse.bif")
    )


def test_convert_writes_dot_and_refuses_what_a_format_cannot_hold(cli, tmp_path):
    assert "f0 -- v0;\n  f0 -- v1;" in cli("convert", "-", "-", "--format", "dot", stdin=PAIR).stdout
    assert "Bayesian" in cli("convert", "-", tmp_path / "out.bif", stdin=PAIR, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_inspect_gives_sizes_and_structure(cli, examples):
    report = json.loads(cli("inspect", examples / "greenhouse.bif", "--format", "json").stdout)
    expected = {"variables": 5, "factors": 5, "edges": 10, "independent_cycles": 1, "bayesian_network": True}
    assert {key: report[key] for key in expected} == expected


def test_promedus_converges(cli, shared_data):
    model = shared_data / "pgm" / "uai" / "Promedus_11.uai"
    result = answer(cli, model, "--evidence", f"{model}.evid", "--method", "bp")
    assert (result["converged"], result["exact"], len(result["marginals"])) == (True, False, 461)


@pytest.mark.parametrize("task", ["marginals", "map"])
@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_long_results_do_not_depend_on_the_threads(cli, examples, task, form):
    cases = "id,leaves\n" + "".join(f"{i},{['wilted', ''][i % 2]}\n" for i in range(9000))
    unconnected = "MARKOV 9000 " + "2 " * 9000 + "1 1 0 2 1 3"
    for inputs, stdin in [([examples / "greenhouse.bif", "--cases", "-"], cases), (["-"], unconnected)]:
        one, two = (
            cli("infer", *inputs, "--task", task, "--format", form, "--threads", threads, stdin=stdin).stdout
            for threads in (1, 2)
        )
        assert "8999" in one
        assert re.sub(r'"seconds": .*', "", one) == re.sub(r'"seconds": .*', "", two)
        assert form != "json" or json.loads(two)["exact"]
