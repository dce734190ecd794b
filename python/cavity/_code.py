"""What every channel code offers."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_numbers, decoding_threads
from cavity._binary import as_bits
from cavity._cluster.workers import map_rows
from cavity._core import InputError
from cavity._display.html import attributes_html, batch_summary

_MOST_DECODERS_KEPT = 8


@dataclass(frozen=True, eq=False, repr=False)
class Decoded:
    """Each array has the shape of the frames given, with the k message bits in place of the n LLRs."""

    method: str
    bits: NDArray[np.uint8]
    """The message bits; the decoder's last guess where the frame is not valid."""
    llrs: NDArray[np.float32] | None
    """The posterior ln P(0)/P(1) of each message bit; None with `soft=False`."""
    valid: Any
    """For each frame, whether the decoder ended on a codeword."""
    iterations: Any

    def __repr__(self) -> str:
        return f"<Decoded by {self.method}: {np.sum(self.valid)} of {np.size(self.valid)} frames valid>"

    def _repr_html_(self) -> str:
        return batch_summary(self, "frames")


class Code:
    """An encoder and its decoders. Get one from `cavity.codes.load`. It pickles, and threads may share it."""

    _by_core_type: ClassVar[dict[type, type["Code"]]] = {}

    def __init_subclass__(cls, core_type: type | None = None) -> None:
        """`class X(Code, core_type=_core.X)` makes `load` return an X for such a code."""
        if core_type is not None:
            Code._by_core_type[core_type] = cls

    def __init__(self, core: _core.Code, name: str) -> None:
        self._core: Any = core
        self._decoders: dict[str, _core.CodeDecoder] = {}
        self.name = name
        self.k: int = core.k
        """Message bits in a frame."""
        self.n: int = core.n
        """Bits sent for a frame, after puncturing and repetition."""

    @property
    def rate(self) -> float:
        """The code rate, k / n."""
        return self.k / self.n

    def encode(self, bits: ArrayLike, threads: int = 1) -> NDArray[np.uint8]:
        """Turns k bits, along the last axis, into n. `threads=0` uses all cores."""
        messages = _frames(as_bits(bits, "a message"), self.k, "bits")
        messages = np.ascontiguousarray(
            messages.view(np.uint8) if messages.itemsize == 1 else messages, np.uint8
        )
        words = self._core.encode(messages, as_count(threads, "threads"))
        return np.reshape(words, (*messages.shape[:-1], self.n))

    def decode(
        self,
        llrs: ArrayLike,
        method: str = "auto",
        *,
        soft: bool = True,
        threads: int | None = None,
        executor: Any = None,
        **options: Any,
    ) -> Decoded:
        """Decodes n LLRs, ln P(0)/P(1), along the last axis. float32 or float64 in C order is not copied.

        `soft=False` saves the time that `llrs` takes. `executor` is a `concurrent.futures` executor or a Dask
        client. The other keywords are the options of `cavity decode`, such as `schedule` and `max_iter`.
        `threads=0` uses all cores. The default is one thread, or all of them with `device="cuda"`.
        """
        frames = _frames(as_numbers(llrs, "llrs"), self.n, "LLRs")
        if frames.dtype.kind in "bu":
            raise InputError(
                f"LLRs have signs, but these are {frames.dtype}; for hard bits pass 1 - 2.0 * bits"
            )
        is_wide = frames.dtype.kind == "f" and frames.itemsize > 4
        frames = np.ascontiguousarray(frames, np.float64 if is_wide else np.float32)
        options["method"] = method
        decoder = self._decoder(options)
        settings = bool(soft), decoding_threads(threads, decoder.device, executor)
        if executor is None:
            bits, posteriors, valid, iterations = decoder.decode(frames, *settings)
        else:
            work = partial(_decode_piece, options, settings)
            pieces = map_rows(executor, self, work, [frames.reshape(-1, self.n)], "frames")
            bits, posteriors, valid, iterations = map(np.concatenate, zip(*pieces, strict=True))
        shape = frames.shape[:-1]
        return Decoded(
            decoder.description,
            bits.reshape(*shape, self.k),
            posteriors.reshape(*shape, self.k) if soft else None,
            valid.view(bool).reshape(shape) if shape else bool(valid[0]),
            iterations.reshape(shape) if shape else int(iterations[0]),
        )

    def _decoder(self, options: dict[str, Any]) -> _core.CodeDecoder:
        key = repr(options)
        if (decoder := self._decoders.get(key)) is None:
            if len(self._decoders) >= _MOST_DECODERS_KEPT:
                self._decoders = {}
            decoder = self._decoders[key] = _core.CodeDecoder(self._core, options)
        return decoder

    def __reduce__(self) -> tuple[Any, ...]:
        return load_code, (self.name,)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: k = {self.k}, n = {self.n}>"

    _repr_html_ = attributes_html("name", "k", "n", "rate")


def load_code(name: str, alist_order: str = "auto") -> Code:
    return wrap_code(_core.load_code(name, alist_order), name)


def wrap_code(core: _core.Code, name: str) -> Code:
    code = Code.__new__(Code._by_core_type.get(type(core), Code))
    Code.__init__(code, core, name)
    return code


def noise_level(channel: str, ebn0_db: Any, p: Any, required: bool = True) -> Any:
    """Returns `ebn0_db` or `p`, whichever the channel takes."""
    takes_p = str(channel).lower() in ("bsc", "bec")
    wanted, other = (p, ebn0_db) if takes_p else (ebn0_db, p)
    if other is not None or (required and wanted is None):
        advice = "p" if takes_p else "ebn0_db; p is for the channels bsc and bec"
        raise InputError(f"the channel {channel} takes its level of noise as {advice}")
    return wanted


def _frames(array: NDArray[Any], width: int, what: str) -> NDArray[Any]:
    if array.shape[-1:] != (width,):
        hint = "; a frame is a row, so transpose it" * (array.shape[-2:-1] == (width,))
        raise InputError(f"expected {width} {what} along the last axis, but the shape is {array.shape}{hint}")
    return array


def _decode_piece(options: dict[str, Any], settings: tuple[bool, int], code: Code, llrs: Any) -> Any:
    return code._decoder(options).decode(llrs, *settings)
