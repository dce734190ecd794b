"""A valid call of everything that takes arrays or numbers, for tests that vary the arguments."""

import dataclasses
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import networkx
import numpy as np
from locations import EXAMPLES

import cavity
import cavity.sinter
from cavity import chain, codes, factors, gaussian, glm, ldpc, survey

RANDOM = np.random.default_rng(0)
CHECKS = np.array([[1, 0, 1, 0, 1, 0, 1], [0, 1, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 1]], np.uint8)
DEM = "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1"
DESIGN = RANDOM.normal(size=(12, 6))
CASES = np.array([[0, -1, -1], [1, 1, -1], [-1, -1, 0], [-1, 0, 1]], np.int32)
SCOPES = np.array([[0, 1], [1, 2], [2, 0]], np.uint32)
TABLE = np.array([[0.75, 0.25], [0.5, 0.5]])
CLAUSES = np.array([[1, -2, 3], [2, 3, -4], [-1, 2, 4]], np.int32)
GREENHOUSE = EXAMPLES / "greenhouse.bif"
PRECISION = np.eye(6) + DESIGN.T @ DESIGN / 100
HIDDEN = {"initial": TABLE[0], "transition": TABLE}


def network():
    model = cavity.FactorGraph()
    model.add_variables(2)
    model.add_conditional(0, [], [0.5, 0.5])
    model.add_conditional(1, [0], np.eye(2))
    return model


def triangle(table=TABLE):
    model = cavity.FactorGraph()
    model.add_variables(3)
    model.add_factors(SCOPES, table)
    return model


def on_model(method):
    """What the model gives after the call."""

    def call(**arguments):
        model = triangle()
        getattr(model, method)(**arguments)
        return cavity.infer(model)

    return call


def decoder_answer(**arguments):
    return cavity.SyndromeDecoder(**arguments).decode([1, 0, 1])


def llrs(width):
    return RANDOM.normal(2, 2, (3, width)).astype(np.float32)


def code_answer(make):
    def call(**arguments):
        code = make(**arguments)
        return code.encode(np.ones(code.k, np.uint8))

    return call


def gaussian_posterior(batch, value, count, seed, first):
    graph = gaussian.FactorGraph()
    graph.add_prior(graph.add_variables(3, 2), 0, 1)
    graph.replace_measurement(batch, [1], value, 2)
    return graph.log_determinant(), graph.log_z(), graph.sample(count, seed), graph.covariance(first, 0)


def gaussian_answer(count, dimension, jacobian, chosen, **prior):
    graph = gaussian.FactorGraph()
    graph.add_variables(count, dimension)
    graph.add_prior(**prior)
    graph.add_measurement([0, 1], [jacobian, 1], 1, 1)
    graph.add_prior(graph.add_variable(dimension), 0, 1)
    solution = graph.solve(variances="exact")
    return solution.mean(chosen), solution.covariance(chosen)


def saved_and_loaded(saved, load, name):
    """The call takes the file's name, and gives each thread a folder of its own."""

    def call(path, **keywords):
        with tempfile.TemporaryDirectory() as folder:
            if isinstance(path, str | bytes):
                path = Path(folder, os.fsdecode(path))
            saved.save(path, **keywords)
            load(Path(folder, name))
            return Path(folder, name).read_text()

    return call, {"path": name}


def evidence_from_file(model):
    with tempfile.NamedTemporaryFile(suffix=".json", buffering=0) as file:
        file.write(b'{"0": 1}')
        return cavity.load_evidence(file.name, model)


def query_from_file(model):
    with tempfile.NamedTemporaryFile(suffix=".query", buffering=0) as file:
        file.write(b"1 2")
        return cavity.load_query(file.name, model)


def exported(tool):
    def call(**arguments):
        return cavity.infer(getattr(cavity, f"from_{tool}")(getattr(triangle(), f"to_{tool}")(**arguments)))

    return call, {"kind": "markov"}


def streamed(events, packed=False, detectors=None, **arguments):
    stream = cavity.SyndromeDecoder(CHECKS, 0.1, observables=CHECKS).stream(**arguments)
    stream.push(events, packed, detectors=detectors)
    return stream.finish()


def through_sinter(method, rows):
    compiled = cavity.sinter.Decoder(method).compile_decoder_for_dem(dem=DEM)
    return compiled.decode_shots_bit_packed(bit_packed_detection_event_data=rows)


def glm_call(function, **more):
    return function, {"A": DESIGN, "y": abs(DESIGN[:, 0]), "max_iter": 3, **more}


CALLS = {
    "add_variable": (on_model("add_variable"), {"states": 3}),
    "add_variables": (on_model("add_variables"), {"shape": (2, 2), "states": np.array([[2, 3], [4, 5]])}),
    "add_factor": (on_model("add_factor"), {"scope": np.array([0, 2]), "potential": TABLE}),
    "add_factors": (on_model("add_factors"), {"scopes": SCOPES, "potential": RANDOM.random((3, 2, 2))}),
    "add_factors with strengths": (
        on_model("add_factors"),
        {"scopes": SCOPES, "potential": TABLE, "strengths": RANDOM.random(3)},
    ),
    "add_conditional": (on_model("add_conditional"), {"child": 0, "parents": np.array([1]), "table": TABLE}),
    "log_value": (triangle().log_value, {"assignment": np.array([0, 1, 1], np.uint32)}),
    "scope": (triangle().scope, {"factor": 1}),
    "potential": (triangle().potential, {"factor": 1}),
    "states": (triangle().states, {"variable": 1}),
    "table": (factors.table, {"entries": TABLE}),
    "sparse": (factors.sparse, {"shape": (3, 3), "states": SCOPES, "entries": np.array([1.0, 2, 3])}),
    "potts": (factors.potts, {"states": 3, "same": 2.0, "different": 1.0}),
    "truncated_linear": (factors.truncated_linear, {"states": 3, "slope": 1.0, "cap": 2.0}),
    "truncated_quadratic": (factors.truncated_quadratic, {"states": 3, "slope": 1.0, "cap": 2.0}),
    "parity": (factors.parity, {"arity": 3, "modulus": 2, "remainder": 0}),
    "logical_or": (factors.logical_or, {"inputs": 2}),
    "logical_and": (factors.logical_and, {"inputs": 2}),
    "exactly_one": (factors.exactly_one, {"arity": 2}),
    "noisy_or": (factors.noisy_or, {"probabilities": TABLE[0], "leak": 0.1}),
    "infer": (
        cavity.infer,
        {"model": triangle(), "evidence": {0: 1}, "query": np.array([1, 2]), "joint": np.array([1, 2])}
        | {"samples": 2, "seed": 1, "threads": 1, "task": "marginals", "method": "exact"},
    ),
    "value_of_observing": (
        lambda **given: list(cavity.value_of_observing(**given).values()),
        {"model": triangle(), "target": 0, "evidence": {1: 1}, "query": np.array([1, 2])},
    ),
    "do": (lambda chances: cavity.infer(network().do({0: chances})), {"chances": np.array([0.25, 0.75])}),
    "with_conditional": (
        lambda **given: cavity.infer(network().with_conditional(**given)),
        {"child": 1, "table": np.array([[0.25, 0.75], [0.5, 0.5]])},
    ),
    "with_potential": (
        lambda **given: cavity.infer(triangle().with_potential(**given)),
        {"factor": 1, "potential": TABLE},
    ),
    "likelihood": (lambda likelihood: cavity.infer(triangle(), {0: likelihood}), {"likelihood": TABLE[0]}),
    "regions": (lambda **given: cavity.infer(triangle(), method="gbp", **given), {"regions": SCOPES}),
    "certify": (cavity.certificate.certify, {"model": triangle(), "evidence": {0: 1}}),
    "JunctionTree": (
        lambda **given: cavity.JunctionTree(**given).query_batch([[0, 1]]),
        {"model": triangle(), "observed": np.array([0, 1]), "query": np.array([2]), "evidence": {2: 0}},
    ),
    "JunctionTree.query_batch": (
        cavity.JunctionTree(triangle()).query_batch,
        {"states": CASES, "threads": 2},
    ),
    "JunctionTree.expected_counts": (
        cavity.JunctionTree(triangle(), factor_beliefs=True).expected_counts,
        {"states": CASES, "weights": np.array([1, 0.5, 0, 2]), "threads": 2},
    ),
    "JunctionTree.with_values": (
        lambda **given: cavity.JunctionTree(triangle()).with_values(**given).query_batch(CASES),
        {"model": triangle(TABLE.T)},
    ),
    "BeliefPropagation.with_values": (
        lambda **given: cavity.BeliefPropagation(triangle()).with_values(**given).run(),
        {"model": triangle(TABLE.T)},
    ),
    "BeliefPropagation": (
        lambda **given: cavity.BeliefPropagation(**given).run(),
        {"model": triangle(), "task": "map", "damping": 0.5},
    ),
    "BeliefPropagation.run": (cavity.BeliefPropagation(triangle()).run, {"evidence": {0: 1}}),
    "BeliefPropagation.query_batch": (
        cavity.BeliefPropagation(triangle()).query_batch,
        {"states": CASES, "threads": 2},
    ),
    "forward_backward": (
        chain.forward_backward,
        {**HIDDEN, "log_likelihood": RANDOM.normal(size=(9, 2)), "lengths": np.array([4, 5]), "threads": 2},
    ),
    "viterbi": (chain.viterbi, {**HIDDEN, "log_likelihood": RANDOM.normal(size=(3, 4, 2))}),
    "Symbols": (
        lambda **given: chain.forward_backward(**HIDDEN, log_likelihood=chain.Symbols(**given)),
        {"symbols": np.array([0, 1, 1, 0], np.int32), "emission": TABLE},
    ),
    "SyndromeDecoder": (
        decoder_answer,
        {
            "check_matrix": CHECKS,
            "priors": np.linspace(0.1, 0.2, 7),
            "observables": CHECKS[:2],
            "method": "bp",
        },
    ),
    "SyndromeDecoder.from_dem": (
        lambda dem: cavity.SyndromeDecoder.from_dem(dem).decode([1, 0]),
        {"dem": DEM},
    ),
    "SyndromeDecoder.decode": (
        cavity.SyndromeDecoder(CHECKS, 0.1).decode,
        {"syndromes": CHECKS.T.copy(), "priors": RANDOM.uniform(0.1, 0.2, (7, 7)), "threads": 2},
    ),
    "SyndromeDecoder.decode with changes": (
        lambda shots, columns, priors, **given: cavity.SyndromeDecoder(
            CHECKS, 0.1, observables=np.ones((1, 7))
        )
        .decode(CHECKS.T, prior_changes=(shots, columns, priors), confidence=True, **given)
        .gap,
        {
            "shots": np.array([3, 0]),
            "columns": np.array([2, 6]),
            "priors": np.array([0.5, 0.25]),
            "threads": 2,
        },
    ),
    "learn_priors": (
        lambda **given: cavity.learn_priors(**given).priors,
        {"model": DEM, "syndromes": np.array([[1, 0], [0, 0], [1, 1]], np.uint8), "steps": 2, "threads": 2},
    ),
    "SyndromeDecoder.decode packed": (
        lambda syndromes: cavity.SyndromeDecoder(np.eye(9), 0.1).decode(syndromes, packed=True),
        {"syndromes": np.array([[5, 1], [200, 0]], np.uint8)},
    ),
    "SyndromeDecoder.stream": (
        streamed,
        {"events": CHECKS.T.copy(), "shots": 7, "rounds": np.array([0, 1, 1]), "window": 2, "threads": 2},
    ),
    "SyndromeStream.push packed": (
        lambda **arguments: streamed(packed=True, **arguments),
        {"events": np.array([5], np.uint8), "detectors": 3, "round_size": 1, "commit": 1},
    ),
    "encode": (codes.load("conv:7,5,k=7").encode, {"bits": CHECKS, "threads": 2}),
    "decode LDPC": (ldpc.LdpcCode(CHECKS).decode, {"llrs": llrs(7), "method": "min-sum", "threads": 2}),
    "decode convolutional": (codes.load("conv:7,5,k=4").decode, {"llrs": llrs(12)}),
    "decode turbo": (codes.load("lte:k=40").decode, {"llrs": llrs(132), "max_iter": 1}),
    "LdpcCode": (
        code_answer(ldpc.LdpcCode),
        {"check_matrix": CHECKS, "punctured": np.array([6]), "known": np.array([2])},
    ),
    "LdpcCode sent": (
        code_answer(ldpc.LdpcCode),
        {"check_matrix": CHECKS, "sent": np.arange(7), "information_positions": np.array([2, 4, 5, 6])},
    ),
    "quasi_cyclic": (code_answer(ldpc.quasi_cyclic), {"shifts": np.array([[0, 1, 2], [0, -1, 1]]), "z": 3}),
    "construct": (code_answer(ldpc.construct), {"n": 12, "column_degrees": 2, "row_degrees": 4, "seed": 1}),
    "nr": (code_answer(ldpc.nr), {"k": 20, "n": 60, "bg": 2, "rv": 0, "qm": 2}),
    "wifi": (code_answer(ldpc.wifi), {"n": 648, "rate": "1/2"}),
    "combine": (code_answer(ldpc.combine), {"transmissions": [ldpc.LdpcCode(CHECKS)] * 2}),
    "codes.load": (code_answer(codes.load), {"code": "conv:7,5,k=4", "alist_order": "auto"}),
    "threshold": (codes.threshold, {"regular": np.array([3, 6]), "channel": "bec"}),
    "threshold of degrees": (codes.threshold, {"lambda_": {3: 1}, "rho": 6, "channel": "bec"}),
    "simulate a code": (
        lambda **given: cavity.simulate(**given).frame_errors,
        {"code": ldpc.LdpcCode(CHECKS), "ebn0_db": np.array([1.0, 2]), "frames": 64, "channel": "awgn"},
    ),
    "load": (lambda **given: cavity.load(**given).variables, {"path": GREENHOUSE, "format": "bif"}),
    "gaussian.solve": (
        gaussian.solve,
        {"A": PRECISION, "b": DESIGN[:6, :2].copy(), "start": DESIGN[6:, :2].copy()}
        | {"method": "gabp", "variances": "bp", "tol": 1e-6},
    ),
    "Solver.solve": (gaussian.Solver(PRECISION).solve, {"b": DESIGN[0].copy()}),
    "Solver.solve by cg": (gaussian.Solver(PRECISION, "cg").solve, {"b": DESIGN[0].copy()}),
    "Solver.with_values": (
        lambda A: gaussian.Solver(PRECISION, "direct").with_values(A).solve(),
        {"A": 2 * PRECISION},
    ),
    "Solver.log_z": (gaussian.Solver(PRECISION).log_z, {"b": DESIGN[0].copy()}),
    "Solver.sample": (gaussian.Solver(PRECISION).sample, {"b": DESIGN[0].copy(), "count": 2, "seed": 1}),
    "Solver.covariance": (
        gaussian.Solver(PRECISION).covariance,
        {"rows": np.array([0, 2]), "columns": np.array([1])},
    ),
    "gaussian.FactorGraph's posterior": (
        gaussian_posterior,
        {"batch": 0, "value": DESIGN[:3, :2].copy(), "count": 2, "seed": 1, "first": np.array([2, 0])},
    ),
    "gaussian.certify": (gaussian.certify, {"A": PRECISION, "damping": 0.5}),
    "gaussian.FactorGraph": (
        gaussian_answer,
        {"count": 3, "dimension": 2, "variable": np.arange(3), "mean": DESIGN[:3, :2].copy()}
        | {"covariance": PRECISION[:2, :2].copy(), "jacobian": TABLE, "chosen": np.array([2, 0])},
    ),
    "generalised_surveys": (survey.generalised_surveys, {"problem": CLAUSES}),
    "exit_chart": (
        codes.exit_chart,
        {"regular": np.array([3, 6]), "channel": "bec", "p": 0.3, "points": 3, "max_iter": 1},
    ),
    "solve_sat": (survey.solve_sat, {"clauses": CLAUSES, "seed": 1}),
    "color": (survey.color, {"edges": SCOPES, "colors": 3}),
    "transmit": (codes.transmit, {"words": CHECKS, "ebn0_db": 1.0, "rate": 0.5, "seed": 1, "threads": 2}),
    "transmit through fading": (
        codes.transmit,
        {"words": CHECKS, "ebn0_db": 1.0, "rate": 0.5, "channel": "block-fading", "blocks": 2},
    ),
    "simulate": (
        lambda **given: cavity.simulate(**given).frame_errors,
        {"code": cavity.SyndromeDecoder.from_dem(DEM), "frames": 200, "seed": 1, "threads": 2},
    ),
    "gasp": glm_call(glm.gasp, start=DESIGN[0].copy(), loss="square", regularizer="l2:1"),
    "rsp": glm_call(glm.rsp),
    "gamp": glm_call(glm.gamp, threads=2),
    "phase_retrieval": glm_call(glm.phase_retrieval),
    "state_evolution": (glm.state_evolution, {"alpha": 2.0, "max_iter": 1, "method": "gamp"}),
    "recovery_threshold": (
        lambda **given: glm.recovery_threshold("square", method="gamp", **given),
        {"low": 0.5, "high": 3.0, "resolution": 2.0},
    ),
    "output_channel": (
        glm.output_channel,
        {"loss": "square", "y": TABLE, "omega": TABLE, "V0": TABLE, "V1": TABLE, "beta": 1.0, "s": 1.0},
    ),
    "input_channel": (
        glm.input_channel,
        {
            "regularizer": "l2:1",
            "B": TABLE,
            "Lambda0": TABLE / 4,
            "Lambda1": TABLE + 1,
            "beta": 1.0,
            "s": 1.0,
        },
    ),
    "Formula": (lambda **given: survey.Formula(**given).clauses, {"clauses": CLAUSES, "variable_count": 5}),
    "is_satisfied_by": (survey.Formula(CLAUSES).is_satisfied_by, {"assignment": np.ones(4, np.uint8)}),
    "Graph": (lambda **given: survey.Graph(**given).edges, {"edges": SCOPES, "vertex_count": 4}),
    "random_formula": (
        lambda **given: survey.random_formula(**given).clauses,
        {"variables": 9, "alpha": 2.0, "k": 3, "seed": 1},
    ),
    "random_graph": (
        lambda **given: survey.random_graph(**given).edges,
        {"vertices": 9, "mean_degree": 2.0, "seed": 1},
    ),
    "surveys of a formula": (survey.surveys, {"problem": CLAUSES, "max_iter": 3}),
    "surveys of a graph": (survey.surveys, {"problem": SCOPES, "colors": 3}),
    "index": (triangle().index, {"variable": 1}),
    "Marginals": (cavity.infer(triangle()).marginals.__getitem__, {"variable": 1}),
    "Assignment": (cavity.infer(triangle(), task="map").assignment.__getitem__, {"variable": 1}),
    "BeliefPropagation.update": (
        lambda **given: cavity.BeliefPropagation(triangle()).update(**given),
        {"evidence": {0: 1}},
    ),
    "SyndromeResult.columns": (cavity.SyndromeDecoder(CHECKS, 0.1).decode(CHECKS.T).columns, {"shot": 1}),
    "SyndromeResult.mechanisms": (
        cavity.SyndromeDecoder(CHECKS, 0.1).decode(CHECKS.T).mechanisms,
        {"shot": 1},
    ),
    "dvbs2": (lambda **given: ldpc.dvbs2(**given).k, {"n": 16200, "rate": "8/9"}),
    "sinter.Decoder": (through_sinter, {"method": "bp", "rows": np.array([[1], [3]], np.uint8)}),
    "load_evidence": (evidence_from_file, {"model": triangle()}),
    "load_query": (query_from_file, {"model": triangle()}),
    "FactorGraph.save": saved_and_loaded(triangle(), cavity.load, "model.uai"),
    "LdpcCode.save": saved_and_loaded(ldpc.LdpcCode(CHECKS), codes.load, "code.alist"),
    "Formula.save": saved_and_loaded(survey.Formula(CLAUSES), survey.load_cnf, "formula.cnf"),
    "Graph.save": saved_and_loaded(survey.Graph(SCOPES), survey.load_col, "graph.col"),
    "ErrorRates.save": saved_and_loaded(
        cavity.simulate(ldpc.LdpcCode(CHECKS), 1, frames=9), cavity.ErrorRates.load, "rates.csv"
    ),
    "pgmpy": exported("pgmpy"),
    "pyAgrum": exported("pyagrum"),
    "from_networkx": (
        lambda **given: cavity.infer(cavity.from_networkx(**given)),
        {"graph": networkx.DiGraph(SCOPES.tolist()), "unary": TABLE[0], "pairwise": TABLE, "states": 2},
    ),
}


def figures(result):
    """All that a result says but its time, as plain values that compare with ==."""
    if isinstance(result, factors.Potential):
        result = result.to_table()
    if dataclasses.is_dataclass(result):
        result = {name: value for name, value in vars(result).items() if name != "seconds"}
    if type(result).__repr__ is object.__repr__ and not isinstance(result, Mapping):
        result = vars(result)
    if isinstance(result, Mapping):
        return {key: figures(value) for key, value in result.items()}
    if isinstance(result, list | tuple):
        return [figures(item) for item in result]
    return repr(result.tolist() if isinstance(result, np.ndarray) else result)
