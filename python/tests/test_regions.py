import json
import pickle

import numpy as np
import pytest
from lattices import spin_glass

import cavity
from cavity import survey

PLAQUETTES = [[0, 1, 3, 4], [1, 2, 4, 5], [3, 4, 6, 7], [4, 5, 7, 8]]


def test_given_regions_match_the_loops_and_carry_beliefs():
    model = spin_glass(3)
    given = cavity.infer(model, method="gbp", regions=map(set, PLAQUETTES), factor_beliefs=True, tol=1e-10)
    found = cavity.infer(model, method="gbp", region_kind="loops", tol=1e-10)
    assert given.converged and not given.exact
    assert given.log_z == pytest.approx(found.log_z, abs=1e-9)
    assert given.log_z == pytest.approx(cavity.infer(model).log_z, abs=1e-3)
    regions = pickle.loads(pickle.dumps(given)).regions
    assert [region.counting_number for region in regions] == [1] * 4 + [-1] * 4 + [1]
    assert regions[0].variables == ("0", "1", "3", "4")
    np.testing.assert_allclose(regions[0].belief.sum((0, 1, 2)), given.marginals[4], atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gbp", "regions": [0, 1]}, "list of variables"),
        ({"method": "gbp", "regions": [[0, "x"]]}, "'x'"),
        ({"method": "bp", "regions": PLAQUETTES}, "need the method 'gbp'"),
        ({"method": "gbp", "task": "map"}, "use 'trw'"),
        ({"method": "mean-field", "task": "map"}, "use 'trw'"),
        ({"method": "trw", "factor_beliefs": True}, "factor beliefs"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cavity.InputError, match=message):
        cavity.infer(spin_glass(3), **options)


def test_bounds_enclose_the_exact_answers():
    model, evidence = spin_glass(6, 2), {7: 1}
    lower = cavity.infer(model, evidence, method="mean-field").log_z_lower
    upper = cavity.infer(model, evidence, method="trw").log_z_upper
    assert lower < cavity.infer(model, evidence).log_z < upper
    dual = cavity.infer(model, evidence, "map", "trw")
    assert dual.log_value == pytest.approx(cavity.infer(model, evidence, "map").log_value)
    assert dual.gap == dual.log_value_upper - dual.log_value


def test_regions_file_and_certificate_from_the_shell(cli, tmp_path):
    model = spin_glass(3)
    model.save(tmp_path / "grid.uai")
    (tmp_path / "regions.txt").write_text("\n".join(" ".join(map(str, region)) for region in PLAQUETTES))
    expected = cavity.infer(model, method="gbp", regions=PLAQUETTES).log_z
    command = ["infer", tmp_path / "grid.uai", "--method", "gbp", "--format", "json", "--regions"]
    for done in (cli(*command, tmp_path / "regions.txt"), cli(*command, "-", stdin=json.dumps(PLAQUETTES))):
        assert json.loads(done.stdout)["log_z"] == pytest.approx(expected)
    assert "2:3" in cli(*command, "-", stdin="0 1\n2 9", status=2).stderr

    report = json.loads(cli("inspect", tmp_path / "grid.uai", "--observe", "4=1", "--format", "json").stdout)
    assert report["bp_certified"] is True
    assert report["bp_radius_upper"] == pytest.approx(cavity.certify(model, {4: 1}).radius_upper)
    assert not cavity.certify(spin_glass(6, 5)).holds


def test_generalised_surveys(cli, examples):
    ring = survey.load_cnf(examples / "ring.cnf")
    assert survey.generalised_surveys(ring).complexity == pytest.approx(0, abs=1e-6)
    found = pickle.loads(pickle.dumps(survey.generalised_surveys(ring, loop_length=6)))
    assert found.exact and found.loops == 1
    np.testing.assert_allclose(found.biases, np.full((3, 3), 1 / 3))
    shown = json.loads(cli("surveys", examples / "ring.cnf", "--loop-length", 6, "--format", "json").stdout)
    assert shown["complexity"] == pytest.approx(np.log(3))

    square = survey.generalised_surveys([[0, 1], [1, 2], [2, 3], [3, 0]], colors=2)
    assert square.surveys.shape == (4, 2, 2)
    # Either colouring, with warnings one way round, the other, or both; or no warning.
    assert square.complexity == pytest.approx(np.log(7))
    rows = cli("surveys", "-", "--colors", 2, "--format", "csv", stdin="e 1 2\n").stdout
    assert rows == "vertex,color_0,color_1,free\n1,0,0,1\n2,0,0,1\n"
