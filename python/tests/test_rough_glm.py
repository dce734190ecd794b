"""The defaults of `cavity.glm` on rough problems."""

from dataclasses import replace

import numpy as np
from rough import each_seed
from rough import glm as rough

from cavity import glm

METHODS = glm.gamp, glm.gasp, glm.rsp


def solve(energy, seed=0, **options):
    method = METHODS[seed % len(METHODS)]
    return method(rough.in_some_form(energy.A, seed), energy.y, *energy.named(), threads=1, **options)


@each_seed(400)
def test_small_energies_are_minimised(seed):
    energy = rough.energy(seed)
    assert rough.fault(energy, solve(energy, seed)) is None


@each_seed(24)
def test_energies_too_large_to_factorise_at_once_are_minimised(seed):
    energy = rough.energy(seed, columns=(70, 130))
    assert rough.fault(energy, solve(energy, seed)) is None


@each_seed(60)
def test_any_damping_ends_at_the_minimum(seed):
    energy = rough.energy(seed)
    assert rough.fault(energy, solve(energy, 3 * seed, damping=(0, 0.3, 0.6, 0.9, 0.99)[seed % 5])) is None


@each_seed(24)
def test_functions_agree_with_their_names(seed):
    energy = rough.energy(seed)
    found = glm.gamp(energy.A, energy.y, *energy.functions(), threads=1)
    assert rough.disagreement(energy, found, solve(energy)) is None


@each_seed(24)
def test_the_mean_of_a_gaussian_posterior_is_its_minimum(seed):
    energy = replace(rough.energy(seed, ["square"], (4, 130)), l1=0, is_non_negative=False)
    assert rough.fault(energy, solve(energy, seed, beta=10.0 ** (seed % 5 - 2))) is None


@each_seed(60)
def test_order_and_units_do_not_matter(seed):
    energy, rng = rough.energy(seed), np.random.default_rng(seed)
    found = solve(energy)
    rows, columns = (rng.permutation(size) for size in energy.A.shape)
    # Powers of two leave the problem exactly as it was. Without a regulariser, each column may have its own.
    unit = 2.0 ** rng.integers(-30, 30)
    units = unit if energy.l1 or energy.l2 else 2.0 ** rng.integers(-30, 30, len(columns))
    A = energy.A[rows][:, columns] * units
    other = solve(replace(energy, A=A, y=energy.y[rows], l1=energy.l1 * unit, l2=energy.l2 * unit**2))
    assert rough.fault(energy, replace(other, x=(other.x * units)[np.argsort(columns)])) is None
    assert other.status == found.status


@each_seed(30)
def test_an_intercept_takes_up_any_shift(seed):
    rng = np.random.default_rng(seed)
    n, loss = rng.choice([3, 10, 100]), rng.choice(["square", "huber", "absolute"])
    A, y = rng.normal(size=(4 * n + 1, n)), rng.standard_t(3, 4 * n + 1)
    ones = np.ones(len(A))
    plain = glm.gamp(np.c_[A, ones], y, loss)
    shifts = 10 ** rng.uniform(0, 6, n) * (seed % 2)
    shifted = glm.gamp(np.c_[A + shifts, ones], y + 10 ** rng.uniform(0, 7), loss)
    assert plain.converged and shifted.converged
    assert rough.distance(A, shifted.x[:-1], plain.x[:-1]) < 1e-4


@each_seed(60)
def test_huge_offsets_cost_only_their_rounding(seed):
    plain, shifted, rounding = rough.offset_energies(seed)
    as_functions = seed % 5 == 0 and plain.A.shape[1] < 20
    found = glm.gamp(shifted.A, shifted.y, *shifted.functions()) if as_functions else solve(shifted, seed)
    right = solve(plain)
    assert rough.fault(plain, right) is None and found.status == right.status
    assert (
        not found.converged
        or rough.distance(plain.A[:, 1:], found.x[1:], right.x[1:]) < 1e-5 + 300 * rounding
    )


@each_seed(12)
def test_one_pair_of_twins_among_many_independent_columns(seed):
    rng = np.random.default_rng(seed)
    A = rough.twins(rng.normal(size=(400, 80)), rng)
    y = A @ rng.normal(size=80) + rng.choice([0, 1]) * rng.normal(size=400)
    energy = rough.Energy(A, y, rng.choice(["square", "huber"]), *rng.choice([[0, 0], [30, 0], [0, 1e-9]]))
    assert rough.fault(energy, solve(energy, seed)) is None
    assert rough.fault(energy, solve(energy, seed, damping=0.2)) is None


def error_up_to_sign(A, x, signal):
    norms = np.linalg.norm(A, axis=0)
    return min(np.linalg.norm(norms * (x - s * signal)) for s in (1, -1)) / np.linalg.norm(norms * signal)


@each_seed(120)
def test_noiseless_phase_retrieval_converges_only_to_the_signal(seed):
    A, y, signal = rough.magnitudes(seed)
    found = glm.phase_retrieval(rough.in_some_form(A, seed), y, threads=1)
    assert found.converged or len(A) < 1.7 * len(signal)
    assert not found.converged or (error_up_to_sign(A, found.x, signal) < 1e-3 and found.noise == 0)


@each_seed(40)
def test_phase_retrieval_on_dependent_rows_converges_only_to_the_signal(seed):
    A, y, signal = rough.dependent_magnitudes(seed)
    found = glm.phase_retrieval(rough.in_some_form(A, seed), y, threads=1)
    assert not found.converged or (error_up_to_sign(A, found.x, signal) < 1e-3 and found.noise == 0)


@each_seed(24)
def test_noisy_phase_retrieval_learns_the_noise(seed):
    noise = 0.003, 0.03, 0.1, 0.3
    A, y, signal = rough.magnitudes(seed, noise[seed % 4], ratios=(2.5, 5), columns=(30, 200))
    found = glm.phase_retrieval(A, y, threads=1)
    assert found.converged and error_up_to_sign(A, found.x, signal) < 2 * noise[seed % 4]
    assert np.isclose(found.misfit, np.linalg.norm(y - abs(A @ found.x)) / np.linalg.norm(y))
    assert 0.5 < found.noise / (noise[seed % 4] * np.sqrt(np.mean((A @ signal) ** 2))) < 1.5
