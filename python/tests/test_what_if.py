import json

import numpy as np
import pytest

import cavity


def random_network(seed):
    """Returns the model and its tables, each spread over an axis for every variable."""
    random = np.random.default_rng(seed)
    model, shape, tables = cavity.FactorGraph(), random.integers(2, 4, 6), []
    model.add_variables(6, shape)
    for child in range(6):
        family = [*np.flatnonzero(random.random(child) < 0.6).tolist(), child]
        table = random.dirichlet([0.5] * shape[child], shape[family[:-1]].tolist())
        model.add_conditional(child, family[:-1], table)
        tables.append(table.reshape([shape[i] if i in family else 1 for i in range(6)]))
    return model, tables


def marginal(joint, *axes):
    kept = joint.sum(axis=tuple(set(range(joint.ndim)) - set(axes)))
    return kept / kept.sum()


def product(tables):
    return np.prod(np.broadcast_arrays(*tables), axis=0)


@pytest.mark.parametrize("seed", range(8))
def test_an_intervention_truncates_the_factorisation(seed):
    model, tables = random_network(seed)
    before, counts = cavity.infer(model).marginals.values(), model.cardinalities
    chances = np.random.default_rng(seed).dirichlet([1] * counts[4])
    tables[2], tables[4] = np.eye(counts[2])[1].reshape(1, 1, -1, 1, 1, 1), chances.reshape(1, 1, 1, 1, -1, 1)
    changed = model.do({2: 1, 4: chances})
    result = cavity.infer(changed, {5: 0})
    for variable in range(5):
        assert result.marginals[variable] == pytest.approx(marginal(product(tables)[..., 0], variable))
    assert changed.is_bayesian_network
    assert all(map(np.array_equal, before, cavity.infer(model).marginals.values()))


@pytest.mark.parametrize("seed", range(8))
def test_the_value_of_observing_is_the_mutual_information(seed):
    model, tables = random_network(seed)
    joint, bits = product(tables)[..., 1], cavity.value_of_observing(model, 0, {5: 1})
    for variable in range(1, 5):
        pair = marginal(joint, 0, variable)
        expected = np.sum(pair * np.log2(pair / np.outer(pair.sum(axis=1), pair.sum(axis=0))))
        assert bits[str(variable)] == pytest.approx(expected, abs=1e-12)
    assert bits["5"] == pytest.approx(0, abs=1e-12)
    assert list(bits.values()) == sorted(bits.values(), reverse=True)


def test_a_certain_target_leaves_nothing_to_learn(greenhouse):
    assert cavity.value_of_observing(greenhouse, "pump", {"pump": "broken"}, query="soil") == {"soil": 0}


def test_a_replaced_table_reaches_a_compiled_model(greenhouse):
    tree = cavity.JunctionTree(greenhouse, observed=["pump"])
    batch = tree.with_values(greenhouse.with_conditional("pump", [0.3, 0.7])).query_batch([[0], [1]])
    assert np.exp(batch.log_z) == pytest.approx([0.3, 0.7])
    factor = next(
        i for i in range(greenhouse.factor_count) if greenhouse.scope(i) == [greenhouse.index("pump")]
    )
    changed = greenhouse.with_potential(factor, np.log([0.3, 0.7]), log=True)
    assert cavity.infer(changed).marginals["pump"] == pytest.approx([0.3, 0.7])


def test_refusals_name_the_cause(greenhouse):
    field = cavity.FactorGraph()
    field.add_factor([field.add_variable("spin")], [1, 2])
    for call, cause in [
        (lambda: field.do({"spin": 0}), "'spin' has no conditional distribution"),
        (lambda: greenhouse.do({"pump": "stuck"}), "no state 'stuck'"),
        (lambda: greenhouse.do({"pump": [1, 1]}), "sums to 2"),
        (lambda: greenhouse.with_conditional("soil", [0.2, 0.3, 0.5]), "must have the shape"),
        (lambda: greenhouse.with_potential(99, [1, 1]), "no factor 99"),
        (lambda: cavity.value_of_observing(greenhouse, "pump", task="map"), "no other task"),
    ]:
        with pytest.raises(cavity.InputError, match=cause):
            call()


def test_the_program_intervenes(cli, examples, greenhouse):
    start = ("infer", examples / "greenhouse.bif", "--format", "json")
    done = json.loads(cli(*start, "--do", "soil=soaked", "--observe", "leaves=wilted").stdout)
    assert done["log_z"] == pytest.approx(
        cavity.infer(greenhouse.do({"soil": "soaked"}), {"leaves": "wilted"}).log_z
    )
    assert "set twice" in cli(*start, "--do", "soil=dry", "--do", "soil=moist", status=2).stderr
    assert "--do takes VARIABLE=STATE" in cli(*start, "--do", "soil", status=2).stderr
