"""Exact inference on hidden Markov chains, for one sequence or many, in as little memory as is asked.

>>> initial, transition = [0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]]
>>> seen = Symbols([0, 1, 2], emission=[[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]])
>>> forward_backward(initial, transition, seen).posteriors.round(3)
array([[0.877, 0.123],
       [0.623, 0.377],
       [0.212, 0.788]])
>>> viterbi(initial, transition, seen).path.tolist()
[0, 0, 1]
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_integers, as_numbers, as_reals
from cavity._core import InputError
from cavity._display.html import attributes_html

__all__ = ["Posteriors", "Symbols", "ViterbiPath", "forward_backward", "viterbi"]


@dataclass(frozen=True)
class Symbols:
    """Discrete observations, with `emission[state, symbol]` their probabilities. The symbol -1 is a gap."""

    symbols: ArrayLike
    emission: ArrayLike


BlockReader = Callable[[int, int], ArrayLike]
BlockWriter = Callable[[int, NDArray[Any]], object]


@dataclass(frozen=True, kw_only=True, eq=False)
class _Result:
    exact: ClassVar[bool] = True
    converged: ClassVar[bool] = True

    possible: Any
    """False for a sequence, among many, that no path explains."""
    checkpoint_levels: int
    """How often messages were computed again to save memory."""
    working_bytes: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Posteriors(_Result):
    """What `forward_backward` returns."""

    posteriors: Any
    """An array with a row for each step; None where `on_block` alone took them."""
    log_z: Any
    """The log-likelihood: a float, or an array with one for each sequence."""
    transition_counts: NDArray[np.float64] | None
    """The expected number of moves from the row's state to the column's, if asked for."""

    _repr_html_ = attributes_html("log_z", "possible", "posteriors", "transition_counts")


@dataclass(frozen=True, kw_only=True, eq=False)
class ViterbiPath(_Result):
    """What `viterbi` returns."""

    path: Any
    """An array with a state for each step; None where `on_block` alone took them."""
    log_value: Any
    """The logarithm of the path's weight: a float, or an array with one for each sequence."""

    _repr_html_ = attributes_html("log_value", "possible", "path")


def forward_backward(
    initial: ArrayLike,
    transition: ArrayLike,
    log_likelihood: ArrayLike | Symbols | BlockReader,
    *,
    lengths: ArrayLike | None = None,
    transition_counts: bool = False,
    out: NDArray[np.float64] | None = None,
    on_block: BlockWriter | None = None,
    memory_limit: int | str | None = None,
    threads: int | None = None,
) -> Posteriors:
    """The posterior of each state at each step, and the log-likelihood of each sequence.

    Args:
        initial: The weight of each of K states at the first step.
        transition: (K, K) weights from the row's state to the column's, or (T - 1, K, K), one for each step.
        log_likelihood: (T, K), or (N, T, K) for N sequences; `Symbols`; or a function that returns the rows
            from `start` up to `stop`. A memory map is read a block at a time.
        lengths: The lengths of concatenated sequences. One number means a single sequence, which a function
            needs.
        transition_counts: Whether to sum P(state i at t, state j at t + 1) over all steps and sequences.
        out: Takes the posteriors: a writable C-ordered float64 array, which may be a memory map.
        on_block: Called with `(start, block)` on consecutive blocks of rows, which then are not kept.
        memory_limit: Bytes, or a size such as "8M", of working memory. It changes no result.
        threads: How many threads share the sequences; all by default.
    """
    chain = _Chain(initial, transition, log_likelihood, lengths, memory_limit, threads)
    output = _Output(out, on_block, np.float64, chain.step_shape, (chain.states,))
    log_z, counts, rest = chain.run(
        _core.chain_forward_backward, output, count_transitions=bool(transition_counts)
    )
    matrix = counts.reshape(chain.states, -1) if transition_counts else None
    return Posteriors(posteriors=output.array, log_z=log_z, transition_counts=matrix, **rest)


def viterbi(
    initial: ArrayLike,
    transition: ArrayLike,
    log_likelihood: ArrayLike | Symbols | BlockReader,
    *,
    lengths: ArrayLike | None = None,
    out: NDArray[np.int32] | None = None,
    on_block: BlockWriter | None = None,
    memory_limit: int | str | None = None,
    threads: int | None = None,
) -> ViterbiPath:
    """The likeliest path of each sequence, with its log-weight. The arguments are `forward_backward`'s."""
    chain = _Chain(initial, transition, log_likelihood, lengths, memory_limit, threads)
    output = _Output(out, on_block, np.int32, chain.step_shape, ())
    log_value, _, rest = chain.run(_core.chain_viterbi, output)
    return ViterbiPath(path=output.array, log_value=log_value, **rest)


class _Output:
    """Where the results go. Each step's result has the shape `row`."""

    def __init__(
        self,
        out: NDArray[Any] | None,
        on_block: BlockWriter | None,
        dtype: type,
        steps: tuple[int, ...],
        row: tuple[int, ...],
    ) -> None:
        shape = (*steps, *row)
        if out is not None and not (
            isinstance(out, np.ndarray) and out.shape == shape and out.dtype == dtype and out.flags.carray
        ):
            raise InputError(f"out must be a writable C-ordered {np.dtype(dtype)} array of shape {shape}")
        if on_block is not None and not callable(on_block):
            raise InputError(f"on_block must be a function of (start, block), but got {on_block!r}")
        self.array = np.empty(shape, dtype) if out is None and on_block is None else out
        self.arguments = (
            np.empty(0, dtype) if self.array is None else self.array,
            None if on_block is None else lambda start, block: on_block(start, block.reshape(-1, *row)),
        )


class _Chain:
    """The arguments of either task, checked and in the form that the extension takes."""

    def __init__(
        self,
        initial: ArrayLike,
        transition: ArrayLike,
        log_likelihood: ArrayLike | Symbols | BlockReader,
        lengths: ArrayLike | None,
        memory_limit: int | str | None,
        threads: int | None,
    ) -> None:
        self.options = {"memory_limit": memory_limit, "threads": threads}
        self.initial = as_reals(initial, "initial")
        self.transition = as_reals(transition, "transition")
        self.inputs: list[NDArray[Any]] = [self.initial, self.transition]
        self.states = self.initial.size
        if self.initial.ndim != 1 or self.states == 0:
            raise InputError(f"initial must list a weight for each state, but has shape {self.initial.shape}")

        given = None if lengths is None else as_integers(lengths, "lengths", np.int64)
        if given is not None and (given.ndim > 1 or (given < 0).any()):
            raise InputError("lengths must be a count of steps, or a list of them")
        self.source, self.step_shape = self._source(log_likelihood, given)
        if given is None:
            given = np.full(self.step_shape[:-1], self.step_shape[-1])
        elif self.step_shape != (total := sum(given.ravel().tolist()),):
            raise InputError(f"lengths add up to {total}, but the steps have shape {self.step_shape}")
        self.many = given.ndim == 1
        self.lengths = given.ravel().astype(np.uint64)

        fixed = (self.states, self.states)
        varying = (int(given.max(initial=1)) - 1, *fixed)
        if self.transition.shape not in (fixed, varying):
            raise InputError(
                f"transition must have shape {fixed} or {varying}, but has {self.transition.shape}"
            )

    def _source(
        self, source: ArrayLike | Symbols | BlockReader, lengths: NDArray[np.int64] | None
    ) -> tuple[object, tuple[int, ...]]:
        """What the extension reads, and the shape of its steps: (T,) or (N, T)."""
        if isinstance(source, Symbols):
            symbols, emission = as_numbers(source.symbols, "symbols"), as_reals(source.emission, "emission")
            if symbols.dtype.kind not in "iu" or not symbols.dtype.isnative:
                symbols = as_integers(symbols, "symbols", np.int32)
            # A column, as hmmlearn takes it, is one sequence.
            if symbols.ndim == 2 and symbols.shape[1] == 1:
                symbols = symbols[:, 0]
            if symbols.ndim not in (1, 2) or emission.ndim != 2 or len(emission) != self.states:
                raise InputError(
                    f"symbols must have shape (T,) or (N, T) and emission ({self.states}, symbols), "
                    f"but they have {symbols.shape} and {emission.shape}"
                )
            self.inputs.append(symbols)
            return (np.ascontiguousarray(symbols), emission), symbols.shape
        if callable(source):
            if lengths is None:
                raise InputError("a function of log-likelihoods needs lengths, the number of steps")
            self.options["threads"] = 1  # The caller's function need not be safe to call from two threads.
            return self._checked(source), (sum(lengths.ravel().tolist()),)
        array = as_numbers(source, "log_likelihood")
        if array.ndim not in (2, 3) or array.shape[-1] != self.states:
            raise InputError(
                f"log_likelihood must have shape (T, {self.states}) or (N, T, {self.states}), "
                f"but has {array.shape}"
            )
        self.inputs.append(array)
        if array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned:
            return array, array.shape[:-1]
        # Converted a block at a time. No block spans two sequences.
        steps = array.shape[-2]
        stacked = array if array.ndim == 3 else array[np.newaxis]
        reader = self._checked(lambda start, stop: stacked[start // steps, start % steps :][: stop - start])
        return reader, array.shape[:-1]

    def _checked(self, read: BlockReader) -> BlockReader:
        states = self.states

        def checked(start: int, stop: int) -> NDArray[np.float64]:
            block = as_reals(read(start, stop), "a block of log-likelihoods")
            if block.shape != (stop - start, states):
                raise InputError(
                    f"steps {start} to {stop} need log-likelihoods of shape {(stop - start, states)}, "
                    f"but got {block.shape}"
                )
            return block

        return checked

    def run(
        self, task: Callable[..., Any], output: _Output, *, count_transitions: bool = False
    ) -> tuple[Any, NDArray[np.float64], dict[str, Any]]:
        """The log-values, the transition counts and the fields of `_Result`."""
        if output.array is not None and any(np.may_share_memory(output.array, held) for held in self.inputs):
            raise InputError("out must not overlap an input, which is read more than once")
        model = (self.initial, self.transition, self.source, self.lengths, self.many)
        values, counts, levels, used = task(*model, *output.arguments, count_transitions, self.options)
        values = values if self.many else float(values[0])
        return (
            values,
            counts,
            {"possible": values > -np.inf, "checkpoint_levels": levels, "working_bytes": used},
        )
