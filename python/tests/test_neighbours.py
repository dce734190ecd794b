"""Each conversion is checked against the other tool's own inference."""

import itertools
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from locations import ROOT

import cavity

EVIDENCE = {"leaves": "wilted"}
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


@pytest.fixture
def awkward():
    """Equal factors, one scope in two orders, a constant, a lone variable and a structured factor."""
    rng, model = np.random.default_rng(1), cavity.FactorGraph()
    model.add_variable("leaves", ["fresh", "wilted", "a b"])
    for name, states in {"b": 2, "c[1]": ["x", "y"], "d": 4, "alone": 3}.items():
        model.add_variable(name, states)
    twice = rng.random((3, 2))
    for scope, table in [([0, 1], twice), ([0, 1], twice), ([1, 0], rng.random((2, 3))), ([], 2.5)]:
        model.add_factor(scope, table)
    model.add_factor([3, 0, 2], rng.normal(size=(4, 3, 2)), log=True)
    model.add_factor([2, 1], cavity.factors.potts(2, 3, 1))
    return model


def assert_marginals(model, evidence, theirs):
    """`theirs(name)` maps each state to its probability."""
    result = cavity.infer(model, evidence)
    for name in set(model.variables) - set(evidence):
        assert dict(zip(model.states(name), result.marginals[name], strict=True)) == pytest.approx(
            theirs(name)
        )


def by_pgmpy(network, evidence):
    engine = pytest.importorskip("pgmpy.inference").VariableElimination(network)

    def marginal(name):
        factor = engine.query([name], evidence, show_progress=False).normalize(inplace=False)
        return dict(zip(map(str, factor.state_names[name]), factor.values, strict=True))

    return marginal


def by_pyagrum(network, evidence):
    gum = pytest.importorskip("pyagrum")
    engine = (gum.LazyPropagation if isinstance(network, gum.BayesNet) else gum.ShaferShenoyMRFInference)(
        network
    )
    engine.setEvidence(evidence)
    return lambda name: dict(
        zip(network.variable(name).labels(), engine.posterior(name).tolist(), strict=True)
    )


def assert_same_distribution(a, b):
    assert a.variables == b.variables and all(a.states(name) == b.states(name) for name in a.variables)
    for row in itertools.product(*map(range, a.cardinalities)):
        assert a.log_value(row) == pytest.approx(b.log_value(row), abs=1e-12)


def test_importing_cavity_imports_only_numpy():
    listing = "import sys, numpy; old = {*sys.modules}; import cavity; print(*{*sys.modules} - old)"
    names = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names <= {"cavity", "numpy"}


@pytest.mark.parametrize("tool", ["pgmpy", "pyagrum", "networkx"])
def test_wrong_objects_and_missing_extras_are_named(tool, greenhouse, monkeypatch):
    pytest.importorskip(tool)
    convert = getattr(cavity, f"from_{tool}")
    with pytest.raises(ValueError, match="but got FactorGraph"):
        convert(greenhouse)
    for name in (tool, f"{tool}.models"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ModuleNotFoundError, match=rf"cavity\[{tool}\]"):
        convert(greenhouse)


def test_asia_as_each_tool_reads_it(shared_data):
    path = str(shared_data / "pgm" / "bif" / "asia.bif")
    evidence = {"dysp": "yes", "asia": "yes"}
    network = pytest.importorskip("pgmpy.readwrite").BIFReader(path).get_model()
    assert_marginals(cavity.from_pgmpy(network), evidence, by_pgmpy(network, evidence))
    network = pytest.importorskip("pyagrum").loadBN(path)
    assert_marginals(cavity.from_pyagrum(network), evidence, by_pyagrum(network, evidence))


@pytest.mark.parametrize(("tool", "answers"), [("pgmpy", by_pgmpy), ("pyagrum", by_pyagrum)])
@pytest.mark.parametrize(
    ("name", "kind"), [("greenhouse", "auto"), ("greenhouse", "markov"), ("awkward", "auto")]
)
def test_there_and_back(tool, answers, name, kind, request):
    pytest.importorskip(tool)
    model = request.getfixturevalue(name)
    network = getattr(model, f"to_{tool}")(kind)
    assert_marginals(model, EVIDENCE, answers(network, EVIDENCE))
    back = getattr(cavity, f"from_{tool}")(network)
    assert_same_distribution(model, back)
    assert back.is_bayesian_network == (model.is_bayesian_network and kind == "auto")


def test_factor_graphs_and_junction_trees_of_pgmpy(awkward, greenhouse):
    pytest.importorskip("pgmpy")
    graph = awkward.to_pgmpy("factor-graph")
    assert np.log(graph.get_partition_function()) == pytest.approx(cavity.infer(awkward).log_z)
    assert_same_distribution(awkward, cavity.from_pgmpy(graph))
    network = greenhouse.to_pgmpy()
    assert_marginals(cavity.from_pgmpy(network.to_junction_tree()), EVIDENCE, by_pgmpy(network, EVIDENCE))


def test_factors_of_pgmpy_are_aligned_by_state_names():
    network = pytest.importorskip("pgmpy.models").DiscreteMarkovNetwork([(1, 0)])
    factor = pytest.importorskip("pgmpy.factors.discrete").DiscreteFactor
    network.add_factors(
        factor([1, 0], [2, 3], np.ones(6)),
        factor([1], [2], [1, 2], {1: ["on", "off"]}),
        factor([1], [2], [5, 3], {1: ["off", "on"]}),
    )
    model = cavity.from_pgmpy(network)
    assert model.states(1) == ["on", "off"]
    assert cavity.infer(model).marginals[1] == pytest.approx([3 / 13, 10 / 13])
    network.add_factors(factor([1], [2], [1, 1], {1: ["on", "broken"]}))
    with pytest.raises(ValueError, match="in one factor, but"):
        cavity.from_pgmpy(network)


def test_numeric_variables_and_gates_of_pyagrum():
    gum = pytest.importorskip("pyagrum")
    network = gum.fastBN("size[3,6]->cost[0.0,1.5,4.0,9.0]<-a;b")
    network.addOR(gum.LabelizedVariable("either", "", 2))
    for parent in "ab":
        network.addArc(parent, "either")
    network.addNoisyOR(gum.LabelizedVariable("noisy", "", 2), 0.1)
    network.addWeightedArc("a", "noisy", 0.7)
    evidence = {"size": "4", "either": "1"}
    assert_marginals(cavity.from_pyagrum(network), evidence, by_pyagrum(network, evidence))


def test_what_the_others_cannot_hold_is_refused(awkward):
    pytest.importorskip("pgmpy")
    with pytest.raises(ValueError, match="not a Bayesian network"):
        awkward.to_pgmpy("bayesian")
    awkward.add_factor("b", [800, 801], log=True)
    with pytest.raises(ValueError, match="weights on b"):
        awkward.to_pgmpy()


def test_networkx_counts_colourings_and_independent_sets():
    nx = pytest.importorskip("networkx")
    graph = nx.petersen_graph()
    colourings = cavity.from_networkx(graph, pairwise=cavity.factors.potts(3, 0, 1))
    assert np.exp(cavity.infer(colourings).log_z) == pytest.approx(120)
    hard_core = cavity.from_networkx(graph, pairwise=[[1, 1], [1, 0]])
    independent_sets = 1 + len(list(nx.enumerate_all_cliques(nx.complement(graph))))
    assert np.exp(cavity.infer(hard_core).log_z) == pytest.approx(independent_sets)


def test_networkx_ground_state_is_its_minimum_cut():
    nx = pytest.importorskip("networkx")
    graph = nx.karate_club_graph()
    model = cavity.from_networkx(
        graph,
        unary={0: [0, -np.inf], 33: [-np.inf, 0]},
        pairwise=lambda u, v, edge: edge["weight"] * (np.eye(2) - 1),
        log=True,
    )
    cut = nx.minimum_cut_value(graph, 0, 33, capacity="weight")
    assert cavity.infer(model, task="map").log_value == pytest.approx(-cut)


def test_networkx_tables_keep_their_direction():
    nx = pytest.importorskip("networkx")
    table = np.arange(1.0, 7).reshape(2, 3)
    graph = nx.DiGraph()
    graph.add_node("v", unary=[1, 0, 1], states=["x", "y", "z"])
    graph.add_edge("u", "v", pairwise=table)
    plain = graph.to_undirected()
    for model in cavity.from_networkx(graph), cavity.from_networkx(plain, pairwise={("u", "v"): table}):
        assert cavity.infer(model, {"v": "z"}).marginals["u"] == pytest.approx([1 / 3, 2 / 3])
    for arguments, message in [
        ({}, "not symmetric"),
        ({"pairwise": "weight"}, "no attribute 'weight'"),
        ({"unary": "field"}, "no node has"),
        ({"pairwise": {}}, "no table for the edge"),
        ({"pairwise": {("v", "u"): table}}, r"edge \('v', 'u'\)"),
        ({"pairwise": {("u", "v"): -table}}, r"edge \('u', 'v'\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            cavity.from_networkx(plain, **arguments)


@pytest.mark.parametrize("logs", [[[0, -800], [-700, 700]], [[0, -400], [0, -400]]])
def test_a_weight_that_would_underflow_is_not_exported_as_zero(logs):
    pytest.importorskip("pyagrum")
    model = cavity.FactorGraph()
    model.add_factors([model.add_variable()] * 2, logs, log=True)
    with pytest.raises(cavity.LimitError, match="too small"):
        model.to_pyagrum()


def test_numbered_nodes_are_their_own_indices():
    nx = pytest.importorskip("networkx")
    model = cavity.from_networkx(nx.Graph([(2, 0), (0, 1)]), unary={2: [1, 3]}, pairwise=np.ones((2, 2)))
    assert cavity.infer(model).marginals[2] == pytest.approx([0.25, 0.75])


def test_standard_errors_of_nodes_with_other_numbers_are_plotted():
    nx, figure = pytest.importorskip("networkx"), pytest.importorskip("matplotlib.figure")
    model = cavity.from_networkx(nx.Graph([(1, 2), (2, 3)]), pairwise=np.ones((2, 2)))
    result = cavity.infer(model, method="importance", work_limit=0.01)
    assert result.standard_errors
    assert len(result.plot(ax=figure.Figure().subplots()).patches) == 6


def test_other_numbers_are_never_taken_for_indices():
    nx = pytest.importorskip("networkx")
    built = cavity.from_networkx(nx.Graph([(1, 2), (2, 3)]), unary={1: [1, 3]}, pairwise=np.ones((2, 2)))
    model = pickle.loads(pickle.dumps(built))
    model.add_conditional("3", ["2"], cavity.factors.noisy_or([0.5]))
    result = cavity.infer(model, {"2": 0}, factor_beliefs=True)
    assert model.variables == ["1", "2", "3"]
    assert result.marginals["1"] == pytest.approx([0.25, 0.75])
    for slip in [
        lambda: result.marginals[1],
        lambda: cavity.infer(model, {1: 0}),
        lambda: cavity.infer(model, query=[1]),
        lambda: model.add_factor([1], [1, 2]),
        lambda: model.states(1),
    ]:
        with pytest.raises(ValueError, match="write '1' for the variable of that name"):
            slip()

    tree = pickle.loads(pickle.dumps(cavity.JunctionTree(model, observed=["2"], query=["1"])))
    batch = tree.query_batch([[0]])
    assert batch.marginals["1"][0] == pytest.approx([0.25, 0.75])
    best = cavity.infer(model, task="map")
    assert model.log_value(best.assignment) == pytest.approx(best.log_value)
    for shown in (model, result, best, batch):
        assert "<table" in shown._repr_html_()
    for drawn in (model, result, tree):
        ax = drawn.plot(pytest.importorskip("matplotlib.figure").Figure().subplots())
        assert any("1" in text.get_text() for text in [*ax.texts, *ax.get_yticklabels()])
    assert len(result.to_frame()) == 6


def manual(section, monkeypatch):
    """Runs a section's Python blocks, and returns the values of the two calls in each row of its table."""
    monkeypatch.chdir(ROOT)
    text = (ROOT / "docs" / "coming-from.md").read_text().partition(section)[2].partition("\n## ")[0]
    names = {"cavity": cavity}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    rows = re.findall(r"^\| ([^`|]+) \| `([^`]+)` \| `([^`]+)`", text, re.MULTILINE)
    return {title: (eval(theirs, names), eval(ours, names)) for title, theirs, ours in rows}


def test_the_calls_of_pgmpy_in_the_manual_give_the_same(monkeypatch):
    pytest.importorskip("pgmpy")
    rows = manual("## pgmpy", monkeypatch)
    for title in "A marginal", "A joint marginal", "Soft evidence":
        np.testing.assert_allclose(*rows[title])
    theirs, ours = rows["The likeliest assignment"]
    assert theirs | EVIDENCE == dict(ours)
    theirs, ours = rows["The evidence's probability"]
    assert np.log(theirs) == pytest.approx(ours)
    theirs, ours = rows["Predictions for many cases"]
    assert theirs.to_numpy().tolist() == ours[theirs.columns].to_numpy().tolist()


def test_the_calls_of_ldpc_in_the_manual_give_the_same(monkeypatch):
    pytest.importorskip("ldpc")
    rows = manual("## ldpc", monkeypatch)
    np.testing.assert_array_equal(*rows["Decode"])
    np.testing.assert_array_equal(*rows["Many shots"])


def test_nodes_that_are_tuples_name_their_variables():
    nx = pytest.importorskip("networkx")
    line = cavity.from_networkx(nx.grid_2d_graph(1, 3), pairwise=[[3, 1], [1, 3]])
    assert cavity.infer(line, {(0, 0): 1}, query=[(0, 1)]).marginals[0, 1] == pytest.approx([0.25, 0.75])
    square = cavity.from_networkx(nx.grid_2d_graph(2, 2), pairwise=[[2, 1], [1, 2]])
    assert list(cavity.infer(square, query=(1, 0)).marginals) == ["(1, 0)"]
    assert list(cavity.infer(square, query=(2, 0)).marginals) == ["(1, 0)", "(0, 0)"]  # No such node.


def test_a_graph_of_networkx_is_coloured():
    nx = pytest.importorskip("networkx")
    graph = nx.petersen_graph()
    graph.add_node(10)
    colors = cavity.survey.color(graph, 3).colors
    assert len(colors) == 11 and all(colors[u] != colors[v] for u, v in graph.edges)
    with pytest.raises(ValueError, match="number the nodes"):
        cavity.survey.color(nx.Graph([(1, 2)]))


def test_a_frame_holds_the_joint_marginal_the_best_or_the_samples(greenhouse):
    pytest.importorskip("pandas")
    joint = cavity.infer(greenhouse, joint=["pump", "weather"]).to_frame().set_index(["pump", "weather"])
    assert joint.probability["broken", "mild"] == pytest.approx(0.05 * 0.7)
    best = cavity.infer(greenhouse, task="map", best=3).to_frame()
    values = best.pop("log_value")
    assert [greenhouse.log_value(row) for row in best.to_dict("records")] == pytest.approx(list(values))
    samples = cavity.infer(greenhouse, EVIDENCE, samples=7).to_frame()
    assert list(samples) == greenhouse.variables and list(samples.leaves) == ["wilted"] * 7
    for cases in [EVIDENCE], {"leaves": ["wilted"]}:
        with pytest.raises(ValueError, match="must be a DataFrame"):
            cavity.JunctionTree(greenhouse).query_batch(cases)
