"""What a release stored opens in every later one. Each release runs this file once, to add its own."""

import copy
import dataclasses
import inspect
import json
import pickle
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from locations import EXAMPLES, PROGRAM, ROOT
from numpy.testing import assert_allclose

import cavity
import cavity.sinter
from cavity import chain, codes, factors, gaussian, glm, ldpc, survey

STORED = Path(__file__).parent / "stored"
CASES = [[1, -1, -1, -1, 2], [-1, -1, 1, -1, 1]]
SYNDROMES = [[1, 0], [1, 1]]
DEM = "error(0.1) D0 L0\nerror(0.2) D0 D1\nerror(0.1) D1"
FOLDED_DEM = "repeat 6 {\n error(0.01) D0 L0\n error(0.1) D0 D1\n shift_detectors 1\n}"
HAMMING = [[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]]
PRECISION = [[4, 1, -1], [1, 3, 1], [-1, 1, 5]]
HIDDEN = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]], np.log([[0.5, 0.1], [0.2, 0.7]])


def ring():
    model = cavity.FactorGraph()
    variables = model.add_variables(4, states=3)
    model.add_factors(np.c_[variables, np.roll(variables, 1)], factors.potts(3, 2.0, 1.0))
    model.add_factor([0], [1, 2, 3])
    return model


def every_potential():
    return [
        factors.table([[0, -1], [-np.inf, 2]], log=True),
        factors.sparse((2, 2), [[0, 1], [1, 1]], [2, 3]),
        factors.potts(2, 2, 1),
        factors.truncated_linear(2, 0.5, 3),
        factors.parity(3, remainder=1),
        factors.logical_or(2),
        factors.logical_and(2),
        factors.noisy_or([0.3, 0.6], leak=0.1),
        factors.exactly_one(3),
    ]


def model_of_every_potential():
    model = cavity.FactorGraph()
    model.add_variable("größe", 2), model.add_variable(None, ["no", "yes"])
    model.add_variables(18)
    for place, potential in enumerate(every_potential()):
        model.add_factor(range(2 * place, 2 * place + len(potential.shape)), potential)
    model.add_factor([], 3.0)
    return model


def gaussian_graph():
    graph = gaussian.FactorGraph()
    x, bias = graph.add_variables(3, dimension=2), graph.add_variable()
    graph.add_prior(x[0], [0, 1], [[2, 1], [1, 2]])
    graph.add_prior(bias, 1, 4)
    graph.add_measurement([x[1:], x[:-1]], [1, -1], [1, 2], 0.5)
    graph.add_measurement([x[2], bias], [[[1, 2]], 1], 3, 1)
    return graph


@cache
def engines():
    """By name: an object, and a use of it whose numbers must be those of one that is made today."""
    network = cavity.load(EXAMPLES / "greenhouse.bif")

    def answers(model):
        marginals = cavity.infer(model).marginals.array
        return [*marginals.ravel(), cavity.infer(model).log_z, model.is_bayesian_network]

    def round_trip(code):
        word = code.encode(np.arange(code.k) % 3 == 0)
        return [*word, *code.decode(4 - 8.0 * word).bits]

    def solved(solution):
        return [*solution.x, *solution.variances]

    def through_sinter(decoder):
        compiled = decoder.compile_decoder_for_dem(dem=DEM)
        return compiled.decode_shots_bit_packed(bit_packed_detection_event_data=np.uint8([[1], [2], [3]]))

    def half_done_stream():
        stream = cavity.SyndromeDecoder.from_dem(FOLDED_DEM).stream(window=3, commit=1)
        stream.push([1, 0, 0, 1])
        return stream

    def finished(stream):
        stream = copy.copy(stream)
        stream.push([1, 0, 0])
        return stream.finish()

    chosen = {"observed": ["leaves"], "query": ["fungus"], "evidence": {0: 1}, "memory_limit": "1M"}
    tuned = {"schedule": "sequential", "damping": 0.1, "max_iter": 500, "tol": 1e-9, "threads": 1}
    return {
        "network": (network, answers),
        "ring": (ring(), answers),
        "model of every potential": (model_of_every_potential(), answers),
        "potentials": (every_potential(), lambda each: np.concatenate([p.to_table().ravel() for p in each])),
        "tree": (cavity.JunctionTree(network), lambda tree: tree.query_batch(CASES).log_z),
        "tree with options": (
            cavity.JunctionTree(network, "map", seed=1, threads=1, **chosen),
            lambda tree: tree.query_batch([[0], [1]]).log_value,
        ),
        "bp": (cavity.BeliefPropagation(ring()), lambda bp: bp.run().marginals.array),
        "bp with options": (cavity.BeliefPropagation(ring(), "map", **tuned), lambda bp: bp.run().log_value),
        "decoder": (
            cavity.SyndromeDecoder([[1, 1, 0], [0, 1, 1]], 0.1, "bp-osd"),
            lambda decoder: decoder.decode(SYNDROMES).corrections,
        ),
        "decoder of a model": (
            cavity.SyndromeDecoder.from_dem(DEM, "relay", solutions=2, seed=3),
            lambda decoder: decoder.decode(SYNDROMES).observables,
        ),
        "stream": (half_done_stream(), finished),
        "sinter's decoder": (cavity.sinter.Decoder("bp-osd", osd_order=2), through_sinter),
        "LDPC code": (ldpc.LdpcCode(HAMMING, punctured=[6], known=[0], name="Hamming"), round_trip),
        "NR code": (ldpc.nr(12, 40, rv=[0, 2]), round_trip),
        "turbo code": (codes.load("lte:k=40"), round_trip),
        "convolutional code": (codes.load("conv:7,5,k=8"), round_trip),
        "solver": (gaussian.Solver(PRECISION, variances="exact"), lambda solver: solved(solver.solve())),
        "solver with options": (
            gaussian.Solver(PRECISION, "gabp", "bp", 1e-10, expected_solves=2, damping=0.1, max_iter=900),
            lambda solver: solved(solver.solve([1, 2, 3])),
        ),
        "Gaussian graph": (gaussian_graph(), lambda graph: solved(graph.solve(variances="exact"))),
        "formula": (survey.Formula([[1, -2], [2, 3, -4], [-1]], 5), lambda formula: formula.literals),
        "graph": (survey.Graph([(0, 1), (1, 2)], vertex_count=4), lambda graph: graph.edges),
        "symbols": (
            chain.Symbols([0, 1, 1], [[0.9, 0.1], [0.3, 0.7]]),
            lambda symbols: chain.forward_backward(*HIDDEN[:2], symbols).posteriors,
        ),
    }


@cache
def results():
    """A later release may compute other numbers, but must read the stored ones."""
    made = {name: engine for name, (engine, _) in engines().items()}
    network, design = made["network"], ([[1, 0.5], [0.2, -1], [-0.4, 0.3]], [1, 2, 0])
    formula = survey.random_formula(60, 4.0, seed=1)
    return {
        "marginals": cavity.infer(network, {"leaves": "wilted"}),
        "map": cavity.infer(network, task="map"),
        "map of a query": cavity.infer(network, task="map", query="fungus"),
        "best": cavity.infer(network, task="map", best=2),
        "joint and samples": cavity.infer(network, joint=["fungus", "leaves"], samples=2),
        "regions": cavity.infer(ring(), method="gbp", factor_beliefs=True, tol=1e-3),
        "sampled": cavity.infer(ring(), method="importance", work_limit=0.001),
        "batch": made["tree"].query_batch(CASES),
        "batch of a query": made["tree with options"].query_batch([[0], [1]]),
        "expected counts": cavity.JunctionTree(network, factor_beliefs=True).expected_counts(CASES),
        "certificate": cavity.certify(ring()),
        "corrections": made["decoder"].decode(SYNDROMES),
        "one soft correction": made["decoder"].decode([1, 0], soft=True),
        "gaps": cavity.SyndromeDecoder.from_dem(DEM).decode(
            SYNDROMES, confidence=True, mechanism_changes=[{}, {0: 0.5}]
        ),
        "learned priors": cavity.learn_priors(DEM, SYNDROMES, steps=2),
        "decoded": made["LDPC code"].decode([[1, -2, 3, 4, -1], [2, 2, 2, 2, 2]]),
        "threshold": codes.threshold(regular=(3, 6), channel="bec"),
        "chart": codes.exit_chart(regular=(3, 6), channel="bec", p=0.45, points=4, max_iter=2),
        "rates": cavity.simulate(made["LDPC code"], [1, 2], frames=100),
        "posteriors": chain.forward_backward(*HIDDEN),
        "path": chain.viterbi(*HIDDEN),
        "solution": gaussian.solve(PRECISION, method="cg", variances="exact"),
        "graph's solution": made["Gaussian graph"].solve(variances="exact"),
        "Gaussian certificate": gaussian.certify(PRECISION),
        "estimate": glm.gamp(*design, "square", "l2:1", tol=1e-10),
        "evolution": glm.state_evolution(2, method="gamp", max_iter=2),
        "output moments": glm.output_channel("square", [1], [0.5], 0.1, 0.2),
        "input moments": glm.input_channel("l2:1", [1], 0.1, 2),
        "satisfied": survey.solve_sat(formula, method="bsp", attempts=1),
        "colouring": survey.color(made["graph"], 2),
        "surveys": survey.surveys(made["formula"]),
        "generalised surveys": survey.generalised_surveys([[1, -2], [-1, 2]]),
    }


def reading(value):
    """All that a user can read from a result without calling it, as plain values."""
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist())
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields") or isinstance(value, cavity.ErrorRates):
        members = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
        return {name: reading(member) for name, member in members.items() if not callable(member)}
    if isinstance(value, Mapping):
        return {key: reading(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return {place: reading(item) for place, item in enumerate(value)}
    return repr(value)


def part_of(whole, like):
    """Without what a later release has added."""
    if isinstance(whole, dict) and isinstance(like, dict):
        return {key: part_of(whole.get(key), item) for key, item in like.items()}
    return whole


def can_be_shown(result):
    """Calls the methods that need no argument. Some results have nothing to plot."""
    outcomes = {}
    for name in ("__repr__", "_repr_html_", "to_frame", "plot"):
        try:
            outcomes[name] = hasattr(result, name) and getattr(result, name)() is not None
        except cavity.InputError:
            outcomes[name] = False
    plt.close("all")
    return outcomes


@pytest.fixture(scope="module", params=sorted(STORED.glob("*.pickle")), ids=lambda path: path.stem)
def release(request):
    return pickle.loads(request.param.read_bytes())


def test_stored_engines_give_today_s_numbers(release):
    for name in release.keys() & engines().keys():
        stored, (fresh, use) = release[name], engines()[name]
        assert type(stored) is type(fresh), name
        for each in (stored, pickle.loads(pickle.dumps(stored))):
            assert_allclose(use(each), use(fresh), rtol=1e-5, err_msg=name)
    assert release["network"].variables == engines()["network"][0].variables
    assert release["network"].states("leaves") == engines()["network"][0].states("leaves")


def test_stored_results_read_as_they_did(release):
    for name in release.keys() - engines().keys() - {"readings"}:
        stored, fresh = release[name], results()[name]
        assert type(stored) is type(fresh), name
        assert reading(stored).keys() == reading(fresh).keys(), name
        assert can_be_shown(stored) == can_be_shown(fresh), name
        if "readings" in release:
            then = release["readings"][name]
            assert part_of(reading(stored), then) == then, name


def test_stored_results_of_exact_methods_are_today_s(release):
    for name, numbers in {
        "marginals": lambda result: result.to_frame().select_dtypes("number"),
        "map": lambda result: result.log_value,
        "batch": lambda batch: batch.to_frame().select_dtypes("number"),
        "corrections": lambda result: result.corrections,
        "posteriors": lambda result: result.posteriors,
        "estimate": lambda estimate: estimate.x,
    }.items():
        assert_allclose(numbers(release[name]), numbers(results()[name]), rtol=1e-5, err_msg=name)


def test_the_next_release_stores_every_public_class():
    found = set()

    class Recorder(pickle.Pickler):
        def persistent_id(self, value):
            found.add(type(value))

    with open("/dev/null", "wb") as nowhere:
        Recorder(nowhere).dump(([engine for engine, _ in engines().values()], results()))
    modules = cavity, cavity.results, chain, codes, factors, gaussian, glm, ldpc, survey, cavity.sinter
    public = {getattr(module, name) for module in modules for name in module.__all__}
    assert {
        each for each in public - found if inspect.isclass(each) and not issubclass(each, Exception)
    } == set()


SIMULATIONS = {
    "code": ["--code", "wifi:n=648,rate=1/2", "--ebn0", "1,1.5"],
    "dem": ["--dem", "examples/repetition.dem"],
}
FORMATS = {"table": "txt", "csv": "csv", "json": "json"}


@pytest.mark.parametrize("extension", FORMATS.values())
@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_stored_error_rates_load_and_resume(path, extension, cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    then, stored = json.loads(path.read_text()), path.with_suffix(f".{extension}")
    rates = cavity.ErrorRates.load(stored)
    for key in ("frames", "frame_errors", "bit_errors", "invalid"):
        assert getattr(rates, key).tolist() == [point[key] for point in then["points"]]
    assert rates.setting.items() >= {(k, v) for k, v in then.items() if k not in ("points", "interrupted")}

    arguments = SIMULATIONS[path.stem.rpartition(".")[2]]
    resumed = cli("simulate", *arguments, "--frames", 201, "--resume", stored, "--format", "json")
    for before, after in zip(then["points"], json.loads(resumed.stdout)["points"], strict=True):
        assert after["frames"] == 201
        assert after["frame_errors"] - before["frame_errors"] in (0, 1)


if __name__ == "__main__":
    readings = {name: reading(result) for name, result in results().items()}
    everything = (
        {name: engine for name, (engine, _) in engines().items()} | results() | {"readings": readings}
    )
    (STORED / f"{cavity.__version__}.pickle").write_bytes(pickle.dumps(everything))
    for name, arguments in SIMULATIONS.items():
        for form, extension in FORMATS.items():
            output = STORED / f"{cavity.__version__}.{name}.{extension}"
            flags = "--frames", "200", "--format", form, "-o", output
            subprocess.run([PROGRAM, "simulate", *arguments, *flags], cwd=ROOT, check=True)
