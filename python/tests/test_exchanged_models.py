"""pgmpy and pyAgrum write random models with their default settings, and read ours."""

import itertools
import json
import pickle

import numpy as np
import pytest

import cavity

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

# pgmpy numbers a UAI file's variables by their sizes, so these are in that order.
SIZES = {"a": 2, "b": 2, "c": 3, "d": 4, "e": 5}
PARENTS = {"a": "", "b": "eac", "c": "da", "d": "", "e": "d"}
ODD_STATES = {
    "a": ["very low", "very low indeed"],
    "b": ["n/a", "12+"],
    "c": ["[0,18]", "(18,65]", "(65,Inf)"],
    "d": ["(0.0, 1.5]", "(1.5, 3.0]", "(3.0, 4.5]", "other (rare)"],
    "e": ["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)", "(2, 2)"],
}


def random_network(seed, states=None):
    rng, model = np.random.default_rng(seed), cavity.FactorGraph()
    for name, size in SIZES.items():
        model.add_variable(name, states[name] if states else [f"s{i}" for i in range(size)])
    for child, parents in PARENTS.items():
        rows = rng.dirichlet(np.full(SIZES[child], 3), [SIZES[parent] for parent in parents])
        model.add_conditional(child, list(parents), rows)
    return model


def random_field(seed):
    rng, model = np.random.default_rng(seed), cavity.FactorGraph()
    for name, size in SIZES.items():
        model.add_variable(name, size)
    for scope in "dac", "eb", "cb":
        model.add_factor(list(scope), rng.uniform(0.1, 3, [SIZES[name] for name in scope]))
    return model


def assert_same_weights(model, expected, tolerance=1e-12):
    """Variables go by name or, where the file keeps none, by place."""
    names = [name.removeprefix("var_") for name in model.variables]
    places = [int(name) if name.isdigit() else expected.index(name) for name in names]
    for row in itertools.product(*map(range, expected.cardinalities)):
        assert abs(model.log_value([row[place] for place in places]) - expected.log_value(row)) < tolerance


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("format", ["UAI", "BIF", "XMLBIF", "NET"])
def test_networks_that_pgmpy_writes(tmp_path, format, seed):
    model, path = random_network(seed), str(tmp_path / f"m.{format}")
    getattr(pytest.importorskip("pgmpy.readwrite"), format + "Writer")(model.to_pgmpy()).write(path)
    assert_same_weights(
        cavity.load(path), model, 5e-3 if format == "NET" else 1e-12
    )  # It keeps four decimals.


def test_states_that_pgmpy_writes_without_quotes(tmp_path):
    model = random_network(3, ODD_STATES)
    model.to_pgmpy().save(str(tmp_path / "m.bif"))
    loaded = cavity.load(tmp_path / "m.bif")
    assert {name: loaded.states(name) for name in loaded.variables} == ODD_STATES
    assert_same_weights(loaded, model)


@pytest.mark.parametrize("format", ["BIF", "XMLBIF"])
def test_pgmpy_reads_our_networks(tmp_path, format):
    model, path = random_network(4), str(tmp_path / f"m.{format}")
    model.save(path)
    reader = getattr(pytest.importorskip("pgmpy.readwrite"), format + "Reader")
    assert_same_weights(cavity.from_pgmpy(reader(path).get_model()), model)


def test_markov_networks_to_and_from_pgmpy(tmp_path):
    files = pytest.importorskip("pgmpy.readwrite")
    model, path = random_field(5), str(tmp_path / "m.uai")
    files.UAIWriter(model.to_pgmpy()).write(path)
    assert_same_weights(cavity.load(path), model)
    model.save(path)
    assert_same_weights(cavity.from_pgmpy(files.UAIReader(path).get_model()), model)


def test_we_write_the_tables_that_pgmpy_would(tmp_path):
    theirs, ours = tmp_path / "theirs.uai", tmp_path / "ours.uai"
    pytest.importorskip("pgmpy.readwrite").UAIWriter(random_network(6).to_pgmpy()).write(theirs)
    random_network(6).save(ours, "uai-pgmpy")
    assert ours.read_text().split() == theirs.read_text().split()


@pytest.mark.parametrize("extension", ["bif", "bifxml", "net", "uai"])
def test_networks_to_and_from_pyagrum(tmp_path, extension):
    gum = pytest.importorskip("pyagrum")
    model, path = random_network(7), str(tmp_path / f"m.{extension}")
    format = "uai-pyagrum" if extension == "uai" else None
    gum.saveBN(model.to_pyagrum(), path)
    assert_same_weights(cavity.load(path, format), model, 1e-4)  # It keeps six digits.
    if extension != "net":
        model.save(path, format)
        assert_same_weights(cavity.from_pyagrum(gum.loadBN(path)), model, 1e-5)  # It reads float32.


def test_the_program_takes_the_order_of_pyagrum(cli, tmp_path):
    model, path = random_network(8), tmp_path / "m.uai"
    pytest.importorskip("pyagrum").saveBN(model.to_pyagrum(), str(path))
    found = json.loads(cli("infer", path, "--model-format", "uai-pyagrum", "--format", "json").stdout)
    assert list(found["marginals"]["1"].values()) == pytest.approx(cavity.infer(model).marginals["b"], 1e-5)


def test_fields_that_pyagrum_writes(tmp_path):
    model, path = random_field(9), str(tmp_path / "m.uai")
    pytest.importorskip("pyagrum").saveMRF(model.to_pyagrum(), path)
    assert_same_weights(cavity.load(path), model, 1e-4)


def test_a_tuple_is_a_state_where_the_states_are_tuples():
    network = pytest.importorskip("pgmpy.models").DiscreteBayesianNetwork()
    table = pytest.importorskip("pgmpy.factors.discrete").TabularCPD
    network.add_node("cell")
    network.add_cpds(table("cell", 2, [[0.3], [0.7]], state_names={"cell": [(0, 1), (1, 0)]}))
    model = cavity.from_pgmpy(network)
    assert cavity.infer(model, {"cell": (0, 1)}).marginals["cell"].tolist() == [1, 0]
    assert cavity.infer(model, {"cell": [0, 1]}).marginals["cell"].tolist() == [0, 1]
    with pytest.raises(cavity.InputError, match="has no state"):
        cavity.infer(model, {"cell": (1, 1)})


@pytest.mark.parametrize("labels", [(1, 2), (0, 7), (10, 20)])
def test_labels_of_libdai_are_never_taken_for_indices(tmp_path, labels):
    (tmp_path / "m.fg").write_text("2\n1 {} 2 2 0 0.9 1 0.1\n1 {} 2 2 0 0.2 1 0.8\n".format(*labels))
    model = pickle.loads(pickle.dumps(cavity.load(tmp_path / "m.fg")))
    marginals = cavity.infer(model).marginals
    assert marginals[str(labels[1])].tolist() == pytest.approx([0.2, 0.8])
    for use in (
        lambda: marginals[1],
        lambda: cavity.infer(model, {1: 0}),
        lambda: cavity.infer(model, query=1),
    ):
        with pytest.raises(cavity.InputError, match="a name or an index"):
            use()
