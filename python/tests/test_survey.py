import json
import pickle

import numpy as np
import pytest
import scipy.sparse

import cavity
from cavity import survey


def holds(clauses, literals):
    true = set(literals)
    return all(true.intersection(clause) for clause in clauses)


@pytest.fixture(scope="module")
def decimated():
    formula = survey.random_formula(6000, 4.17, seed=1)
    return formula, survey.solve_sat(formula)


def test_a_random_formula_is_solved_by_decimation(decimated):
    formula, found = decimated
    assert (found.status, found.engine) == ("satisfiable", "bsp + local-search")
    assert holds(formula.clauses, found.literals.tolist())
    assert formula.is_satisfied_by(found.assignment)
    assert not formula.is_satisfied_by(~found.assignment)
    assert found.history.complexity[0] == pytest.approx(survey.surveys(formula).complexity, abs=0.1)
    assert found.history.fixed[-1] == found.decimations[-1].fixed


def test_everything_pickles(decimated):
    formula, found = pickle.loads(pickle.dumps(decimated))
    assert formula.clauses == decimated[0].clauses
    assert np.array_equal(found.history.complexity, decimated[1].history.complexity)
    graph = pickle.loads(pickle.dumps(survey.Graph([(0, 1)], vertex_count=4)))
    assert (graph.vertex_count, graph.edges.tolist()) == (4, [[0, 1]])
    assert pickle.loads(pickle.dumps(survey.Formula([[], [1]], 3))).clauses == [[], [1]]
    assert pickle.loads(pickle.dumps(survey.color(graph, 2))).solved
    assert pickle.loads(pickle.dumps(survey.surveys(graph, 3))).converged


def test_the_history_is_plotted(decimated):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = decimated[1].plot(figure.subplots())
    assert np.array_equal(ax.lines[-1].get_ydata(), decimated[1].history.complexity)
    with pytest.raises(ValueError, match="no decimation"):
        survey.solve_sat([[1]]).plot()


def test_clauses_come_in_any_container():
    clauses = [[1, 2], [-1, 2], [-2, -1]]
    forms = clauses, np.array(clauses, np.int8), np.asfortranarray(clauses, float), map(set, clauses)
    for form in forms:
        assert survey.solve_sat(form).assignment.tolist() == [False, True]
    assert survey.solve_sat([]).solved
    refuted = survey.solve_sat([[1], []])
    assert (refuted.status, refuted.assignment, len(refuted.history.fixed)) == ("unsatisfiable", None, 0)


def test_edges_come_in_any_container():
    edges = [(0, 1), (1, 2), (2, 0), (1, 0)]
    matrix = scipy.sparse.coo_array((np.ones(4), np.transpose(edges)), shape=(3, 3))
    for form in edges, np.array(edges), set(edges), iter(edges), matrix.tocsr():
        assert sorted(survey.color(form, colors=3).colors) == [0, 1, 2]
    refuted = survey.color(edges, 2)
    assert (refuted.status, refuted.conflicts) == ("uncolorable", 1)
    assert survey.color([], 1).solved


def test_surveys_line_up_with_the_input():
    found = survey.surveys([[-1], [1, 2], [2, 3]])
    np.testing.assert_allclose(found.surveys, [1, 0, 1, 0, 0], atol=1e-12)
    np.testing.assert_allclose(found.biases, [[1, 0, 0], [0, 1, 0], [0, 0, 1]], atol=1e-12)
    graph = survey.random_graph(2000, 4.7, seed=3)
    found = survey.surveys(graph, colors=3)
    assert found.surveys.shape == (4700, 2, 3)
    degrees = np.bincount(graph.edges.ravel(), minlength=2000)
    assert (
        found.surveys[degrees[graph.edges] <= 2].max() < 1e-12 < found.surveys[degrees[graph.edges] > 6].min()
    )
    np.testing.assert_allclose(found.biases.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (lambda: survey.solve_sat([[1, 0]]), "literal 0"),
        (lambda: survey.solve_sat([[1.5]]), "whole numbers"),
        (lambda: survey.solve_sat([1, 2]), "lists of literals"),
        (lambda: survey.solve_sat([[-(2**31)]]), "at most"),
        (lambda: survey.solve_sat([[1]], method="magic"), "choices are"),
        (lambda: survey.Formula([[3]], variable_count=2), "uses variable 3"),
        (lambda: survey.color([(0, 0)]), "joined to itself"),
        (lambda: survey.color([(0, -1)]), "whole numbers"),
        (lambda: survey.color([(0, 1, 2)]), "shape"),
        (lambda: survey.color([(True, False)]), "must list indices"),
        (lambda: survey.surveys(survey.Graph([])), "number of colors"),
        (lambda: survey.random_graph(5, 1, seed=-1), "seed"),
    ],
)
def test_bad_input_is_refused(work, cause):
    with pytest.raises(cavity.InputError, match=cause):
        work()


def test_sat_speaks_the_competition_format(cli, tmp_path):
    path = tmp_path / "random.cnf.gz"
    cli("generate", "formula", "--variables", 100, "--alpha", 3.5, "--seed", 4, "-o", path)
    clauses = survey.load_cnf(path).clauses
    assert clauses == survey.random_formula(100, 3.5, seed=4).clauses
    lines = cli("sat", path, status=10).stdout.splitlines()
    assert {line[:2] for line in lines} == {"c ", "s ", "v "}
    assert "s SATISFIABLE" in lines
    *literals, end = (int(word) for line in lines if line[0] == "v" for word in line.split()[1:])
    assert (end, [abs(literal) for literal in literals]) == (0, list(range(1, 101)))
    assert holds(clauses, literals)
    assert json.loads(cli("sat", path, "--format", "json", status=10).stdout)["assignment"] == literals


def test_sat_says_unsatisfiable_only_with_a_proof(cli):
    text = "p cnf 2 4\n1 2 0\n1 -2 0\n-1 2 0\n-1 -2 0\n"
    lines = cli("sat", "-", stdin=text, status=20).stdout.splitlines()
    assert lines[0].startswith("c engine: cadical")
    assert lines[1:] == ["s UNSATISFIABLE"]
    unknown = cli("sat", "-", "--method", "local-search", "--attempts", 1, stdin=text, status=0)
    assert unknown.stdout.endswith("s UNKNOWN\n")
    assert "<stdin>:2:1" in cli("sat", "-", stdin="p cnf 1 1\n2 0\n", status=2).stderr


def test_color_prints_a_checked_or_labelled_colouring(cli, tmp_path):
    graph = survey.random_graph(60, 9, seed=2)
    graph.save(tmp_path / "g.col")
    text = cli("generate", "graph", "--vertices", 60, "--degree", 9, "--seed", 2).stdout
    assert text == (tmp_path / "g.col").read_text()
    for colors, status in (5, 0), (3, 3):
        done = cli("color", "-", "--colors", colors, "--format", "json", stdin=text, status=status)
        found = json.loads(done.stdout)
        ends = np.array(found["colors"])[graph.edges]
        assert found["solved"] == (status == 0) == (found["conflicts"] == 0)
        assert (ends[:, 0] == ends[:, 1]).sum() == found["conflicts"]
        assert ends.max() < colors
    assert "no 3-colouring exists" in done.stderr
    assert (
        cli("color", "-", "--colors", 1, "--format", "csv", stdin="p edge 1 0").stdout
        == "vertex,color\n1,0\n"
    )
    assert "--colors" in cli("color", "-", stdin=text, status=2).stderr


def test_generate_writes_json_and_refuses_mixed_options(cli):
    written = json.loads(cli("generate", "graph", "--vertices", 9, "--degree", 2, "--format", "json").stdout)
    assert written["edges"] == survey.random_graph(9, 2).edges.tolist()
    assert "--alpha" in cli("generate", "formula", "--variables", 9, "--degree", 2, status=2).stderr
