import csv
import gzip
import itertools
import math
import pickle

import numpy as np
import pytest

import cavity
from cavity import factors


def grid_pairs(shape):
    sites = np.arange(math.prod(shape)).reshape(shape)
    lines = (np.moveaxis(sites, axis, 0) for axis in range(len(shape)))
    return np.concatenate([np.c_[line[:-1].ravel(), line[1:].ravel()] for line in lines])


def image(costs, pair, **options):
    model = cavity.FactorGraph()
    rows = costs.reshape(-1, costs.shape[-1])
    model.add_factors(model.add_variables(len(rows), rows.shape[1]), -rows, log=True)
    model.add_factors(grid_pairs(costs.shape[:-1]), pair, **options)
    return model


APART = abs(np.subtract.outer(np.arange(4), np.arange(4)))
PAIRS = {
    "potts": (factors.potts(4, 1, math.exp(-0.7)), 0.7 * (APART > 0)),
    "linear": (factors.truncated_linear(4, 0.4, 1), np.minimum(0.4 * APART, 1)),
    "uncapped": (factors.truncated_quadratic(4, 0.2), 0.2 * APART**2),
    "quadratic": (factors.truncated_quadratic(4, 0.2, 1), np.minimum(0.2 * APART**2, 1)),
    "table": (np.exp(-np.triu(APART)), np.triu(APART)),
}


@pytest.mark.parametrize(("pair", "penalties"), PAIRS.values(), ids=PAIRS)
def test_strengths_multiply_the_costs(pair, penalties):
    random = np.random.default_rng(0)
    costs, strengths = random.random((2, 3, 4)), np.r_[0, random.exponential(size=6)]
    labels = np.array(list(itertools.product(range(4), repeat=6)))
    first, second = grid_pairs((2, 3)).T
    energies = (
        costs.reshape(6, 4)[range(6), labels].sum(axis=1)
        + penalties[labels[:, first], labels[:, second]] @ strengths
    )
    model = pickle.loads(pickle.dumps(image(costs, pair, strengths=strengths)))
    assert cavity.infer(model).log_z == pytest.approx(np.logaddexp.reduce(-energies))
    for method in "exact", "search":
        assert cavity.infer(model, task="map", method=method).log_value == pytest.approx(-energies.min())


@pytest.mark.parametrize(
    ("pair", "strengths", "cause"),
    [
        (factors.potts(2, 2, 1), [1, 2], "4 scopes, but 2 strengths"),
        (factors.potts(2, 2, 1), [1, 1, 1, -1], "not negative, but got -1"),
        (factors.potts(2, 2, 1), [1, 1, 1, math.nan], "must be finite"),
        (factors.potts(2, 2, 1), [1, 1, 1, 1e300], "log-potential must be"),
        (factors.potts(2, 2, 1), np.ones((2, 2)), "must be flat"),
        (factors.parity(2), np.ones(4), "but got 'parity'"),
        (np.ones((4, 2, 2)), np.ones(4), "one potential that all"),
    ],
)
def test_bad_strengths_leave_the_model_as_it_was(pair, strengths, cause):
    model = cavity.FactorGraph()
    model.add_variables(4)
    with pytest.raises(cavity.InputError, match=cause):
        model.add_factors(grid_pairs((2, 2)), pair, strengths=strengths)
    assert model.factor_count == 0


def test_a_binary_volume_gets_the_minimum_cut():
    csgraph, sparse = pytest.importorskip("scipy.sparse.csgraph"), pytest.importorskip("scipy.sparse")
    random = np.random.default_rng(1)
    costs, pairs = random.integers(0, 40, (14, 14, 14, 2)), grid_pairs((14, 14, 14))
    weights, voxels, source, sink = random.integers(0, 10, len(pairs)), np.arange(14**3), 14**3, 14**3 + 1
    arcs = np.r_[
        pairs, pairs[:, ::-1], np.c_[np.full(14**3, source), voxels], np.c_[voxels, np.full(14**3, sink)]
    ]
    capacities = np.r_[weights, weights, costs[..., 1].ravel(), costs[..., 0].ravel()].astype(np.int32)
    cut = csgraph.maximum_flow(
        sparse.csr_matrix((capacities, arcs.T), (sink + 1, sink + 1)), source, sink
    ).flow_value

    model = image(costs, factors.potts(2, 0, -1, log=True), strengths=weights)
    for method in "auto", "trw":
        result = cavity.infer(model, task="map", method=method)
        assert result.proved_optimal or (method == "trw" and result.gap < 0.1)
        assert result.log_value == pytest.approx(-cut, abs=1e-6)


def test_scribbles_are_parted_along_the_weakest_edges():
    stripes = np.tile(np.arange(150) // 50, (100, 1))
    pairs, random = grid_pairs(stripes.shape), np.random.default_rng(0)
    crosses = np.ptp(stripes.ravel()[pairs], axis=1) > 0
    strengths = random.uniform(0.5, 1, len(pairs)) * np.where(crosses, 1e-3, 1)
    model = image(np.zeros((100, 150, 3)), factors.potts(3, 0, -1, log=True), strengths=strengths)
    result = cavity.infer(model, {150 * 90 + 5: 0, 150 * 10 + 75: 1, 150 * 90 + 145: 2}, task="map")
    assert np.array_equal(result.assignment.array, stripes.ravel())


def test_layers_keep_their_order():
    costs = np.random.default_rng(0).random((60, 60, 4))
    result = cavity.infer(image(costs, np.triu(np.exp(-0.3 * APART))), task="map")
    labels = result.assignment.array.reshape(60, 60)
    assert (np.diff(labels, axis=0) >= 0).all()
    assert (np.diff(labels, axis=1) >= 0).all()
    assert result.gap < 0.01 * -result.log_value


def test_each_case_gets_what_it_would_alone(cli, tmp_path):
    model = image(np.random.default_rng(0).random((70, 70, 4)), factors.potts(4, 0, -0.3, log=True))
    model.save(tmp_path / "image.uai")
    (tmp_path / "cases.csv").write_text("0,1\n2,3\n")
    done = cli(
        "infer", tmp_path / "image.uai", "--task", "map", "--cases", tmp_path / "cases.csv", "--format", "csv"
    )
    row = next(csv.DictReader(done.stdout.splitlines()))
    assert float(row["log_value"]) == pytest.approx(cavity.infer(model, {0: 2, 1: 3}, task="map").log_value)


@pytest.mark.parametrize(
    ("pair", "expansion"),
    [(factors.potts(16, 0, -20, log=True), 247_461), (factors.truncated_linear(16, 10, 40), 252_813)],
)
def test_stereo_beats_expansion_moves(pair, expansion, shared_data):
    with gzip.open(shared_data / "pgm/stereo/tsukuba_costs.npy.gz") as file:
        result = cavity.infer(image(np.load(file).astype(float), pair), task="map")
    assert result.converged
    assert 0.99 * expansion < -result.log_value_upper <= -result.log_value <= expansion


@pytest.mark.parametrize(
    ("name", "is_proved"), [("Grids_26", False), ("Promedas_13", True), ("wcsp_13", True), ("wcsp_15", False)]
)
def test_hard_models_reach_the_competitions_best(name, is_proved, shared_data):
    folder = shared_data / "pgm/map"
    with (folder / "references.csv").open() as file:
        best = next(float(row["map_best"]) for row in csv.DictReader(file) if row["name"] == name)
    model = cavity.load(folder / f"{name}.uai.gz")
    evidence = cavity.load_evidence(folder / f"{name}.uai.evid", model)
    result = cavity.infer(model, evidence, task="map", method="search", work_limit=2 if is_proved else 0.3)
    assert round(result.log_value / math.log(10), 1) == best
    assert result.proved_optimal == is_proved


def test_a_hard_formula_is_satisfied(shared_data):
    result = cavity.infer(
        cavity.load(shared_data / "pgm/map/logistics.a.cnf.uai.gz"), task="map", method="search"
    )
    assert (result.log_value, result.proved_optimal) == (0, True)
