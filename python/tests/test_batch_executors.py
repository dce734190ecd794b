from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cavity


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client")
        return
    with (
        ThreadPoolExecutor(2)
        if request.param == "threads"
        else ProcessPoolExecutor(2, get_context("spawn")) as pool
    ):
        yield pool


@pytest.mark.parametrize("engine", [cavity.JunctionTree, cavity.BeliefPropagation])
@pytest.mark.parametrize("task", ["marginals", "map", "log-z"])
@pytest.mark.parametrize("rows", [0, 701])
def test_cases_equal_the_local_ones(executor, engine, task, rows):
    rng, model = np.random.default_rng(0), cavity.FactorGraph()
    ring = model.add_variables(6, states=3)
    model.add_factors(np.c_[ring, np.roll(ring, 1)], rng.random((6, 3, 3)) * (1 - np.eye(3)))
    plan, cases = engine(model, task), rng.integers(-1, 3, (rows, 6))
    local, remote = plan.query_batch(cases), plan.query_batch(cases, 1, executor=executor)
    assert rows == 0 or 0 < local.possible.sum() < rows
    for name in "possible", "exact", "converged", "iterations", "log_z", "log_value", "assignment":
        assert_array_equal(getattr(remote, name), getattr(local, name), strict=True)
    assert_array_equal(remote.marginals.array, local.marginals.array)


def test_a_frame_keeps_its_index_and_its_query(executor, examples):
    pd = pytest.importorskip("pandas")
    tree = cavity.JunctionTree(cavity.load(examples / "greenhouse.bif"), query=["soil", "fungus"])
    cases = pd.DataFrame({"leaves": ["wilted", None, "spotted"] * 100}, index=range(900, 600, -1))
    remote = tree.query_batch(cases, executor=executor).to_frame()
    assert remote.index.equals(cases.index) and remote.equals(tree.query_batch(cases).to_frame())


@pytest.mark.parametrize("method", ["relay", "bp-osd"])
@pytest.mark.parametrize("shape", [(), (0,), (517,)])
def test_corrections_equal_the_local_ones(executor, method, shape):
    rng = np.random.default_rng(1)
    checks = rng.random((20, 40)) < 0.15
    decoder = cavity.SyndromeDecoder(checks, 0.05, method, observables=rng.random((9, 40)) < 0.5)
    syndromes = (rng.random((*shape, 40)) < 0.05).astype(int) @ checks.T % 2
    options = {} if method == "relay" else {"soft": True, "priors": rng.uniform(0.01, 0.2, (*shape, 40))}
    local, remote = (decoder.decode(syndromes, executor=each, **options) for each in (None, executor))
    for name in "valid", "iterations", "corrections", "observables", "llrs":
        assert_array_equal(getattr(remote, name), getattr(local, name), strict=True)
