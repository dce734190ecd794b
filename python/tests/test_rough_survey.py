import numpy as np
from rough import each_seed
from rough.survey import (
    contradiction,
    planted_formula,
    planted_graph,
    rough_formula,
    rough_graph,
    satisfies,
    shuffled_formula,
    shuffled_graph,
    side_by_side,
    small_formula,
    small_graph,
)

from cavity import survey


def check_formula(seed, clauses, is_satisfiable):
    for formula in clauses, shuffled_formula(np.random.default_rng(seed), clauses):
        found = survey.solve_sat(formula)
        assert found.status == ("satisfiable" if is_satisfiable else "unsatisfiable")
        assert not is_satisfiable or satisfies(found.assignment, formula)


def check_graph(seed, edges, colours, is_colourable):
    for graph in edges, shuffled_graph(np.random.default_rng(seed), edges):
        found = survey.color(graph, colours)
        assert found.status == ("colorable" if is_colourable else "uncolorable")
        assert found.conflicts == 0 if is_colourable else found.conflicts > 0
        ends = found.colors[graph]
        assert found.colors.max() < colours and (ends[:, 0] != ends[:, 1]).all() == is_colourable


@each_seed(20)
def test_small_formulas_match_enumeration(seed):
    check_formula(seed, *small_formula(seed))


@each_seed(20)
def test_small_graphs_match_enumeration(seed):
    check_graph(seed, *small_graph(seed))


@each_seed(10)
def test_planted_solutions_and_contradictions_are_found(seed):
    check_formula(seed, *rough_formula(seed))


@each_seed(8)
def test_planted_colourings_and_obstacles_are_found(seed):
    check_graph(seed, *rough_graph(seed))


@each_seed(3)
def test_a_small_contradiction_is_found_beside_a_hard_formula(seed):
    random = np.random.default_rng(seed)
    check_formula(seed, side_by_side([planted_formula(random, 6000, 7, [3]), contradiction(random)]), False)


@each_seed(3)
def test_beliefs_find_a_colouring_planted_in_a_dense_graph(seed):
    edges = planted_graph(np.random.default_rng(seed), 3000, 21, 5)
    assert survey.color(edges, 5, method="bp", attempts=1).solved
