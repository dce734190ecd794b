"""Forward-backward and Viterbi against hmmlearn, and what the island algorithm saves and costs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from hmmlearn import _hmmc
from numpy.typing import NDArray

from bench._common import best_seconds, in_fresh_process, peak_bytes, print_table, reset_peak
from cavity import chain

Array = NDArray[np.float64]
STEPS = 10**6


def gaussian_chain(states: int) -> tuple[Array, Array, Array]:
    """A sticky chain whose state is seen through unit Gaussian noise."""
    rng = np.random.default_rng(states)
    transition = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
    means = np.linspace(-3, 3, states)
    observed = means[np.repeat(rng.integers(states, size=STEPS // 5), 5)] + rng.normal(size=STEPS)
    return np.full(states, 1 / states), transition, -0.5 * (observed[:, np.newaxis] - means) ** 2


def hmmlearn_posteriors(initial: Array, transition: Array, likelihood: Array) -> tuple[float, Array]:
    """The steps of `implementation="scaling"`, the faster one, without its checks of the input."""
    log_z, forward, scaling = _hmmc.forward_scaling(initial, transition, likelihood)
    posteriors = forward * _hmmc.backward_scaling(initial, transition, likelihood, scaling)
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    return log_z, posteriors


def against_hmmlearn() -> Iterator[tuple[object, ...]]:
    for states in (4, 16, 64):
        initial, transition, log_likelihood = gaussian_chain(states)
        repeats = 2 if states == 64 else 7
        # hmmlearn is handed its exponentials for nothing.
        theirs = partial(hmmlearn_posteriors, initial, transition, np.exp(log_likelihood))
        ours = partial(chain.forward_backward, initial, transition, log_likelihood, threads=1)
        (log_z, posteriors), result = theirs(), ours()
        assert (
            np.isclose(result.log_z, log_z, rtol=1e-11)
            and np.abs(result.posteriors - posteriors).max() < 1e-12
        )
        del posteriors, result
        peer, own = best_seconds(theirs, repeats), best_seconds(ours, repeats)
        yield "forward-backward", states, 1e3 * peer, 1e3 * own, peer / own
        yield paths("Viterbi", initial, transition, log_likelihood, repeats)
        if states == 4:
            yield paths("Viterbi, left-to-right", initial, np.triu(transition), log_likelihood, repeats)


def paths(
    task: str, initial: Array, transition: Array, log_likelihood: Array, repeats: int
) -> tuple[object, ...]:
    theirs = partial(_hmmc.viterbi, initial, transition, log_likelihood)
    ours = partial(chain.viterbi, initial, transition, log_likelihood, threads=1)
    assert np.array_equal(ours().path, theirs()[1])
    peer, own = best_seconds(theirs, repeats), best_seconds(ours, repeats)
    return task, len(initial), 1e3 * peer, 1e3 * own, peer / own


def island_run(task: str, limit: str) -> tuple[int, float, float]:
    """The levels, the growth of peak memory in MB, and the seconds."""
    rng = np.random.default_rng(0)
    initial, transition, emission = (rng.dirichlet(np.ones(16), size) for size in (None, 16, 16))
    symbols = chain.Symbols(rng.integers(16, size=10 * STEPS, dtype=np.uint8), emission)
    work = partial(
        getattr(chain, task), initial, transition, symbols, on_block=lambda *_: None, memory_limit=limit
    )
    before = reset_peak()
    levels = work().checkpoint_levels
    return levels, (peak_bytes() - before) / 1e6, best_seconds(work, 3)


def islands() -> Iterator[tuple[object, ...]]:
    for task in ("forward_backward", "viterbi"):
        everything_kept = 0.0
        for limit in ("4G", "8M", "64k"):
            levels, megabytes, seconds = in_fresh_process(island_run, task, limit)
            everything_kept = everything_kept or seconds
            yield task, limit, levels, f"{megabytes:.1f}", seconds, seconds / everything_kept


def main() -> None:
    print_table(
        "Islands: 10^7 steps of 16 states, from symbols, handed out in blocks",
        ["Task", "memory_limit", "Levels", "Peak growth, MB", "Seconds", "Time ratio"],
        islands(),
    )
    print_table(
        "10^6 steps, one thread",
        ["Task", "States", "hmmlearn, ms", "cavity, ms", "Ratio"],
        against_hmmlearn(),
    )


if __name__ == "__main__":
    main()
