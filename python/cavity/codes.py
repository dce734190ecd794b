"""Channel codes: LDPC, turbo and convolutional. An LLR is ln P(0)/P(1)."""

import os

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_path, as_real, as_seed, as_text
from cavity._binary import as_bits
from cavity._code import Code, Decoded, load_code, noise_level
from cavity._core import InputError
from cavity.ldpc import LdpcCode
from cavity.thresholds import ExitChart, Threshold, exit_chart, threshold

__all__ = [
    "Code",
    "Decoded",
    "ExitChart",
    "LdpcCode",
    "Threshold",
    "exit_chart",
    "load",
    "threshold",
    "transmit",
]


def load(code: str | os.PathLike[str], *, alist_order: str = "auto") -> Code:
    """Makes a code from a name such as "nr:k=8448,n=25344", or from a file (.alist, .qc or .mtx).

    `alist_order` is "rows-first" for an .alist file from the ldpc package, or "columns-first" for MacKay's.
    """
    return load_code(as_path(code), as_text(alist_order, "alist_order"))


def transmit(
    words: ArrayLike,
    *,
    ebn0_db: float | None = None,
    rate: float | None = None,
    p: float | None = None,
    channel: str = "awgn",
    blocks: int | None = None,
    modulation: str = "bpsk",
    seed: int = 0,
    threads: int = 1,
) -> NDArray[np.float32]:
    """The LLRs that a receiver gets for bits, with a frame along the last axis.

    "awgn", "rayleigh" and "block-fading" take `ebn0_db` and the code's `rate`; "bsc" and "bec" take `p`.
    Block fading also needs `blocks`, the number of fades in a frame.

    >>> transmit([0, 1, 1], channel="bec", p=0)
    array([ inf, -inf, -inf], dtype=float32)
    """
    level = as_real(noise_level(channel, ebn0_db, p), "the level of noise")
    if ebn0_db is not None and rate is None:
        raise InputError("ebn0_db needs the rate: code.rate, or 1 for bits that are not coded")
    bits = np.ascontiguousarray(as_bits(words, "words"), np.uint8)
    rows = bits.reshape(int(np.prod(bits.shape[:-1])), bits.shape[-1])
    link = (
        as_text(channel, "channel"),
        as_text(modulation, "modulation"),
        level,
        as_real(1 if rate is None else rate, "rate"),
        None if blocks is None else as_count(blocks, "blocks"),
    )
    return _core.transmit(rows, *link, as_seed(seed), as_count(threads, "threads")).reshape(bits.shape)
