import numpy as np
import pytest
from rough import each_seed
from rough.syndrome import shots

from cavity import SyndromeDecoder


def corrections(problem, *method, **options):
    found = SyndromeDecoder(problem.checks, problem.priors, *method, **options).decode(problem.syndromes)
    assert found.valid.all() and np.array_equal(
        (problem.checks @ found.corrections.T).T % 2, problem.syndromes
    )
    return found.corrections


@pytest.mark.parametrize("method", ["auto", "bp-osd", "bp-lsd"])
@each_seed(20)
def test_a_correction_is_found_in_any_order_of_shots(seed, method):
    problem = shots(seed)
    found = corrections(problem, method)
    problem.errors = problem.errors[::-1]
    assert np.array_equal(corrections(problem, method)[::-1], found)


def test_the_default_gives_nearly_every_component_its_likeliest_correction():
    problems = [shots(seed) for seed in range(60)]
    excess = np.concatenate([each.weights(corrections(each)) - each.least_weights() for each in problems])
    components = sum(len(each.parts) * len(each.errors) for each in problems)
    assert excess.min() > -1e-6 and (excess > 1e-6).sum() < 0.01 * components
