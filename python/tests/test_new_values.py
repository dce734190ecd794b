"""New values on a compiled plan, and expected counts, against the full joint table."""

import pickle

import numpy as np
import pandas
import pytest

import cavity

NAMES = ["cloudy", "sprinkler", "rain", "grass"]
FAMILIES = [[0], [0, 1], [0, 2], [1, 2, 3]]


def random_tables(seed):
    random = np.random.default_rng(seed)
    return [random.dirichlet([1, 1], [2] * (len(family) - 1)) for family in FAMILIES]


def network(tables):
    model = cavity.FactorGraph()
    for name, family, table in zip(NAMES, FAMILIES, tables, strict=True):
        model.add_variable(name, ["no", "yes"])
        model.add_conditional(family[-1], family[:-1], table)
    return model


def listed_counts(tables, rows):
    """The counts and the log-likelihoods, a row at a time."""
    joint = np.einsum("c,cs,cr,srg->csrg", *tables)
    total, logs = np.zeros_like(joint), []
    for row in rows:
        seen = tuple(slice(None) if state < 0 else state for state in row)
        total[seen] += joint[seen] / joint[seen].sum()
        logs.append(np.log(joint[seen].sum()))
    return [np.einsum(total, range(4), family) for family in FAMILIES], logs


def test_steps_of_em_follow_the_joint_table():
    rows = np.random.default_rng(0).integers(-1, 2, (200, 4))
    tables = random_tables(1)
    tree = cavity.JunctionTree(network(tables), factor_beliefs=True)
    totals = []
    for _ in range(4):
        sums = tree.expected_counts(rows)
        counts, logs = listed_counts(tables, rows)
        for found, expected in zip(sums.counts, counts, strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-12)
        np.testing.assert_allclose(sums.log_likelihoods, logs, atol=1e-12)
        assert (sums.total_weight, sums.log_z) == (200, 0)
        totals.append(sums.log_likelihoods.sum())
        tables = [count / count.sum(-1, keepdims=True) for count in sums.counts]
        tree = tree.with_values(network(tables))
    assert totals == sorted(totals)


def test_counts_of_a_frame_with_weights_and_an_impossible_row():
    tables = random_tables(1)
    tables[2] = np.array([[1, 0], [0.5, 0.5]])
    frame = pandas.DataFrame({"rain": ["yes", "yes", None], "cloudy": ["no", None, "no"], "n": [5, 2, 3]})
    tree = cavity.JunctionTree(network(tables), observed=["cloudy", "rain"], factor_beliefs=True)
    sums = tree.expected_counts(frame, frame["n"])
    np.testing.assert_allclose(sums.counts[2], [[3, 0], [0, 2]], rtol=1e-14)
    assert sums.total_weight == 5
    assert np.isneginf(sums.log_likelihoods).tolist() == [True, False, False]
    with pytest.raises(cavity.InputError, match=r"weights must have the shape \(3,\)"):
        tree.expected_counts(frame, [])
    with pytest.raises(cavity.InputError, match="factor_beliefs"):
        cavity.JunctionTree(network(tables)).expected_counts([[0, 0, 0, 0]])


@pytest.mark.parametrize(
    "make",
    [
        lambda model: cavity.JunctionTree(model, query="rain", evidence={"grass": "yes"}),
        lambda model: cavity.JunctionTree(model, factor_beliefs=True),
        lambda model: cavity.BeliefPropagation(model, damping=0.25),
    ],
)
def test_new_values_leave_the_old_plan_alone_and_pickle(make):
    def rain(plan):
        return plan.query_batch([[-1, 1, -1, -1], [0, -1, -1, 1]]).marginals["rain"].tolist()

    first, second = network(random_tables(1)), network(random_tables(2))
    old = make(first)
    new, expected = old.with_values(second), rain(make(second))
    assert rain(old) == rain(make(first)) != expected
    second.add_factor("rain", [1, 9])
    with pytest.raises(cavity.InputError, match="the number of factors is 5 where it was 4"):
        old.with_values(second)
    del old, first, second
    assert rain(new) == rain(pickle.loads(pickle.dumps(new))) == expected
