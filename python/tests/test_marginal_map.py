import csv
import io
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import cavity

# The likeliest pair is (0, 0), but the first variable is more likely 1.
PAIR = "MARKOV 2\n2 2\n1\n2 0 1\n4 0.4 0 0.3 0.3\n"


def grid(rows, columns):
    random = np.random.default_rng(0)
    model = cavity.FactorGraph()
    sites = model.add_variables((rows, columns), 2)
    edges = np.r_[
        np.c_[sites[1:].ravel(), sites[:-1].ravel()], np.c_[sites[:, 1:].ravel(), sites[:, :-1].ravel()]
    ]
    model.add_factors(edges, np.exp(random.uniform(-1, 1, (len(edges), 2, 2))))
    return model


def test_every_format_has_the_query_alone(cli):
    def run(style, *flags):
        return cli("infer", "-", "--task", "mmap", *flags, "--format", style, stdin=PAIR).stdout

    answer = json.loads(run("json", "--query", 0))
    assert (answer["assignment"], answer["log_value"]) == ({"0": "1"}, pytest.approx(math.log(0.6)))
    assert (answer["proved_optimal"], answer["log_value_is_estimate"]) == (True, False)
    assert run("uai", "--query", 0) == "MMAP\n1 0 1\n"
    assert run("uai", "--query", 1, 0, "--query", 1) == "MMAP\n2 1 0 0 0\n"
    assert run("csv", "--query", 0).split() == ["variable,state", "0,1"]


def test_query_may_come_before_the_model(cli, examples):
    flags = "--task", "mmap", "--format", "uai"
    model = examples / "greenhouse.bif"
    expected = cli("infer", model, "--query", "pump", "soil", *flags).stdout
    assert cli("infer", "--query", "pump", "soil", model, *flags).stdout == expected
    assert cli("infer", "--query", "pump", "soil", *flags, model).stdout == expected


def test_query_file(cli, examples, greenhouse, tmp_path):
    path, command = tmp_path / "q.query", ("infer", examples / "greenhouse.bif", "--task", "mmap")
    path.write_bytes(b"2\r\n3 1\r\n")
    names = cavity.load_query(path, greenhouse)
    assert list(map(greenhouse.index, names)) == [3, 1]
    assert cli(*command, "--query-file", path).stdout == cli(*command, "--query", *names).stdout
    assert "not both" in cli(*command, "--query-file", path, "--query", "pump", status=2).stderr
    assert "needs --query" in cli(*command, status=2).stderr
    path.write_text("0")
    assert cli(*command, "--query-file", path, "--format", "uai").stdout == "MMAP\n0\n"


def test_result_holds_the_query_alone(greenhouse):
    seen = {"leaves": "wilted", "weather": np.linspace(1, 2, len(greenhouse.states("weather")))}
    whole = cavity.infer(greenhouse, seen, joint=["soil", "pump"])
    result = pickle.loads(
        pickle.dumps(cavity.infer(greenhouse, seen, "mmap", query=["soil", "pump", "leaves"]))
    )
    soil, pump = np.unravel_index(whole.joint.argmax(), whole.joint.shape)
    expected = {
        "soil": greenhouse.states("soil")[soil],
        "pump": greenhouse.states("pump")[pump],
        "leaves": "wilted",
    }
    assert dict(result.assignment) == expected == result.to_frame()["state"].to_dict()
    assert result.log_value == pytest.approx(whole.log_z + math.log(whole.joint.max()))
    assert result.proved_optimal
    assert "fungus" not in result.assignment
    assert "fungus" not in result._repr_html_()
    assert result.assignment.array[greenhouse.index("fungus")] == -1


def test_query_must_be_given_but_may_be_empty(greenhouse):
    for ask in cavity.infer, cavity.JunctionTree:
        with pytest.raises(cavity.InputError, match="needs query="):
            ask(greenhouse, task="mmap")
    result = cavity.infer(greenhouse, {"leaves": "wilted"}, "mmap", query=[])
    assert dict(result.assignment) == {}
    assert result.log_value == pytest.approx(cavity.infer(greenhouse, {"leaves": "wilted"}).log_z)


def test_tables_of_cases_equal_single_queries(cli, examples, greenhouse):
    cases = pd.DataFrame({"leaves": ["wilted", "spotted", None], "pump": [None, "working", None]})
    query = ["soil", "pump"]
    tree = pickle.loads(pickle.dumps(cavity.JunctionTree(greenhouse, "mmap", query=query)))
    frame = tree.query_batch(cases).to_frame()
    flags = "--task", "mmap", "--query", *query, "--cases", "-", "--format", "csv"
    written = cli("infer", examples / "greenhouse.bif", *flags, stdin=cases.to_csv(index=False)).stdout
    for (index, case), row in zip(cases.iterrows(), csv.DictReader(io.StringIO(written)), strict=True):
        alone = cavity.infer(greenhouse, case.dropna().to_dict(), "mmap", query=query)
        assert (
            dict(alone.assignment) == frame.loc[index, query].to_dict() == {name: row[name] for name in query}
        )
        assert [frame.log_value[index], float(row["log_value"])] == pytest.approx([alone.log_value] * 2)


@pytest.mark.parametrize("name", ["asia", "child", "insurance"])
def test_agrees_with_pgmpy(shared_data, name):
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    path = shared_data / "pgm" / "bif" / f"{name}.bif"
    model, peer = cavity.load(path), VariableElimination(BIFReader(path).get_model())
    seen = cavity.load_evidence(path.with_suffix(".evidence.json"), model)
    query = [variable for variable in peer.variables if variable not in seen][::4]
    result = cavity.infer(model, seen, "mmap", query=query)
    assert dict(result.assignment) == peer.map_query(query, seen, show_progress=False)


def test_estimate_is_marked_in_every_view(cli, tmp_path):
    model = grid(24, 24)
    model.save(tmp_path / "grid.uai")
    result = cavity.infer(model, task="mmap", query=[0, 300], work_limit=0.1)
    assert (result.log_value_is_estimate, result.gap, result.proved_optimal) == (True, None, False)
    assert "estimate" in result._repr_html_()
    status = 0 if result.converged else 3
    for style in "table", "uai":
        flags = "--task", "mmap", "--query", 0, 300, "--work-limit", 0.1, "--format", style
        done = cli("infer", tmp_path / "grid.uai", *flags, status=status)
        assert "estimate" in done.stdout + done.stderr


def test_search_stops_at_ctrl_c(interrupted):
    with interrupted(0.3):
        cavity.infer(grid(8, 100), task="mmap", query=range(0, 800, 7), work_limit=100)


def test_reaches_the_best_known_value_of_a_competition_model(shared_data):
    stem = shared_data / "pgm" / "map" / "Segmentation_12.uai"
    model = cavity.load(f"{stem}.gz")
    result = cavity.infer(model, task="mmap", query=cavity.load_query(f"{stem}.query", model), work_limit=1)
    assert round(result.log_value / math.log(10), 1) == -21.9
    assert result.log_value == pytest.approx(cavity.infer(model, dict(result.assignment), "log-z").log_z)
