"""The calls of `api_calls` from several threads, in a forked worker, and in a long loop."""

import ctypes
import gc
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from api_calls import CALLS, CHECKS, CLAUSES, DEM, GREENHOUSE, SCOPES, TABLE, figures, triangle

import cavity

MODEL = triangle()
NETWORK = cavity.load(GREENHOUSE)
CODE = cavity.codes.LdpcCode(CHECKS)


def answer(name):
    function, arguments = CALLS[name]
    return figures(function(**arguments))


@pytest.fixture
def threads():
    """Four threads that take turns as often as Python lets them."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as executor:
        yield executor
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("name", CALLS)
def test_threads_share_objects_and_arguments(name, threads):
    assert list(threads.map(answer, [name] * 12)) == [answer(name)] * 12


def test_threads_share_warm_starts(threads):
    engine = cavity.BeliefPropagation(MODEL, tol=1e-12)
    found = threads.map(lambda turn: engine.update({0: turn % 2}).marginals[2], range(200))
    expected = [engine.run({0: turn % 2}).marginals[2] for turn in range(200)]
    np.testing.assert_allclose(list(found), expected, atol=1e-6)


def test_a_model_grows_while_other_threads_query_it(threads):
    model = triangle()
    log_z = cavity.infer(model).log_z

    def grow_and_query(_):
        model.add_variables(50, 1)
        return cavity.infer(model, task="log-z").log_z

    assert list(threads.map(grow_and_query, range(100))) == pytest.approx([log_z] * 100)
    assert model.variable_count == 5003


def all_answers():
    """With a batch large enough to wake the pool of threads."""
    syndromes = np.random.default_rng(0).integers(2, size=(20_000, 3))
    corrections = cavity.SyndromeDecoder(CHECKS, 0.1).decode(syndromes, threads=0).corrections
    return corrections.tobytes(), [answer(name) for name in CALLS]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_answers_as_its_parent_did():
    expected = all_answers()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(all_answers).get(timeout=120) == expected


def long_calls():
    """Calls that spend most of their time inside a lock, or in the pool of threads."""
    at = np.arange(3600).reshape(60, 60)
    pairs = np.r_[np.c_[at[:-1].ravel(), at[1:].ravel()], np.c_[at[:, :-1].ravel(), at[:, 1:].ravel()]]
    graph = cavity.gaussian.FactorGraph()
    graph.add_prior(graph.add_variables(at.size), 1, 100)
    graph.add_measurement(pairs.T, [1, -1], 0, 1)
    model = cavity.FactorGraph()
    model.add_variables(at.size)
    model.add_factors(pairs, [[1.2, 1], [1, 1.2]])
    engine, decoder = cavity.BeliefPropagation(model), cavity.SyndromeDecoder(CHECKS, 0.1)
    syndromes = np.ones((20_000, 3), np.uint8)
    return {
        "elimination": lambda: graph.solve("direct").converged,
        "warm Gaussian messages": lambda: graph.solve("gabp", max_iter=5).iterations > 0,
        "warm BP": lambda: engine.update().converged,
        "a batch": lambda: decoder.decode(syndromes).valid.all(),
    }


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["elimination", "warm Gaussian messages", "warm BP", "a batch"])
def test_a_child_forked_during_a_call_can_make_it_too(name):
    call, done = long_calls()[name], threading.Event()

    def keep_calling():
        while not done.is_set():
            call()

    thread = threading.Thread(target=keep_calling)
    thread.start()
    try:
        for _ in range(10):
            child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not call()))
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        done.set()
        thread.join()


class HeapFigures(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = (("other", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t), ("unused", ctypes.c_size_t * 2))
    _fields_ += (("used", ctypes.c_size_t), ("free", ctypes.c_size_t * 2))


def bytes_in_use():
    """On the C heap, and at least in Python's own."""
    read = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("the C library is not glibc")
    read.restype = HeapFigures
    gc.collect()
    heap = read()
    return heap.used + heap.mapped + 16 * sys.getallocatedblocks()


def refused():
    with pytest.raises(cavity.InputError):
        cavity.infer(MODEL, {0: 7})


def gaussian_graph():
    graph = cavity.gaussian.FactorGraph()
    graph.add_prior(graph.add_variable(), 0, 1)
    return graph.solve()


BUILDERS = {
    "FactorGraph": triangle,
    "Potential": lambda: cavity.factors.table(TABLE).to_table(),
    "Result": lambda: cavity.infer(MODEL, {0: 1}).marginals[1],
    "JunctionTree": lambda: cavity.JunctionTree(MODEL).query_batch([[0, -1, -1]]),
    "BeliefPropagation": lambda: cavity.BeliefPropagation(MODEL, max_iter=2).update(),
    "SyndromeDecoder": lambda: cavity.SyndromeDecoder.from_dem(DEM).decode([1, 0]),
    "LdpcCode": lambda: cavity.codes.LdpcCode(CHECKS).decode(np.ones(7)),
    "Code": lambda: cavity.codes.load("conv:7,5,k=1").decode(np.ones(6)),
    "Posteriors": lambda: cavity.chain.forward_backward(TABLE[0], TABLE, TABLE),
    "Estimate": lambda: cavity.glm.gamp(TABLE, TABLE[0], max_iter=1),
    "Solver": lambda: cavity.gaussian.Solver(TABLE @ TABLE.T).solve(),
    "Formula": lambda: cavity.survey.surveys(CLAUSES, max_iter=1),
    "Graph": lambda: cavity.survey.surveys(SCOPES, 3, max_iter=1),
    "ViterbiPath": lambda: cavity.chain.viterbi(TABLE[0], TABLE, TABLE),
    "Gaussian graph": gaussian_graph,
    "SatResult": lambda: cavity.survey.solve_sat(CLAUSES),
    "Coloring": lambda: cavity.survey.color(SCOPES),
    "ErrorRates": lambda: cavity.simulate(CODE, 1, frames=1, threads=1),
    "pickle": lambda: pickle.loads(pickle.dumps((NETWORK, CODE))),
    "factor by factor": lambda: NETWORK.copy().add_factor(("pump", "fungus"), TABLE.copy()),
    "names": lambda: (NETWORK.variables, NETWORK.states("soil")),
    "InputError": refused,
}


@pytest.mark.parametrize("name", BUILDERS)
def test_objects_built_in_a_loop_leave_nothing_behind(name):
    for _ in range(200):
        BUILDERS[name]()
    before = bytes_in_use()
    for _ in range(10_000):
        BUILDERS[name]()
    assert bytes_in_use() - before < 8 * 10_000  # The least that either heap hands out is 16 bytes.
