import json
import pickle
import runpy

import numpy as np
import pytest
from lattices import spin_glass
from locations import ROOT

import cavity


@pytest.mark.parametrize("method", ["importance", "gibbs"])
def test_samplers_give_errors_and_bounds_that_survive_pickling(method):
    model = spin_glass(10, 0.6)
    truth = cavity.infer(model, {0: 1})
    result = pickle.loads(pickle.dumps(cavity.infer(model, {0: 1}, method=method, work_limit=0.1)))
    assert (result.method, result.exact, result.converged) == (method, False, True)
    assert result.log_z_lower <= truth.log_z <= result.log_z_upper
    assert np.all(
        abs(result.marginals.array - truth.marginals.array) <= 6 * result.standard_errors.array + 1e-9
    )
    assert (result.r_hat is None, result.effective_samples is None) == (method != "gibbs", method == "gibbs")


def test_a_result_stored_without_the_newer_fields_opens():
    result = cavity.infer(spin_glass(2, 1))
    for name in ("details", "log_z_upper", "standard_errors", "proved_optimal", "regions"):
        del result.__dict__[name]
    opened = pickle.loads(pickle.dumps(result))
    assert (opened.details, opened.standard_errors, opened.proved_optimal, opened.regions) == (
        None,
        None,
        False,
        (),
    )


def test_the_default_names_what_it_used(cli, tmp_path):
    spin_glass(20, 2).save(path := tmp_path / "glass.uai")
    limits = ("--memory-limit", "2M", "--work-limit", 0.3)
    answer = json.loads(cli("infer", path, *limits, "--format", "json").stdout)
    assert (answer["method"], answer["exact"]) == ("importance", False)
    assert answer["log_z_lower"] < answer["log_z"] < answer["log_z_upper"]
    assert answer["standard_errors"].keys() == answer["marginals"].keys()
    assert "memory limit is 2 MiB" in answer["why_not_exact"]

    found = json.loads(cli("infer", path, *limits, "--task", "map", "--format", "json").stdout)
    assert found["gap"] == pytest.approx(found["log_value_upper"] - found["log_value"])


def test_chains_that_disagree_are_an_unfinished_answer(cli, tmp_path):
    model = cavity.FactorGraph()
    model.add_variables(30)
    model.add_factors(np.transpose(np.triu_indices(30, 1)), [[3, 1], [1, 3]])
    model.save(path := tmp_path / "magnet.uai")
    done = cli("infer", path, "--method", "gibbs", "--work-limit", 0.02, status=3)
    assert "chains DISAGREE" in done.stdout
    assert "chains DISAGREE" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"work_limit": 0}, "work limit must be positive"),
        ({"work_limit": 1, "time_limit": 1}, "not both"),
        ({"method": "gibbs", "task": "log-z"}, "gives marginals"),
        ({"method": "importance", "factor_beliefs": True}, "no factor beliefs"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        cavity.infer(spin_glass(3, 1), **options)


@pytest.mark.parametrize("name", ["Grids_18", "linkage_13"])
def test_wide_models_are_exact_in_little_memory(shared_data, name):
    path = shared_data / "pgm" / "wide" / f"{name}.uai.gz"
    result = cavity.infer(cavity.load(path), memory_limit="16M")
    assert result.exact
    assert "conditioning" in result.details
    published = path.with_suffix(".MAR").read_text().split()[2:]
    ours = np.concatenate([[len(row), *row] for row in result.marginals.values()])
    assert ours == pytest.approx(np.array(published, dtype=float), abs=1e-6)


def test_bp_keeps_its_damped_beliefs_where_the_double_loop_runs_away():
    pedigree = runpy.run_path(str(ROOT / "bench" / "_competition_models.py"))["pedigree"]
    model = pedigree(4, 4, loci=3, seed=0)
    result = cavity.infer(model, method="bp", max_iter=6000, threads=1)
    damped = cavity.infer(model, method="bp", max_iter=6000, damping=0.85, threads=1)
    assert result.log_z == pytest.approx(damped.log_z, abs=2)
    assert result.log_z == pytest.approx(cavity.infer(model).log_z, abs=10)


@pytest.mark.parametrize(("pigeons", "holes", "work_limit"), [(40, 40, 0.02), (30, 30, 0.5), (14, 13, 0.2)])
def test_a_count_that_bp_gets_wrong_is_right_or_absent(pigeons, holes, work_limit):
    model = cavity.FactorGraph()
    model.add_variables(pigeons, holes)
    model.add_factors(np.transpose(np.triu_indices(pigeons, 1)), 1 - np.eye(holes))
    truth = np.log(np.arange(1, holes + 1)).sum() if pigeons == holes else -np.inf
    assert cavity.infer(model, task="log-z", method="bp").log_z > truth + 10
    result = cavity.infer(model, task="log-z", work_limit=work_limit)
    assert not result.converged if np.isnan(result.log_z) else abs(result.log_z - truth) < 1
    assert truth <= result.log_z_upper
