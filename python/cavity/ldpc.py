"""Low-density parity-check codes: from a matrix, from a standard, or constructed."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_indices, as_integers, as_path, as_real, as_seed, as_text
from cavity._binary import as_binary_matrix, entries_of, to_scipy
from cavity._code import Code, load_code, wrap_code
from cavity._core import InputError

__all__ = ["LdpcCode", "combine", "construct", "dvbs2", "nr", "quasi_cyclic", "wifi"]


class LdpcCode(Code, core_type=_core.LdpcCode):
    """The words x with H x = 0, for a dense or SciPy sparse H of any rank.

    The keywords list columns of H. `punctured` ones are not sent, and `known` ones are zero and not sent.
    `sent`, in place of `punctured`, gives the column of each bit sent, and may repeat one.
    `information_positions` says where the message goes: by default the first k columns, if they will do.

    >>> code = LdpcCode([[1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 1, 0], [0, 1, 1, 1, 0, 0, 1]])
    >>> code.encode([1, 0, 1, 1])
    array([1, 0, 1, 1, 0, 1, 0], dtype=uint8)
    >>> code.decode([-3, 3, 0, -3, 3, -3, 3]).bits
    array([1, 0, 1, 1], dtype=uint8)
    """

    def __init__(
        self,
        check_matrix: Any,
        *,
        punctured: ArrayLike | None = None,
        known: ArrayLike = (),
        sent: ArrayLike | None = None,
        information_positions: ArrayLike | None = None,
        name: str = "check matrix",
    ) -> None:
        checks = check_matrix
        if not isinstance(checks, _core.BinaryMatrix):
            checks = as_binary_matrix(checks, "the check matrix")
        zeros = _columns(known, "known")
        if punctured is not None:
            if sent is not None:
                raise InputError("give punctured or sent, but not both")
            sent = _core.other_columns(
                checks.column_count, np.append(_columns(punctured, "punctured"), zeros)
            )
        core = _core.make_ldpc_code(
            checks,
            None if sent is None else _columns(sent, "sent"),
            zeros,
            None
            if information_positions is None
            else _columns(information_positions, "information_positions"),
        )
        super().__init__(core, as_text(str(name), "name"))

    @property
    def check_matrix(self) -> Any:
        """H as a `scipy.sparse.csc_array`, with its punctured and known columns."""
        return to_scipy(self._core.checks)

    @property
    def information_positions(self) -> NDArray[np.uint32]:
        """The column of H that holds each message bit."""
        return np.asarray(self._core.information())

    @property
    def sent(self) -> NDArray[np.uint32]:
        """The column of H that each bit of a frame comes from."""
        return np.asarray(self._core.sent())

    @property
    def punctured(self) -> NDArray[np.uint32]:
        """The columns of H that are not sent."""
        return np.asarray(self._core.punctured())

    @property
    def known(self) -> NDArray[np.uint32]:
        """The columns of H that are always zero, and not sent."""
        return np.asarray(self._core.known())

    @property
    def circulant_size(self) -> int:
        """The size of the circulants that were found in H; 1 if there are none."""
        return int(self._core.circulant_size)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes .alist, .qc or .mtx. A code that the format cannot hold whole is refused."""
        self._core.save(as_path(path))

    def __reduce__(self) -> tuple[Any, ...]:
        # The code itself, since its name may be a file that is gone or is on another machine.
        entries = entries_of(self._core.checks)
        return _restore, (entries, self.known, self.sent, self.information_positions, self.name)


def nr(
    k: int,
    n: int,
    *,
    bg: int | None = None,
    z: int | None = None,
    rv: int | Iterable[int] | None = None,
    qm: int | None = None,
    ncb: int | None = None,
) -> LdpcCode:
    """A 5G NR code block of k bits, sent as n. With several `rv`, a frame is a transmission of each."""
    if isinstance(rv, Iterable):
        return _named("nr", k=k, n=n, bg=bg, z=z, rv="+".join(map(str, rv)), qm=qm, ncb=ncb)
    return _named("nr", k=k, n=n, bg=bg, z=z, rv=rv, qm=qm, ncb=ncb)


def wifi(n: int, rate: str) -> LdpcCode:
    """An IEEE 802.11n code, with a rate such as "1/2"."""
    return _named("wifi", n=n, rate=rate)


def dvbs2(n: int, rate: str) -> LdpcCode:
    """DVB-S2's inner code, with a rate such as "1/2"."""
    return _named("dvbs2", n=n, rate=rate)


def construct(
    n: int,
    column_degrees: int | Mapping[int, float],
    row_degrees: int | Mapping[int, float],
    *,
    peg: bool = False,
    seed: int = 0,
) -> LdpcCode:
    """A random code, or one by progressive edge growth.

    Each side has one degree, or a mapping from a degree to its share of the edges (lambda and rho).

    >>> construct(1008, 3, 6, peg=True, seed=1)
    <LdpcCode peg:lambda=3,rho=6,n=1008,seed=1: k = 504, n = 1008>
    """
    regular = not isinstance(column_degrees, Mapping) and not isinstance(row_degrees, Mapping)
    degrees = {"lambda": _shares(column_degrees), "rho": _shares(row_degrees)}
    return _named("peg" if peg else "regular" if regular else "irregular", **degrees, n=n, seed=as_seed(seed))


def quasi_cyclic(shifts: ArrayLike, z: int, **keywords: Any) -> LdpcCode:
    """Expands a base matrix: -1 is a zero block, and s puts the one of row i in column (i + s) mod z.

    The keywords are those of `LdpcCode`.
    """
    base = as_integers(shifts, "shifts", np.int32)
    if base.ndim != 2:
        raise InputError(f"shifts must have two dimensions, but has the shape {base.shape}")
    return LdpcCode(_core.expand_shifts(base, as_count(z, "z")), **keywords)


def combine(transmissions: Iterable[LdpcCode]) -> LdpcCode:
    """Soft combining: the code whose frame is the frames of several transmissions of one word, end to end."""
    parts = list(transmissions) if isinstance(transmissions, Iterable) else [transmissions]
    if not all(isinstance(part, LdpcCode) for part in parts):
        raise InputError("combine takes the LDPC codes of the transmissions; their LLRs go to its result")
    core = _core.combine_transmissions([part._core for part in parts])
    code = wrap_code(core, " + ".join(part.name for part in parts))
    assert isinstance(code, LdpcCode)
    return code


def _named(family: str, **keys: object) -> LdpcCode:
    items = ",".join(f"{key}={value}" for key, value in keys.items() if value is not None)
    code = load_code(as_text(f"{family}:{items}", "a code's name"))
    assert isinstance(code, LdpcCode)
    return code


def _shares(degrees: int | Mapping[int, float]) -> str:
    if not isinstance(degrees, Mapping):
        return str(as_count(degrees, "a degree"))
    return "+".join(f"{degree}:{as_real(share, 'a share')}" for degree, share in degrees.items())


def _columns(columns: ArrayLike, what: str) -> NDArray[np.uint32]:
    return as_indices(columns, what).ravel()


def _restore(entries: Any, known: Any, sent: Any, information: Any, name: str) -> LdpcCode:
    checks = _core.BinaryMatrix(*entries)
    return LdpcCode(checks, known=known, sent=sent, information_positions=information, name=name)
