"""The choice of a 5G base graph, and what release 0.3.0 stored of the sizes to which it gave graph 1."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import cavity
from cavity import ldpc

STORED = Path(__file__).parent / "stored" / "first_graph"


@pytest.mark.parametrize(
    ("payload", "n", "graph"),
    [(292, 330, 2), (293, 330, 1), (3824, 5732, 2), (3824, 5731, 1), (3825, 7800, 1), (3825, 20000, 1)],
)
def test_the_graph_goes_by_the_payload_and_the_rate(payload, n, graph):  # TS 38.212, 7.2.2
    k = payload + 16
    assert ldpc.nr(k, n).check_matrix.shape == ldpc.nr(k, n, bg=graph).check_matrix.shape


def test_a_stored_code_keeps_its_graph():
    code, word = pickle.loads((STORED / "code.pickle").read_bytes())
    bits = np.arange(300) % 3 == 0
    assert (code.encode(bits) == word).all() and (code.decode(4 - 8.0 * word).bits == bits).all()
    assert (ldpc.nr(300, 400, bg=1).encode(bits) == word).all()
    assert (ldpc.nr(300, 400).encode(bits) != word).any()


@pytest.mark.parametrize(
    ("file", "name"), [("short.csv", "nr:k=300,n=400"), ("long.txt", "nr:k=3830,n=7800,qm=2")]
)
def test_the_program_resumes_on_the_graph_that_a_run_had(cli, tmp_path, file, name):
    then, path = cavity.ErrorRates.load(STORED / file), tmp_path / "run.json"
    cli("simulate", "--code", name, "--frames", 250, "--resume", STORED / file, "-o", path)
    cli("simulate", "--code", name, "--frames", 300, "--resume", path, "-o", path)
    now = json.loads(path.read_text())
    assert (now["code"], now["fingerprint"]) == (f"{name},bg=1", then.setting["fingerprint"])
    before, after = (cavity.simulate(now["code"], then.ebn0_db, frames=f) for f in (then.frames[0], 300))
    assert now["points"][0]["bit_errors"] - then.bit_errors == after.bit_errors - before.bit_errors


def test_python_resumes_on_the_graph_that_a_run_had():
    stored, _ = pickle.loads((STORED / "code.pickle").read_bytes())
    combined = ldpc.combine([ldpc.nr(300, 400), ldpc.nr(300, 350, rv=2)])
    for code, file in [
        ("nr:k=300,n=400", "short.csv"),
        (ldpc.nr(300, 400), "short.csv"),
        (stored, "short.csv"),
        (combined, "combined.json"),
    ]:
        then = cavity.ErrorRates.load(STORED / file)
        now = cavity.simulate(code, frames=250, resume=then)
        assert (now.frames[0], now.setting["fingerprint"]) == (250, then.setting["fingerprint"])


def test_other_runs_keep_their_graphs_too():
    today = cavity.simulate("nr:k=300,n=400", 3, frames=10)
    assert cavity.simulate("nr:k=300,n=400", frames=20, resume=today).setting == today.setting
    with pytest.raises(cavity.InputError, match="cannot resume"):
        cavity.simulate("nr:k=300,n=400,bg=2", resume=STORED / "short.csv")
