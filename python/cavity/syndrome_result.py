"""What a `SyndromeDecoder` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cavity._binary import owners
from cavity._core import InputError, Mechanisms
from cavity._dem import Numbering
from cavity._display.html import batch_summary
from cavity._prior_changes import PriorChanges


class _UnknownShot(InputError, IndexError):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class SyndromeResult:
    """A row for each shot; or, if one syndrome was given as a flat array, just that row."""

    method: str
    valid: Any
    """Whether the correction meets the syndrome. If not, it is the decoder's last guess."""
    iterations: Any
    """Sweeps, summed over all of a relay's chains."""
    packed_observables: NDArray[np.uint8]
    """`observables`, eight to a byte with the first in the lowest bit."""
    llrs: NDArray[np.float32] | None
    """BP's posterior ln P(0)/P(1) for each column, if `soft` was asked for."""
    _starts: NDArray[np.uint64]
    _columns: NDArray[np.uint32]
    _column_count: int
    _observable_count: int
    # Results from releases up to 0.3.0 have none of the following.
    weight: Any = None
    """The sum of ln((1 - p) / p) over the correction's columns, with the shot's own priors."""
    gap: Any = None
    """By how many nats the correction's logical class leads the next, if `confidence` was asked for."""
    _numbering: Numbering | None = None
    _mechanism_changes: PriorChanges | None = None

    @cached_property
    def corrections(self) -> NDArray[np.uint8]:
        """0 or 1 for each column. They are kept sparse until this is read; see also `columns`."""
        dense = np.zeros((len(self._starts) - 1, self._column_count), np.uint8)
        dense[owners(self._starts), self._columns] = 1
        return dense.reshape(*np.shape(self.valid), self._column_count)

    @cached_property
    def errors(self) -> NDArray[np.uint8] | None:
        """0 or 1 for each of the model's own mechanisms, like the errors that Stim samples."""
        if self._numbering is None:
            return None
        dense = np.zeros((len(self._starts) - 1, self._mechanisms.count), np.uint8)
        for shot, row in enumerate(dense):
            row[self.mechanisms(shot)] = 1
        return dense.reshape(*np.shape(self.valid), self._mechanisms.count)

    @cached_property
    def observables(self) -> NDArray[np.uint8]:
        """0 or 1 for each observable: whether the correction flips it."""
        return np.unpackbits(
            self.packed_observables, axis=-1, count=self._observable_count, bitorder="little"
        )

    def columns(self, shot: int = 0) -> NDArray[np.uint32]:
        """The columns in one shot's correction, ascending."""
        count = len(self._starts) - 1
        if not isinstance(shot, int | np.integer) or not -count <= shot < count:
            raise _UnknownShot(f"there is no shot {shot!r}: the result has {count}")
        return self._columns[self._starts[:-1][shot] : self._starts[1:][shot]]

    def mechanisms(self, shot: int = 0) -> NDArray[np.uint32]:
        """One shot's correction in the model's own numbering. Of equal mechanisms it takes the likeliest."""
        columns = self.columns(shot)
        if self._mechanism_changes is None:
            return self._mechanisms.behind(columns, np.zeros(0, np.uint32), np.zeros(0))
        shot %= len(self._starts) - 1
        own = self._mechanism_changes[shot : shot + 1]
        return self._mechanisms.behind(columns, own.indices, own.priors)

    @property
    def _mechanisms(self) -> Mechanisms:
        if self._numbering is None:
            raise InputError("this result was stored by a release that kept only the columns; decode again")
        return self._numbering.mechanisms

    def __repr__(self) -> str:
        return f"<SyndromeResult by {self.method}: {np.sum(self.valid)} of {np.size(self.valid)} shots valid>"

    def _repr_html_(self) -> str:
        return batch_summary(self, "shots")
