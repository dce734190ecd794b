"""What a release stored opens in every later one. Each release runs this file once, to add its own."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cavity
from cavity import chain, factors, glm

STORED = Path(__file__).parent / "stored"
EXAMPLES = Path(__file__).parents[2] / "examples"
CASES = [[1, -1, -1, -1, 2], [-1, -1, 1, -1, 1]]
SYNDROMES = [[1, 0], [1, 1]]


def objects():
    network = cavity.load(EXAMPLES / "greenhouse.bif")
    ring = cavity.FactorGraph()
    variables = ring.add_variables(4, states=3)
    ring.add_factors(np.c_[variables, np.roll(variables, 1)], factors.potts(3, 2.0, 1.0))
    ring.add_factor([0], [1, 2, 3])
    tree = cavity.JunctionTree(network)
    decoder = cavity.SyndromeDecoder([[1, 1, 0], [0, 1, 1]], 0.1, "bp-osd")
    hidden = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]], np.log([[0.5, 0.1], [0.2, 0.7]])
    return {
        "network": network,
        "ring": ring,
        "tree": tree,
        "bp": cavity.BeliefPropagation(ring),
        "decoder": decoder,
        "marginals": cavity.infer(network, {"leaves": "wilted"}),
        "map": cavity.infer(network, task="map"),
        "batch": tree.query_batch(CASES),
        "corrections": decoder.decode(SYNDROMES),
        "posteriors": chain.forward_backward(*hidden),
        "estimate": glm.gamp([[1, 0.5], [0.2, -1], [-0.4, 0.3]], [1, 2, 0], "square", "l2:1", tol=1e-10),
    }


NUMBERS = {
    "network": lambda model: cavity.infer(model).marginals["fungus"],
    "ring": lambda model: cavity.infer(model).log_z,
    "tree": lambda tree: tree.query_batch(CASES).log_z,
    "bp": lambda bp: bp.run().marginals.array,
    "decoder": lambda decoder: decoder.decode(SYNDROMES).corrections,
    "marginals": lambda result: result.to_frame().select_dtypes("number"),
    "map": lambda result: result.log_value,
    "batch": lambda batch: batch.to_frame().select_dtypes("number"),
    "corrections": lambda result: result.corrections,
    "posteriors": lambda result: result.posteriors,
    "estimate": lambda estimate: estimate.x,
}


@pytest.mark.parametrize("path", sorted(STORED.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_release_s_pickles_give_today_s_numbers(path):
    fresh = objects()
    for name, stored in pickle.loads(path.read_bytes()).items():
        assert type(stored) is type(fresh[name])
        assert_allclose(NUMBERS[name](stored), NUMBERS[name](fresh[name]), rtol=1e-5, err_msg=name)
        if hasattr(stored, "_repr_html_"):
            assert stored._repr_html_().startswith("<")


if __name__ == "__main__":
    (STORED / f"{cavity.__version__}.pickle").write_bytes(pickle.dumps(objects()))
