import itertools
import pickle
import tracemalloc

import numpy as np
import pytest

import cavity
from cavity.chain import Symbols, forward_backward, viterbi


def random_chain(states, steps, seed=0):
    rng = np.random.default_rng(seed)
    return (
        rng.dirichlet(np.ones(states)),
        rng.dirichlet(np.ones(states), states),
        rng.normal(size=(steps, states)),
    )


def test_time_varying_chain_agrees_with_listing_every_path():
    initial, _, log_likelihood = random_chain(3, 5)
    transition = np.random.default_rng(1).random((4, 3, 3))
    paths = np.array(list(itertools.product(range(3), repeat=5)))
    weights = initial[paths[:, 0]] * transition[range(4), paths[:, :-1], paths[:, 1:]].prod(axis=1)
    weights *= np.exp(log_likelihood[range(5), paths].sum(axis=1))
    indicators = np.eye(3)[paths]
    p = weights / weights.sum()

    result = forward_backward(initial, transition, log_likelihood, transition_counts=True)
    assert result.log_z == pytest.approx(np.log(weights.sum()), abs=1e-12)
    np.testing.assert_allclose(result.posteriors, np.einsum("p,ptk->tk", p, indicators), rtol=1e-12)
    counts = np.einsum("p,pti,ptj->ij", p, indicators[:, :-1], indicators[:, 1:])
    np.testing.assert_allclose(result.transition_counts, counts, rtol=1e-12)
    best = pickle.loads(pickle.dumps(viterbi(initial, transition, log_likelihood)))
    assert best.path.tolist() == paths[weights.argmax()].tolist()
    assert best.log_value == pytest.approx(np.log(weights.max()), abs=1e-12)


def test_every_source_gives_the_same_posteriors(tmp_path):
    initial, transition, _ = random_chain(5, 0)
    rng = np.random.default_rng(2)
    table = rng.normal(size=(5, 7)).astype(np.float32)
    symbols = rng.integers(7, size=9000)
    single = table.T[symbols]
    rows = single.astype(np.float64)
    np.save(tmp_path / "rows.npy", rows)
    expected = forward_backward(initial, transition, rows)
    sources = [single, np.asfortranarray(rows), rows.tolist(), np.load(tmp_path / "rows.npy", mmap_mode="r")]
    sources.append(lambda start, stop: rows[start:stop])
    emission = np.exp(table.astype(np.float64))
    sources += [Symbols(symbols.astype(dtype), emission) for dtype in ("u1", "i2", ">i4", "u8", "f8")]
    sources.append(Symbols(symbols[:, np.newaxis], emission))
    for source in sources:
        result = forward_backward(initial, transition, source, lengths=9000, memory_limit="40k")
        assert result.checkpoint_levels > 0
        assert result.log_z == pytest.approx(expected.log_z, abs=1e-10)
        np.testing.assert_allclose(result.posteriors, expected.posteriors, rtol=1e-13)


@pytest.mark.parametrize(("task", "field"), [(forward_backward, "posteriors"), (viterbi, "path")])
def test_results_go_to_blocks_or_a_memory_map(task, field, tmp_path):
    chain = random_chain(3, 5000)
    expected = getattr(task(*chain), field)
    blocks = {}
    result = task(*chain, on_block=blocks.__setitem__, memory_limit=20_000)
    assert getattr(result, field) is None
    assert result.working_bytes <= 20_000
    assert list(blocks) == [0, *np.cumsum([len(block) for block in blocks.values()])[:-1]]
    np.testing.assert_array_equal(np.concatenate(list(blocks.values())), expected)
    out = np.memmap(tmp_path / "out", expected.dtype, "w+", shape=expected.shape)
    assert getattr(task(*chain, out=out), field) is out
    np.testing.assert_array_equal(out, expected)


def test_another_dtype_is_converted_a_block_at_a_time():
    initial, transition, rows = random_chain(4, 200_000)
    single = rows.astype(np.float32)
    tracemalloc.start()
    forward_backward(initial, transition, single, on_block=lambda start, block: None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < single.nbytes / 4


def test_many_sequences_flag_the_impossible_one():
    initial, transition, rows = random_chain(3, 12)
    rows[5] = -np.inf
    stacked = rows.astype(np.float32).reshape(3, 4, 3)
    result = forward_backward(initial, transition, stacked)
    assert result.possible.tolist() == [True, False, True]
    assert not result.posteriors[1].any()
    np.testing.assert_array_equal(
        result.posteriors[2], forward_backward(initial, transition, stacked[2]).posteriors
    )
    ragged = viterbi(initial, transition, rows, lengths=[5, 0, 1, 6])
    assert ragged.path.tolist()[5:] == [-1, *viterbi(initial, transition, rows[6:]).path]
    assert ragged.log_value[1:3].tolist() == [0, -np.inf]
    with pytest.raises(cavity.ImpossibleEvidence, match="step 5"):
        viterbi(initial, transition, rows)


def test_no_steps_and_no_sequences():
    initial, transition, rows = random_chain(2, 0)
    assert forward_backward(initial, transition, rows).log_z == 0
    assert viterbi(initial, transition, np.empty((0, 5, 2))).path.shape == (0, 5)


def test_a_callback_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        forward_backward([1], [[1]], lambda start, stop: 1 / 0, lengths=3)
    with pytest.raises(ZeroDivisionError):
        viterbi([1], [[1]], [[0]], on_block=lambda start, block: 1 / 0)


ROWS = np.zeros((3, 2))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"initial": [[1, 1]]}, "initial must list"),
        ({"initial": [-1, -2]}, "logarithms"),
        ({"transition": np.ones((3, 2, 2))}, r"\(2, 2\) or \(2, 2, 2\)"),
        ({"log_likelihood": ROWS.T}, r"shape \(T, 2\)"),
        ({"log_likelihood": ROWS + np.nan}, "step 0 is nan"),
        ({"log_likelihood": lambda start, stop: ROWS}, "needs lengths"),
        ({"log_likelihood": lambda start, stop: ROWS.T, "lengths": 3}, r"shape \(3, 2\)"),
        ({"log_likelihood": Symbols([0, 2], np.ones((2, 2)))}, "symbol 2"),
        ({"log_likelihood": Symbols([0.5], np.ones((2, 2)))}, "whole numbers"),
        ({"log_likelihood": Symbols([0], np.ones((4, 2)))}, "emission"),
        ({"lengths": [1, 1]}, "add up to 2"),
        ({"lengths": [4, -1]}, "count of steps"),
        ({"out": np.empty((3, 2), np.float32)}, "float64"),
        ({"out": ROWS}, "overlap"),
        ({"on_block": 5}, "must be a function"),
        ({"memory_limit": 100}, "needs .* of memory"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    arguments = {"initial": [1, 1], "transition": np.ones((2, 2)), "log_likelihood": ROWS}
    with pytest.raises(cavity.InputError, match=message):
        forward_backward(**arguments | changes)
