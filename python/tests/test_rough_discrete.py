from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rough import each_seed
from rough.discrete import TRAPS, add_trap, add_wide_part, crowds, narrow_problem, rough_chain

import cavity
from cavity import chain


def near(value):
    return pytest.approx(value, rel=1e-12, abs=1e-8)


def some_variables(problem, seed):
    return np.random.default_rng(seed).permutation(len(problem.states))[:2].tolist()


@each_seed(25)
def test_marginals_log_z_map_and_queries_match_elimination(seed):
    problem = narrow_problem(seed)
    model, evidence, log_z = problem.model(), problem.evidence, problem.log_z()
    query = some_variables(problem, seed)
    if log_z == -np.inf:
        for options in [{}, {"query": query}, {"task": "map"}, {"task": "log-z"}]:
            with pytest.raises(cavity.ImpossibleEvidence):
                cavity.infer(model, evidence, **options)
        return
    expected = {variable: problem.marginal(variable) for variable in query}
    for found in cavity.infer(model, evidence), cavity.infer(model, evidence, query=query):
        assert found.exact and found.log_z == near(log_z)
        for variable in query:
            assert_allclose(found.marginals[variable], expected[variable], atol=1e-9)
    assert cavity.infer(model, evidence, "log-z").log_z == near(log_z)
    best = cavity.infer(model, evidence, "map")
    assert best.log_value == near(problem.log_value(best.assignment.array))
    assert best.exact and best.log_value == near(problem.best_log_value())


@each_seed(25)
def test_cases_match_elimination(seed):
    problem = narrow_problem(seed)
    random = np.random.default_rng(seed)
    columns = random.permutation(len(problem.states))[:6].tolist()
    rows = random.integers(-1, np.take(problem.states, columns), (2, len(columns)))
    query = some_variables(problem, seed + 1)[0]
    sums = cavity.JunctionTree(problem.model(), observed=columns, query=query).query_batch(rows)
    maxima = cavity.JunctionTree(problem.model(), "map", observed=columns).query_batch(rows)
    for index, row in enumerate(rows.tolist()):
        case = replace(problem, evidence={v: s for v, s in zip(columns, row, strict=True) if s >= 0})
        logs = case.eliminated(keep=query)
        log_z = np.logaddexp.reduce(logs)
        assert sums.possible[index] == maxima.possible[index] == (log_z > -np.inf)
        if sums.possible[index]:
            assert sums.log_z[index] == near(log_z)
            assert_allclose(sums.marginals[query][index], np.exp(logs - log_z), atol=1e-9)
            assert case.log_value(maxima.assignment[index]) == near(case.best_log_value())


@each_seed(25)
def test_offsets_scales_and_orders_change_only_what_they_should(seed):
    problem = replace(narrow_problem(seed), evidence={})
    random = np.random.default_rng(seed)
    plain, best = (cavity.infer(problem.model(), task=task) for task in ("marginals", "map"))

    # Logarithms are shifted by up to a million, and weights scaled to the ends of float64 where they fit.
    finite = [logs[logs > -np.inf] for _, logs in problem.tables]
    changes = [(random.uniform(-1e6, 1e6, len(finite)), True)]
    if all(np.ptp(logs) < 1400 for logs in finite):
        changes.append(([random.choice([700 - logs.max(), -700 - logs.min()]) for logs in finite], False))
    for offsets, log in changes:
        moved, places, orders = problem.shifted(offsets).shuffled(random)
        found = cavity.infer(moved.model(log))
        rounding = 1e-15 * (np.abs(offsets).sum() + abs(plain.log_z)) + 1e-9
        assert found.log_z - sum(offsets) == pytest.approx(plain.log_z, abs=10 * rounding)
        for variable, (place, order) in enumerate(zip(places, orders, strict=True)):
            assert np.abs(found.marginals[place] - plain.marginals[variable][order]).max() < rounding
        states = cavity.infer(moved.model(log), task="map").assignment.array
        assignment = np.array([order[states[place]] for place, order in zip(places, orders, strict=True)])
        assert problem.log_value(assignment) == pytest.approx(best.log_value, abs=rounding)


@each_seed(6)
def test_a_contradiction_in_a_part_too_wide_to_sum_is_found(seed):
    random = np.random.default_rng(seed)
    problem = replace(narrow_problem(5 * seed + 3), evidence={})
    model = problem.model()
    wide = add_wide_part(model, random, has_zeros=seed % 2)
    switch, member = add_trap(model, random, TRAPS[seed % 3])
    if random.random() < 0.5:
        model.add_factor([wide[0], member], random.uniform(1, 2, (2, model.cardinalities[member])))
    query = some_variables(problem, seed)
    for options in [{"query": query}, {"joint": query}, {"query": query, "method": "exact"}]:
        found = cavity.infer(model, {switch: 0}, work_limit=1, **options)
        assert found.exact and found.log_z is None
        assert_allclose(found.marginals[query[0]], problem.marginal(query[0]), atol=1e-9)
        with pytest.raises(cavity.ImpossibleEvidence):
            cavity.infer(model, {switch: 1}, work_limit=1, **options)
    for task in "marginals", "log-z", "map":
        with pytest.raises(cavity.ImpossibleEvidence):
            cavity.infer(model, {switch: 1}, task, work_limit=1)


@each_seed(10)
def test_the_default_is_within_its_errors_where_no_tree_fits(seed):
    rough = crowds(seed)
    log_z, up = rough.answer()
    problem = rough.problem()
    moved, places, orders = problem.shifted([1e4] * len(problem.tables)).shuffled(np.random.default_rng(seed))
    log_z += 1e4 * len(problem.tables)
    found = cavity.infer(moved.model(), work_limit=0.2, seed=seed, threads=1)
    assert found.exact or found.log_z_lower <= log_z <= found.log_z_upper
    if found.converged:
        errors = found.standard_errors.array[places, 0] if found.standard_errors else 0
        chances = found.marginals.array[places, np.argmax(orders, axis=1)]
        assert (np.abs(chances - up) < 0.02 + 5 * errors).all()
        assert abs(found.log_z - log_z) < 0.02 + 5 * (found.log_z_standard_error or 0)


@each_seed(20)
def test_chains_match_a_recursion_on_logarithms(seed):
    rough = rough_chain(seed)
    found, best = chain.forward_backward(*rough.arguments()), chain.viterbi(*rough.arguments())
    assert found.log_z == near(rough.forward()[1])
    assert_allclose(found.posteriors, rough.posteriors(), atol=1e-7)
    assert best.log_value == near(rough.forward(np.max)[1]) == rough.log_value(best.path)

    random = np.random.default_rng(seed)
    order, steps = random.permutation(len(rough.initial)), len(best.path)
    offsets, scale = random.uniform(-1e5, 1e5, (steps, 1)), 10 ** random.uniform(0, 200)
    moved = rough.initial[order], scale * rough.transition[np.ix_(order, order)]
    moved += (rough.log_likelihood[:, order] + offsets,)
    again = chain.forward_backward(*moved)
    shift = offsets.sum() + (steps - 1) * np.log(scale)
    assert again.log_z - shift == pytest.approx(found.log_z, rel=1e-12, abs=1e-9 * steps)
    assert_allclose(again.posteriors, found.posteriors[:, order], atol=1e-7)
    assert rough.log_value(order[chain.viterbi(*moved).path]) == near(best.log_value)
