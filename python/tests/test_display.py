"""Plots and notebook tables: they must show the results' own numbers, and users' names as plain text."""

import dataclasses
import itertools
from html.parser import HTMLParser

import numpy as np
import pytest

import cavity
from cavity import glm

MARKUP = "<script>alert('x')</script>"
MATHEMATICS = r"$\nonsense{$"


@pytest.fixture
def plt():
    pytest.importorskip("matplotlib").use("Agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


@pytest.fixture
def model():
    model = cavity.FactorGraph()
    for name in MARKUP, MATHEMATICS, "long" * 500:
        model.add_variable(name, [MARKUP, MATHEMATICS])
    model.add_factors([[0, 1], [1, 2], [2, 0]], [[3, 1], [1, 2]])
    return model


def chain(length, states=2):
    model = cavity.FactorGraph()
    variables = model.add_variables(length, states)
    model.add_factors(np.c_[variables[:-1], variables[1:]], np.random.default_rng(0).random((states, states)))
    return model


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def boxes(ax):
    """The named nodes of a drawing, which must not overlap."""
    ax.figure.canvas.draw()
    nodes = [
        text
        for text in ax.texts
        if text.get_text() and text.get_zorder() == 3 and text.get_color() == "black"
    ]
    for a, b in itertools.combinations([node.get_window_extent() for node in nodes], 2):
        assert not a.overlaps(b)
    return [node.get_text() for node in nodes]


def test_names_are_escaped_and_cut(model):
    results = [cavity.infer(model, task=task) for task in ("marginals", "map")]
    results += [cavity.infer(model, joint=[0, 1]), cavity.infer(model, task="map", best=2)]
    batches = [cavity.JunctionTree(model, task).query_batch([[0, -1, 1]]) for task in ("marginals", "map")]
    for shown in model, *results, *batches, results[0].marginals, results[1].assignment, batches[0].marginals:
        page = Page(shown)
        assert "script" not in page.tags and any(text.startswith(MARKUP) for text in page.texts)
        assert max(map(len, page.texts)) < 100


def test_tables_stay_small_and_say_what_they_leave_out():
    model = chain(3000, states=30)
    batch = cavity.BeliefPropagation(chain(40)).query_batch(np.full((500, 40), -1))
    for shown, count in (
        (model, "3,000 variables"),
        (cavity.infer(model), "3,000 variables"),
        (batch, "500 cases"),
    ):
        assert len(shown._repr_html_()) < 30_000 and f"The first 20 of {count}" in Page(shown).texts


def test_a_result_says_that_it_did_not_converge(model):
    result = cavity.infer(model, method="bp", max_iter=1)
    texts = Page(result).texts
    assert "NOT converged" in texts[0] and f" {result.marginals[0][1]:.4g}" in texts


def test_every_public_result_has_a_table():
    modules = [
        cavity,
        *(value for value in map(vars(cavity).get, cavity.__all__) if isinstance(value, type(cavity))),
    ]
    kinds = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    marks = {"converged", "status", "valid", "solved", "possible"}
    results = [kind for kind in kinds if marks & {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}]
    assert len(results) > 6
    assert [kind for kind in results if kind.__name__[0] != "_" and not hasattr(kind, "_repr_html_")] == []


def test_other_results_show_their_numbers():
    decoder = cavity.SyndromeDecoder([[1, 1], [1, 1]], 0.1)
    assert Page(decoder.decode([[1, 1], [1, 1], [0, 1]])).texts[-4:-2] == ["invalid rows", "2"]
    assert decoder.method in Page(decoder).texts and decoder.method in Page(decoder.decode([0, 0])).texts
    hidden = [0.5, 0.5], np.eye(2), np.zeros((9, 2))
    assert "-0.693147" in Page(cavity.chain.viterbi(*hidden)).texts
    assert any("(9, 2)" in text for text in Page(cavity.chain.forward_backward(*hidden)).texts)


def test_the_results_of_other_fields_show_their_numbers():
    A, formula = [[4, 1], [1, 3]], cavity.survey.Formula([[1, 2], [-1, 2]])
    for shown, name in [
        (cavity.gaussian.solve(A), "status"),
        (cavity.gaussian.certify(A), "verdict"),
        (cavity.gaussian.FactorGraph(), "factor_count"),
        (cavity.codes.threshold(regular=(3, 6), channel="bec"), "channel"),
        (cavity.codes.exit_chart(regular=(3, 6), channel="bec", p=0.4), "open"),
        (cavity.codes.load("wifi:n=648,rate=1/2"), "k"),
        (cavity.certify(chain(3)), "holds"),
        (formula, "clause_count"),
        (cavity.survey.Graph([(0, 1)]), "vertex_count"),
        (cavity.survey.surveys(formula), "iterations"),
        (cavity.survey.generalised_surveys(formula), "loops"),
        (cavity.survey.solve_sat(formula), "status"),
    ]:
        texts = Page(shown).texts
        assert texts[texts.index(name) + 1] == str(getattr(shown, name))


@pytest.mark.parametrize(("length", "states"), [(3, 2), (15, 3), (2, 50), (100, 2)])
def test_marginals_are_drawn_to_scale(plt, length, states):
    result = cavity.infer(chain(length, states))
    ax = result.plot()
    drawn = ax.images[0].get_array().T.ravel() if ax.images else [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(drawn, result.marginals.array.ravel(), atol=1e-12)
    assert len(result.plot(variables=1).patches) == (states if states < 40 else 0)


def test_convergence_and_state_evolution(plt, model):
    result = cavity.infer(model, method="bp", damping=0.5)
    ax = result.plot_convergence(label=MATHEMATICS)
    assert len(result.residuals) == result.iterations and (ax.lines[0].get_ydata() == result.residuals).all()
    ax.figure.canvas.draw()
    off_scale = dataclasses.replace(result, residuals=np.array([np.inf, 0.0, 0.0])).plot_convergence()
    off_scale.figure.canvas.draw()
    assert [line.get_xdata().tolist() for line in off_scale.lines[1:]] == [[2, 3], [1]]
    with pytest.raises(ValueError, match="no sweeps"):
        cavity.infer(model).plot_convergence()

    A = np.random.default_rng(0).normal(size=(40, 20))
    found, predicted = glm.gamp(A, A[:, 0], "square", "l2:0.1"), glm.state_evolution(2, "square", "l2:0.1")
    for shown, curve in (found, found.history.change), (predicted, predicted.error):
        assert (shown.plot().lines[0].get_ydata()[1:4] == curve[1:4]).all() and shown.status in Page(
            shown
        ).texts


def test_a_solve_without_iterations_still_shows_its_residual(plt):
    zero = cavity.gaussian.solve(np.eye(2)).plot().lines[1]
    assert (zero.get_marker(), list(zero.get_xdata())) == ("v", [1])


def test_what_is_no_axes_is_refused(plt, model):
    for shown in model, cavity.infer(model), cavity.JunctionTree(model):
        with pytest.raises(ValueError, match="expected matplotlib axes"):
            shown.plot([MARKUP])


def test_names_are_not_read_as_mathematics(plt, model):
    cavity.infer(model).plot().figure.canvas.draw()
    assert len(boxes(model.plot())) == 3 and len(boxes(cavity.JunctionTree(model).plot())) == 1


def test_alarm_is_drawn_whole_without_overlaps(plt, shared_data):
    model = cavity.load(shared_data / "pgm" / "bif" / "alarm.bif")
    assert boxes(model.plot()) == model.variables
    tree = cavity.JunctionTree(model)
    drawn = {frozenset(text.replace(",", " ").split()) for text in boxes(tree.plot())}
    assert drawn == {frozenset(variables) for variables, _ in tree.cliques}


@pytest.mark.parametrize("evidence", [None, {"BP": "LOW", "HR": "HIGH"}])
def test_cliques_form_a_junction_tree(shared_data, evidence):
    model = cavity.load(shared_data / "pgm" / "bif" / "alarm.bif")
    cliques, names = cavity.JunctionTree(model, evidence=evidence).cliques, np.array(model.variables)
    for factor in range(model.factor_count):
        assert any(
            {*names[model.scope(factor)]} - {*(evidence or ())} <= {*members} for members, _ in cliques
        )
    # The cliques that hold a variable are connected if just one of them has no parent that holds it too.
    tops = [name for members, up in cliques for name in members if up is None or name not in cliques[up][0]]
    assert sorted(tops) == sorted({*names} - {*(evidence or ())})


def test_huge_models_are_drawn_in_part(plt):
    model = chain(2000)
    for shown in model, cavity.JunctionTree(model):
        with pytest.raises(cavity.LimitError, match="around="):
            shown.plot()
    assert sorted(boxes(model.plot(around=500, depth=1))) == ["499", "500", "501"]
    assert len(boxes(cavity.JunctionTree(model).plot(around=500, depth=2))) == 5
    assert boxes(model.plot(around=7, depth=0)) == ["7"]
