import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cavity


def ring(size=5, states=3):
    rng = np.random.default_rng(0)
    model = cavity.FactorGraph()
    variables = model.add_variables(size, states)
    model.add_factors(
        np.c_[variables, np.roll(variables, 1)], rng.normal(size=(size, states, states)), log=True
    )
    return model


def uai_models(folder):
    for path in sorted([*folder.glob("*.uai"), *folder.glob("*.uai.gz")]):
        name = path.name.split(".")[0]
        if not name.startswith(("pdb", "pedigree1")):
            model = cavity.load(path)
            yield name, model, cavity.load_evidence(folder / f"{name}.uai.evid", model)


@pytest.mark.parametrize("name", ["alarm", "testfast"])
@pytest.mark.parametrize("schedule", ["flooding", "sequential", "residual"])
@pytest.mark.parametrize(("tol", "error"), [(None, 1e-5), (1e-12, 1e-10)])
def test_fixed_points_agree_with_libdai(shared_data, name, schedule, tol, error):
    path = shared_data / "pgm" / "formats" / f"{name}.fg"
    expected = json.loads(path.with_suffix(".fg.bp.json").read_text())
    result = cavity.infer(cavity.load(path), method="bp", schedule=schedule, tol=tol)
    assert (result.method, result.exact, result.converged) == ("bp", False, True)
    assert result.log_z == pytest.approx(expected["log_z"], abs=error)
    for label, marginal in expected["marginals"].items():
        np.testing.assert_allclose(result.marginals[label], marginal, rtol=0, atol=error)


def test_default_converges_on_most_competition_models(shared_data):
    results = [
        cavity.infer(model, given, method="bp") for _, model, given in uai_models(shared_data / "pgm" / "uai")
    ]
    assert len(results) == 19
    assert sum(result.converged for result in results) >= 17
    for result in results:
        assert np.isfinite(result.log_z)
        np.testing.assert_allclose(result.marginals.array.sum(axis=1), 1)


def test_map_on_competition_models_is_possible_and_truly_valued(shared_data):
    folder = shared_data / "pgm" / "uai"
    for name, model, evidence in uai_models(folder):
        result = cavity.infer(model, evidence, task="map", method="bp", max_iter=200)
        assert -np.inf < result.log_value == pytest.approx(model.log_value(result.assignment.array)), name
        assert all(str(result.assignment[variable]) == state for variable, state in evidence.items())
        if (reference := folder / f"{name}.map.json").exists():
            assert result.log_value <= json.loads(reference.read_text())["log_value"] + 1e-8


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_double_loop_settles_on_factors_of_four_variables(seed):
    rng = np.random.default_rng(seed)
    model = cavity.FactorGraph()
    model.add_variables(16)
    for _ in range(30):
        model.add_factor(rng.choice(16, 4, replace=False), np.exp(2.5 * rng.normal(size=(2,) * 4)))
    assert not cavity.infer(model, method="bp", damping=0.85, max_iter=2000).converged
    result = cavity.infer(model, method="bp", factor_beliefs=True)
    assert result.converged
    for factor, belief in enumerate(result.factor_beliefs):
        first = model.scope(factor)[0]
        np.testing.assert_allclose(belief.sum(axis=(1, 2, 3)), result.marginals[first], atol=1e-4)


def test_double_loop_reaches_a_fixed_point_of_the_bethe_equations():
    rng = np.random.default_rng(3)
    model = cavity.FactorGraph()
    sites = model.add_variables((10, 10))
    edges = np.concatenate([np.c_[sites.ravel(), np.roll(sites, 1, axis).ravel()] for axis in (0, 1)])
    couplings = rng.uniform(-3, 3, (len(edges), 1, 1)) * np.array([[1, -1], [-1, 1]])
    fields = rng.uniform(-1, 1, (sites.size, 2))
    model.add_factors(edges, couplings, log=True)
    model.add_factors(sites.ravel(), fields, log=True)
    assert not cavity.infer(model, method="bp", damping=0.85, max_iter=5000).converged

    result = cavity.infer(model, method="bp", factor_beliefs=True)
    assert result.converged
    # At a fixed point the beliefs are consistent, and Π b_a / Π b_i^(d-1) is the model up to a constant.
    pairs, singles = np.array(result.factor_beliefs[: len(edges)]), result.marginals.array
    np.testing.assert_allclose(pairs.sum(axis=2), singles[edges[:, 0]], atol=1e-4)
    np.testing.assert_allclose(pairs.sum(axis=1), singles[edges[:, 1]], atol=1e-4)
    for x in rng.integers(2, size=(5, sites.size)):
        from_pairs = np.log(pairs[np.arange(len(edges)), *x[edges].T]).sum()
        from_singles = 3 * np.log(singles[sites.ravel(), x]).sum()
        assert from_pairs - from_singles == pytest.approx(model.log_value(x) - result.log_z, abs=1e-2)


def test_states_named_by_numbers_are_never_taken_for_indices():
    model = cavity.FactorGraph()
    model.add_variable("dose", [1.0, 2.0, 3.0])
    assert cavity.infer(model, {"dose": 1}).marginals["dose"].tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="no state '0'"):
        cavity.infer(model, {"dose": 0})


def test_empty_model_has_one_empty_assignment():
    assert cavity.infer(cavity.FactorGraph(), samples=3).samples.shape == (3, 0)
    assert len(cavity.infer(cavity.FactorGraph(), task="map", best=2).best) == 1


def test_result_has_beliefs_energies_and_residuals():
    result = cavity.infer(ring(), method="bp", factor_beliefs=True, tol=1e-10)
    np.testing.assert_allclose(result.factor_beliefs[0].sum(axis=1), result.marginals[0], atol=1e-9)
    assert result.free_energy == pytest.approx(result.energy - result.entropy)
    assert len(result.residuals) == result.iterations
    assert result.residuals[-1] <= 1e-10 < result.residuals[-2]
    assert list(result.marginals) == ["0", "1", "2", "3", "4"]
    assert "9" not in result.marginals
    twin = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(twin.marginals.array, result.marginals.array)


def test_evidence_takes_names_indices_and_likelihoods(examples):
    model = cavity.load(examples / "greenhouse.bif")
    forms = ["wilted", "Wilted", 2, np.int64(2), [0, 0, 1], np.array([0, 0, 1.0]), {"wilted": 1}]
    results = [cavity.infer(model, {"leaves": form}, method="bp", query="fungus") for form in forms]
    for result in results:
        assert list(result.marginals) == ["fungus"]
        np.testing.assert_array_equal(result.marginals["fungus"], results[0].marginals["fungus"])
    with pytest.raises(cavity.ImpossibleEvidence, match="impossible"):
        cavity.infer(model, {"pump": "broken", "soil": "soaked"}, method="bp")
    with pytest.raises(ValueError, match="its states are healthy, spotted, wilted"):
        cavity.infer(model, {"leaves": "brown"})
    with pytest.raises(ValueError, match="unknown option 'dampening'"):
        cavity.infer(model, dampening=0.5)


@pytest.mark.parametrize("task", ["marginals", "map"])
def test_batch_flags_impossible_rows_and_answers_the_rest(examples, task):
    model = cavity.load(examples / "greenhouse.bif")
    engine = pickle.loads(pickle.dumps(cavity.BeliefPropagation(model, task, damping=0.1)))
    batch = engine.query_batch([[-1, 1, 2, -1, -1], [-1, -1, -1, -1, 2]])
    single = engine.run({"leaves": "wilted"})
    assert batch.possible.tolist() == [False, True]
    assert batch.iterations[1] == single.iterations
    if task == "map":
        assert batch.assignment[1].tolist() == single.assignment.array.tolist()
        assert single.assignment["leaves"] == "wilted"
    else:
        assert batch.log_z.tolist() == [-np.inf, single.log_z]
        np.testing.assert_array_equal(batch.marginals["soil"][1], single.marginals["soil"])
    with pytest.raises(ValueError, match="row 1: variable 'pump' has no state 5"):
        engine.query_batch([[-1] * 5, [-1, 5, -1, -1, -1]])


def test_engine_is_shared_by_threads_and_unmoved_by_later_changes():
    model = ring()
    engine = cavity.BeliefPropagation(model)
    expected = engine.run({0: 1}).marginals.array
    model.add_factor([2], [0, 0, 1])
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda run: run({0: 1}), [engine.run, engine.update] * 20):
            np.testing.assert_allclose(result.marginals.array, expected, atol=1e-5)


def test_ctrl_c_stops_a_run_that_would_not_end(interrupted):
    with interrupted(0.05):
        cavity.infer(ring(1000), method="bp", tol=0, max_iter=10**12)
