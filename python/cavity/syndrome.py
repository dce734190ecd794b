"""Syndrome decoding: given checks H, priors and a syndrome s, a likely error e with H e = s (mod 2)."""

from copy import deepcopy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_integers, as_numbers, as_reals, decoding_threads
from cavity._binary import as_binary_matrix, as_bits, entries_of, to_scipy
from cavity._cluster.workers import map_rows
from cavity._core import InputError
from cavity._dem import Numbering, read_dem
from cavity._display.html import attributes_html
from cavity._prior_changes import PriorChanges, as_prior_changes
from cavity.stream import SyndromeStream
from cavity.syndrome_result import SyndromeResult

__all__ = ["SyndromeDecoder", "SyndromeResult"]

_NO_ROUNDS = np.zeros(0, np.uint32)


class SyndromeDecoder:
    """A decoder for one check matrix, dense or SciPy sparse, with one prior or one for each column.

    `method` is "auto", "relay", "bp", "bp-osd" or "bp-lsd". `observables` is a matrix with a logical operator
    in each row. The other keywords are the options of `cavity decode`. The main one is `effort`, from 0 to
    1000: more than the default of 1 is slower and makes fewer errors.

    >>> decoder = SyndromeDecoder([[1, 1, 0], [0, 1, 1]], priors=0.1)
    >>> decoder.decode([[1, 1], [0, 1]]).corrections
    array([[0, 1, 0],
           [0, 0, 1]], dtype=uint8)
    """

    def __init__(
        self,
        check_matrix: Any,
        priors: ArrayLike,
        method: str = "auto",
        *,
        observables: Any = None,
        **options: Any,
    ) -> None:
        checks = as_binary_matrix(check_matrix, "the check matrix")
        if observables is None:
            observables = np.zeros((0, checks.column_count), bool)
        probabilities = as_reals(priors, "priors")
        if probabilities.ndim == 0:
            probabilities = np.full(checks.column_count, probabilities)
        if probabilities.squeeze().ndim > 1:
            raise InputError(
                f"priors must be a number or one row, but have the shape {probabilities.shape}; "
                "a row for each shot goes to decode()"
            )
        model = _core.ErrorModel(checks, as_binary_matrix(observables, "observables"), probabilities)
        self._compile(_core.FoldedModel(model, _NO_ROUNDS), b"", {"method": method, **options})

    @classmethod
    def from_dem(cls, dem: Any, method: str = "auto", **options: Any) -> Self:
        """Makes a decoder from a Stim circuit or error model, or from a model's text, path or open file.

        Mechanisms with the same detectors and observables become one column, where the first of them stood.
        Long `repeat` blocks stay folded until something needs the columns, which `stream` does not.

        >>> decoder = SyndromeDecoder.from_dem("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1")
        >>> decoder.decode([1, 0]).observables
        array([1], dtype=uint8)
        """
        return cls._of(*read_dem(dem), {"method": method, **options})

    @classmethod
    def _of(cls, model: _core.FoldedModel, text: bytes, options: dict[str, Any]) -> Self:
        decoder = cls.__new__(cls)
        decoder._compile(model, text, options)
        return decoder

    def _compile(self, model: _core.FoldedModel, text: bytes, options: dict[str, Any]) -> None:
        self._decoder = _core.SyndromeDecoder(model, options)
        self._model = model
        self._folded_text = text if model.has_loops else None
        self._options = options
        self.method: str = self._decoder.method
        self.check_count: int = model.detector_count
        self.observable_count: int = model.observable_count

    @cached_property
    def column_count(self) -> int:
        """The number of columns. Like the matrices and the priors, it unrolls the model's loops."""
        return self._model.unrolled().checks.column_count

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(self._model.mechanisms())

    @property
    def mechanism_columns(self) -> NDArray[np.uint32]:
        """The column of each of the model's mechanisms, which are numbered as in Stim.

        >>> SyndromeDecoder.from_dem("error(0.1) D0\\nerror(0.1) D1\\nerror(0.2) D0").mechanism_columns
        array([0, 1, 0], dtype=uint32)
        """
        return self._numbering.mechanisms.columns()

    def decode(
        self,
        syndromes: ArrayLike,
        threads: int | None = None,
        packed: bool = False,
        *,
        priors: ArrayLike | None = None,
        prior_changes: Any = None,
        mechanism_changes: Any = None,
        confidence: bool = False,
        soft: bool = False,
        executor: Any = None,
    ) -> SyndromeResult:
        """Decodes one syndrome, or one in each row. `threads=0` uses all cores.

        The default is one thread, or all of them for a decoder made with `device="cuda"`.
        With `packed`, a row holds eight checks to a byte, the first in the lowest bit, as Stim packs them.
        `confidence` asks for each shot's `gap`. The search for it may also find a likelier correction.

        `prior_changes` gives the few priors that differ in each shot, for erasures or soft readout. It is a
        dictionary from columns to priors for each shot, the three arrays `(shots, columns, priors)`, or a
        SciPy sparse matrix with a row for each shot. What it leaves out is unchanged. `mechanism_changes` is
        the same in the model's own numbering. `priors` instead replaces all with a row for each shot.

        `soft` asks the methods "bp", "bp-osd" and "bp-lsd" for `llrs`. `executor` is a `concurrent.futures`
        executor or a Dask client.

        >>> decoder = SyndromeDecoder([[1, 1, 0], [0, 1, 1]], 0.1, observables=[[1, 0, 0]])
        >>> round(decoder.decode([1, 0], confidence=True).gap, 2)  # one error against two: ln 9
        2.2
        >>> decoder.decode([1, 0], prior_changes={1: 0.5, 2: 0.5}).corrections
        array([0, 1, 1], dtype=uint8)
        """
        rows = self._pack(as_numbers(syndromes, "syndromes"), packed)
        arrays: list[Any] = [np.atleast_2d(rows)]
        if (priors is not None) + (prior_changes is not None) + (mechanism_changes is not None) > 1:
            raise InputError("give only one of priors, prior_changes and mechanism_changes")
        if priors is not None:
            priors = as_reals(priors, "priors")
            if priors.shape != (expected := (*rows.shape[:-1], self.column_count)):
                raise InputError(
                    f"expected priors of shape {expected}, a row for each shot, but got {priors.shape}"
                )
            arrays.append(np.atleast_2d(priors))
        if prior_changes is not None:
            arrays.append(
                as_prior_changes(prior_changes, "prior_changes", (len(arrays[0]), self.column_count))
            )
        if mechanism_changes is not None:
            shape = len(arrays[0]), self._numbering.mechanisms.count
            arrays.append(as_prior_changes(mechanism_changes, "mechanism_changes", shape))
        threads = decoding_threads(threads, self._decoder.device, executor)
        work = partial(_decode_piece, bool(soft), bool(confidence), threads)
        if executor is None:
            found = work(self, *arrays)
        else:
            found = _joined(map_rows(executor, self, work, arrays, "shots"))
        valid, iterations, observables, starts, columns, llrs, weights, gaps = found
        single = rows.ndim == 1
        return SyndromeResult(
            self.method,
            bool(valid[0]) if single else valid.view(bool),
            int(iterations[0]) if single else iterations,
            observables[0] if single else observables,
            (llrs[0] if single else llrs) if soft else None,
            starts,
            columns,
            self.column_count,
            self.observable_count,
            float(weights[0]) if single else weights,
            (float(gaps[0]) if single else gaps) if confidence else None,
            self._numbering,
            None if mechanism_changes is None else deepcopy(arrays[1]),
        )

    def stream(
        self,
        shots: int = 1,
        *,
        window: int | None = None,
        commit: int | None = None,
        round_size: int | None = None,
        rounds: ArrayLike | None = None,
        threads: int | None = None,
    ) -> SyndromeStream:
        """Starts `shots` experiments that go in step, and are decoded as their detection events come.

        A stream decodes `window` rounds at once, and commits the first `commit` of them. By default these
        follow from the code's size, and the rounds from the model's coordinates, its `repeat` blocks or the
        order of its detectors. To set the rounds, give the detectors in each as `round_size`, or each
        detector's round as `rounds`. `threads` is as in `decode`.

        >>> dem = "repeat 1000000 {\\n error(0.1) D0 L0\\n error(0.01) D0 D1\\n shift_detectors 1\\n}"
        >>> stream = SyndromeDecoder.from_dem(dem).stream(window=4, commit=2)
        >>> stream.push([1, 0, 0, 0])
        >>> stream.committed_rounds, stream.observables
        (2, array([1], dtype=uint8))
        """
        return SyndromeStream(
            self, shots, window=window, commit=commit, round_size=round_size, rounds=rounds, threads=threads
        )

    def summary(self) -> dict[str, Any]:
        """What the default method will do with this model, as `cavity inspect` reports it.

        >>> SyndromeDecoder.from_dem("error(0.1) D0 L0\\nerror(0.1) D0").summary()["solver"]
        'matching'
        """
        return dict(self._decoder.summary())

    def _pack(self, syndromes: NDArray[Any], packed: bool) -> NDArray[np.uint8]:
        if syndromes.ndim not in (1, 2):
            raise InputError(
                f"syndromes must be one row or a row for each shot, but have the shape {syndromes.shape}"
            )
        width, packed_width = syndromes.shape[-1], (self.check_count + 7) // 8
        if width != (packed_width if packed else self.check_count):
            expected = f"{packed_width} bytes for " * bool(packed) + f"{self.check_count} checks"
            hint = f"; is packed={not packed} meant?" * (width in (packed_width, self.check_count))
            raise InputError(f"expected {expected} in each syndrome, but got {width}{hint}")
        if packed:
            return as_integers(syndromes, "packed syndromes", np.uint8)
        return np.ascontiguousarray(np.packbits(as_bits(syndromes, "a syndrome"), axis=-1, bitorder="little"))

    @property
    def check_matrix(self) -> Any:
        """The checks H, as a SciPy `csc_array`."""
        return to_scipy(self._model.unrolled().checks)

    @property
    def observable_matrix(self) -> Any:
        """The logical observables, one in each row, as a SciPy `csc_array`."""
        return to_scipy(self._model.unrolled().observables)

    @property
    def priors(self) -> NDArray[np.float64]:
        return self._model.unrolled().priors()

    def __getstate__(self) -> tuple[Any, ...]:
        if self._folded_text is not None:
            return self._folded_text, self._options
        model = self._model.unrolled()
        matrices = entries_of(model.checks), entries_of(model.observables)
        return *matrices, model.priors(), self._options, self._model.rounds(), self._numbering

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if len(state) == 2:
            self._compile(*read_dem(state[0]), state[1])
            return
        checks, observables, priors, options = state[:4]
        rounds = (
            state[4] if len(state) > 4 else _NO_ROUNDS
        )  # Releases up to 0.3.0 stored only the first four.
        mechanisms = state[5].mechanisms if len(state) > 5 else None
        model = _core.ErrorModel(_core.BinaryMatrix(*checks), _core.BinaryMatrix(*observables), priors)
        self._compile(_core.FoldedModel(model, rounds, mechanisms), b"", options)

    def __repr__(self) -> str:
        columns = "folded" if self._model.is_folded else f"{self.column_count} columns"
        return f"<SyndromeDecoder by {self.method}: {self.check_count} checks, {columns}>"

    def _repr_html_(self) -> str:
        columns = [] if self._model.is_folded else ["column_count"]
        return str(attributes_html("method", "check_count", *columns, "observable_count")(self))


def _decode_piece(
    soft: bool, confidence: bool, threads: int, decoder: SyndromeDecoder, rows: Any, own: Any = None
) -> Any:
    priors, changes = (None, own.arguments) if isinstance(own, PriorChanges) else (own, None)
    return decoder._decoder.decode(rows, priors, changes, soft, confidence, threads)


def _joined(pieces: list[Any]) -> Any:
    valid, iterations, observables, starts, *rest = zip(*pieces, strict=True)
    lengths = np.concatenate([starts[0][:1], *map(np.diff, starts)])
    dense = map(np.concatenate, (valid, iterations, observables))
    return *dense, np.cumsum(lengths), *map(np.concatenate, rest)
