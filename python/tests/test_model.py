import copy
import pickle

import numpy as np
import pytest

import cavity
from cavity import factors


def mixed_model():
    model = cavity.FactorGraph()
    model.add_variable("rain", ["no", "yes"])
    model.add_variable("wind", 3)
    model.add_variables(3, [2, 2, 3])
    model.add_conditional("rain", [], [0.8, 0.2])
    model.add_factor(["wind", 4], factors.truncated_linear(3, 0.5, 0.7))
    model.add_factor([4, "wind"], factors.potts(3, 1, -1, log=True))
    model.add_factor(["rain", 2, 3], factors.noisy_or([0.3, 0.6], leak=0.1))
    model.add_factor([3, 4], factors.sparse([2, 3], [[1, 2], [0, 0], [1, 1]], [2, 3, 4]))
    model.add_factor([], 1.5)
    return model


def all_log_values(model):
    return [model.log_value(row) for row in np.ndindex(*model.cardinalities)]


def test_names_and_sizes():
    model = mixed_model()
    assert model.variables == ["rain", "wind", "2", "3", "4"]
    assert model.states("rain") == ["no", "yes"]
    assert model.cardinalities.tolist() == [2, 3, 2, 2, 3]
    assert (model.scope(3), model.potential(3).kind) == ([0, 2, 3], "noisy-or")
    value = model.log_value({"rain": "yes", "wind": 0, 2: 0, 3: 1, 4: 2})
    assert value == pytest.approx(np.log(0.2 * (1 - 0.7 * 0.9) * 2 * 1.5) - 0.7 - 1)


@pytest.mark.parametrize("clone", [lambda m: pickle.loads(pickle.dumps(m)), copy.copy, copy.deepcopy])
def test_copies_are_whole_and_independent(clone):
    model = mixed_model()
    twin = clone(model)
    assert (twin.variables, twin.states(0)) == (model.variables, model.states(0))
    assert all_log_values(twin) == all_log_values(model)
    twin.add_variable("sun")
    assert model.variable_count == 5


def test_a_pickle_keeps_runs_of_like_tables_and_which_factors_are_conditionals(tmp_path):
    tables = np.random.default_rng(0).dirichlet([1, 1], (4, 2))
    model = cavity.FactorGraph()
    model.add_variables(5)
    model.add_conditional(0, [], [0.3, 0.7])
    for parent, table in enumerate(tables):
        model.add_conditional(parent + 1, np.array(parent), table)
    assert pickle.loads(pickle.dumps(model)).is_bayesian_network
    model.add_factors([[0, 2], [1, 3]], np.log(tables[:2]), log=True)
    model.add_factors([[0, 3], [1, 4]], tables[3])
    for states in [[0, 1], [1, 1]], [[0, 0], [1, 1]]:
        model.add_factor([3, 4], factors.sparse([2, 2], states, [2, 3]))
    twin = pickle.loads(pickle.dumps(model, protocol=5))
    assert all_log_values(twin) == all_log_values(model)
    with pytest.raises(ValueError, match="factor 5 is not a conditional"):
        twin.save(tmp_path / "twin.bif")


def test_a_pickle_is_little_larger_than_its_tables():
    model, tables = cavity.FactorGraph(), np.ones((1000, 3, 3))
    chain = model.add_variables(1001, 3)
    model.add_factors(np.c_[chain[:-1], chain[1:]], tables)
    assert len(pickle.dumps(model)) < 1.25 * tables.nbytes


@pytest.mark.parametrize("potential", [np.eye(2), factors.potts(2, 1, 0)])
def test_a_scope_may_add_its_own_variables(potential):
    model = mixed_model()
    earlier = model.copy()
    factor = model.add_factor((model.add_variable() for _ in range(2)), potential)
    assert (model.scope(factor), earlier.variable_count) == ([5, 6], 5)


def test_a_table_has_an_axis_for_each_variable():
    assert factors.table(2.0).to_table().shape == ()
    assert factors.potts(3, 1, 1).to_table(log=np.True_).tolist() == [[0] * 3] * 3


@pytest.mark.parametrize("name", ["m.uai", "m.fg", "m.uai.gz"])
def test_saved_model_has_the_same_weights(tmp_path, name):
    mixed_model().save(tmp_path / name)
    np.testing.assert_allclose(all_log_values(cavity.load(tmp_path / name)), all_log_values(mixed_model()))


@pytest.mark.parametrize(
    "convert",
    [np.asfortranarray, lambda a: a.astype(np.float32), lambda a: a.astype(np.int8), np.ndarray.tolist],
)
def test_any_array_like_gives_the_same_tables(convert):
    tables = np.arange(1.0, 13).reshape(2, 2, 3)
    model = cavity.FactorGraph()
    model.add_variables(3, [2, 3, 3])
    assert model.add_factors(convert(np.array([[0, 1], [0, 2]])), convert(tables)) == range(2)
    np.testing.assert_array_equal(model.potential(1).to_table(), tables[1])


def test_a_million_factors_in_one_call():
    model = cavity.FactorGraph()
    chain = model.add_variables(10**6 + 1)
    model.add_factors(np.c_[chain[:-1], chain[1:]], [[2, 1], [1, 2]])
    assert cavity.infer(model, task="log_z").log_z == pytest.approx(np.log(2) + 10**6 * np.log(3), rel=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.add_factor(["rain", "wind"], np.ones((3, 2))), "'rain' has 2 states, but axis 0"),
        (lambda m: m.add_factor(["snow"], [1, 1]), "unknown variable 'snow'"),
        (lambda m: m.add_factor([-1], [1, 1]), "an index from 0"),
        (lambda m: m.add_factor([True, False], np.ones((3, 2))), "an index from 0, but got True"),
        (lambda m: m.add_factors([True, False], [1, 1]), "for a mask"),
        (lambda m: m.add_variable("sun", b"xy"), "real numbers"),
        (lambda m: m.add_factor(["rain"], [1, np.nan]), "finite"),
        (lambda m: m.add_factor(["rain"], [1, 2j]), "real numbers"),
        (lambda m: m.add_factor(["rain", 2], [[1, 2], [3]]), "rectangular"),
        (lambda m: m.add_factors([[0, 2], [2, 2.5]], np.ones((2, 2))), "whole numbers"),
        (lambda m: m.add_factors([[0, 2], [2, -1]], np.ones((2, 2))), "whole numbers"),
        (lambda m: m.add_factors([[0, 2], [2, 9]], np.ones((2, 2))), "no variable 9"),
        (lambda m: m.add_factors([[0, 2]], np.ones((3, 2, 2))), "1 scopes, but 3 tables"),
        (lambda m: m.add_conditional("wind", ["rain"], np.ones((3, 2)) / 2), "the child last"),
        (lambda m: m.add_variables(2, [2, 0]), "1 to"),
        (lambda m: m.add_variable("rain"), "already"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(change, message):
    model = mixed_model()
    with pytest.raises(ValueError, match=message):
        change(model)
    assert (model.variable_count, model.factor_count) == (5, 6)
