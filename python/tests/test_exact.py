"""The junction tree through Python and the command line, against the full joint table."""

import csv
import io
import json
import pickle

import numpy as np
import pytest
from lattices import spin_glass

import cavity

CLOUDY = np.array([0.5, 0.5])
SPRINKLER = np.array([[0.5, 0.5], [0.9, 0.1]])
RAIN = np.array([[0.8, 0.2], [0.2, 0.8]])
GRASS = np.array([[[1, 0], [0.1, 0.9]], [[0.1, 0.9], [0.01, 0.99]]])
JOINT = np.einsum("c,cs,cr,srg->csrg", CLOUDY, SPRINKLER, RAIN, GRASS)
WET = JOINT[..., 1] / JOINT[..., 1].sum()


@pytest.fixture
def sprinkler():
    model = cavity.FactorGraph()
    for name in ("cloudy", "sprinkler", "rain"):
        model.add_variable(name, ["no", "yes"])
    model.add_variable("grass", ["dry", "wet"])
    model.add_conditional("cloudy", [], CLOUDY)
    model.add_conditional("sprinkler", ["cloudy"], SPRINKLER)
    model.add_conditional("rain", ["cloudy"], RAIN)
    model.add_conditional("grass", ["sprinkler", "rain"], GRASS)
    return model


@pytest.fixture
def sprinkler_file(sprinkler, tmp_path):
    sprinkler.save(tmp_path / "sprinkler.bif")
    return tmp_path / "sprinkler.bif"


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_default_is_exact_on_a_loop(sprinkler):
    result = cavity.infer(sprinkler, {"grass": "wet"})
    assert (result.method, result.exact, result.why_not_exact) == ("exact", True, None)
    assert result.marginals["rain"] == pytest.approx(WET.sum((0, 1)), abs=1e-14)
    assert result.log_z == pytest.approx(np.log(JOINT[..., 1].sum()), abs=1e-14)


def test_joint_best_and_samples(sprinkler):
    wet = {"grass": "wet"}
    result = cavity.infer(sprinkler, wet, joint=["rain", "cloudy"], samples=20000, seed=1)
    assert result.joint == pytest.approx(WET.sum(1).T, abs=1e-14)
    assert list(result.marginals) == ["rain", "cloudy"]
    assert result.samples.mean(0)[2:] == pytest.approx([WET[:, :, 1].sum(), 1], abs=0.015)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).samples, result.samples)

    best = cavity.infer(sprinkler, wet, task="map", best=100)
    assert np.exp(best.best_log_values) == pytest.approx(np.sort(JOINT[..., 1].ravel())[:1:-1])
    assert dict(best.best[0][0]) == {"cloudy": "yes", "sprinkler": "no", "rain": "yes", "grass": "wet"}


def test_limits():
    assert cavity.infer(spin_glass(14, 0.1), memory_limit="1M").exact
    result = cavity.infer(spin_glass(14, 0.1), memory_limit="1K")
    assert (result.method, result.exact) == ("bp", False)
    assert "the memory limit is 1 KiB" in result.why_not_exact
    with pytest.raises(cavity.LimitError, match=r"needs .* of memory \(width 40\)"):
        cavity.infer(spin_glass(40, 0.1), method="exact")


def test_a_signal_stops_a_long_run(interrupted):
    model = cavity.FactorGraph()
    model.add_variables(42)
    model.add_factors(np.transpose(np.triu_indices(42, 1)), [[1.2, 1], [1, 1.2]])
    with interrupted(0.2):
        cavity.infer(model, method="exact")


def test_query_batch(sprinkler):
    tree = pickle.loads(pickle.dumps(cavity.JunctionTree(sprinkler)))
    rows = np.asfortranarray([[-1, -1, -1, 1], [-1, 0, 0, 1], [-1, -1, -1, -1]], dtype=np.int8)
    batch = tree.query_batch(rows, threads=1)
    assert batch.possible.tolist() == [True, False, True]
    assert batch.log_z == pytest.approx([np.log(JOINT[..., 1].sum()), -np.inf, 0], abs=1e-14)
    assert batch.marginals["rain"][[0, 2]] == pytest.approx(np.array([WET.sum((0, 1)), [0.5, 0.5]]))
    assert np.isnan(batch.marginals["rain"][1]).all()
    assert tree.width == 2
    assert tree.query_batch(np.empty((0, 4))).marginals["rain"].shape == (0, 2)
    with pytest.raises(ValueError, match=r"shape \(cases, 4\)"):
        tree.query_batch([[0, 1]])
    with pytest.raises(ValueError, match="row 0: variable 'rain' has no state 2"):
        tree.query_batch([[0, 1, 2, 0]])


def test_query_batch_on_some_variables(sprinkler):
    given = {"observed": ["sprinkler"], "query": ["rain", "cloudy"], "evidence": {"grass": "wet"}}
    batch = cavity.JunctionTree(sprinkler, **given).query_batch([[1]])
    posterior = WET[:, 1] / WET[:, 1].sum()
    assert batch.marginals.array[0] == pytest.approx(np.array([posterior.sum(0), posterior.sum(1)]))
    best = cavity.JunctionTree(sprinkler, "map", **given).query_batch([[1], [0]])
    assert best.assignment.tolist() == [[0, 0], [1, 1]]


def test_command_line_lists(cli, sprinkler_file):
    wet = ("infer", sprinkler_file, "--observe", "grass=wet")
    joint = json.loads(cli(*wet, "--joint", "rain", "--joint", "cloudy", "--format", "json").stdout)["joint"]
    assert joint["states"][1] == ["no", "yes"]
    assert joint["probability"] == pytest.approx(WET.sum(1).T.ravel())
    best = read_csv(cli(*wet, "--task", "map", "--best", 2, "--format", "csv").stdout)
    assert [row["rain"] for row in best] == ["yes", "no"]
    samples = read_csv(cli(*wet, "--samples", 50, "--query", "grass", "--format", "csv").stdout)
    assert samples == [{"grass": "wet"}] * 50
    assert "log_value" in cli(*wet, "--task", "map", "--best", 2).stdout
    assert "no place" in cli(*wet, "--samples", 1, "--format", "uai", status=2).stderr


def test_command_line_falls_back_and_inspect_foretells_it(cli, tmp_path):
    spin_glass(14, 0.1).save(path := tmp_path / "grid.uai")
    assert json.loads(cli("infer", path, "--memory-limit", "1M", "--format", "json").stdout)["exact"]
    done = cli("infer", path, "--memory-limit", "1K", "--format", "json")
    assert json.loads(done.stdout)["exact"] is False
    assert "fell back to an approximation" in done.stderr
    assert "needs" in cli("infer", path, "--memory-limit", "1M", "--method", "exact", status=2).stderr
    report = json.loads(cli("inspect", path, "--memory-limit", "1M", "--format", "json").stdout)
    assert (report["width"], report["auto_method"]) == (14, "exact")
    assert "approximate" in cli("inspect", path, "--memory-limit", "1K").stdout
    assert report["exact_memory"] > 2**20


CASES = '\ufeffID;Grass;rain;sprinkler\r\n"a;1";WET;;\r\n=b;wet;no;no\r\nc;;;\r\n'


@pytest.mark.parametrize("method", ["auto", "bp"])
def test_command_line_cases(cli, sprinkler_file, method):
    command = ("infer", sprinkler_file, "--cases", "-", "--method", method)
    done = cli(*command, "--format", "csv", "--query", "rain", stdin=CASES)
    rows = read_csv(done.stdout)
    assert [(row["ID"], row["possible"]) for row in rows] == [
        ("a;1", "true"),
        ("'=b", "false"),
        ("c", "true"),
    ]
    assert rows[1]["rain=yes"] == ""
    assert "3 rows: 1 impossible" in done.stderr
    single = cli("infer", sprinkler_file, "--observe", "grass=wet", "--method", method, "--format", "json")
    expected = json.loads(single.stdout)
    assert float(rows[0]["rain=yes"]) == pytest.approx(expected["marginals"]["rain"]["yes"])

    report = json.loads(cli(*command, "--format", "json", stdin=CASES).stdout)
    assert (report["rows"], report["impossible"], report["exact"]) == (3, 1, method == "auto")
    assert report["cases"][0]["marginals"]["cloudy"] == pytest.approx(expected["marginals"]["cloudy"])
    assert report["cases"][1] == {"row": 2, "ID": "=b", "possible": False}
    assert "row 2, ID =b\nIMPOSSIBLE" in cli(*command, stdin=CASES).stdout


def test_command_line_cases_span_blocks(cli, sprinkler_file):
    text = "id,grass\n" + "".join(f"{i},{('dry', 'wet')[i % 2]}\n" for i in range(9001))
    command = ("infer", sprinkler_file, "--cases", "-", "--task", "map", "--format", "csv")
    output = cli(*command, "--threads", 1, stdin=text).stdout
    assert output == cli(*command, "--threads", 2, stdin=text).stdout
    assert [(row["id"], row["rain"]) for row in read_csv(output)] == [
        (str(i), ("no", "yes")[i % 2]) for i in range(9001)
    ]


def test_a_bad_case_leaves_no_output(cli, sprinkler_file, tmp_path):
    out = tmp_path / "answers.csv"
    done = cli("infer", sprinkler_file, "--cases", "-", "-o", out, stdin="grass\nwet\ndamp\n", status=2)
    assert "row 2, column 'grass': unknown state 'damp'; the states are dry, wet" in done.stderr
    assert not out.exists()


def test_a_pickled_tree_keeps_the_likelihoods_that_it_was_given(greenhouse):
    weights = [0.9, 0.1]
    expected = np.log(cavity.infer(greenhouse).marginals["fungus"] @ weights)
    tree = cavity.JunctionTree(greenhouse, observed=[], evidence={"fungus": weights})
    weights.reverse()
    for each in tree, pickle.loads(pickle.dumps(tree)):
        assert each.query_batch(np.zeros((1, 0), int)).log_z == pytest.approx([expected])


def pigeons_beside_a_coin(holes):
    """One more pigeon than holes, once the switch is on. The pigeons are too many for a junction tree."""
    model = cavity.FactorGraph()
    model.add_factor([model.add_variable("coin")], [1, 3])
    switch = model.add_variable("switch")
    pigeons = model.add_variables(holes + 1, holes)
    pairs = pigeons[np.transpose(np.triu_indices(holes + 1, 1))]
    model.add_factors(pairs[1:], 1 - np.eye(holes))
    model.add_factor([switch, *pairs[0]], [np.ones((holes, holes)), 1 - np.eye(holes)])
    return model


def test_a_query_is_not_exact_until_the_rest_of_the_evidence_is_known_to_be_possible():
    model = pigeons_beside_a_coin(16)
    found = cavity.infer(model, {"switch": 1}, query="coin", work_limit=0.05)
    assert not found.exact and "evidence is possible" in found.why_not_exact
    assert found.marginals["coin"] == pytest.approx([0.25, 0.75])
    for options in [{"query": "coin", "method": "exact"}, {"joint": ["coin"]}]:
        with pytest.raises(cavity.LimitError, match="evidence is possible"):
            cavity.infer(model, {"switch": 1}, work_limit=0.05, **options)


def test_the_program_finds_impossible_evidence_away_from_the_query(cli, tmp_path):
    model = pigeons_beside_a_coin(4)
    wide = model.add_variables(60)
    model.add_factors(wide[np.transpose(np.triu_indices(60, 1))], [[2, 1], [1, 2]])
    model.save(path := tmp_path / "pigeons.uai")
    for task in "marginals", "map":
        asked = ("infer", path, "--query", 0, "--task", task, "--work-limit", 0.2)
        assert "impossible" in cli(*asked, "--observe", "1=1", status=2).stderr
        rows = cli(*asked, "--cases", "-", "--format", "csv", stdin="1\n0\n1\n").stdout.splitlines()
        assert [row.split(",")[1] for row in rows] == ["possible", "true", "false"]


def test_a_bayesian_network_has_a_log_z_of_exactly_zero_by_every_exact_route():
    random = np.random.default_rng(0)
    for parents in [1, 2] * 5:
        model = cavity.FactorGraph()
        for child in model.add_variables(30, 3).tolist():
            above = list(range(child))[-parents:]
            model.add_conditional(child, above, random.dirichlet([1] * 3, [3] * len(above)))
        assert cavity.infer(model).log_z == 0
        assert cavity.JunctionTree(model).query_batch([[-1] * 30]).log_z[0] == 0
        if parents == 1:
            engine = cavity.BeliefPropagation(model)
            assert engine.run().log_z == engine.query_batch([[-1] * 30]).log_z[0] == 0
