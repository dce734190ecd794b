"""Fits a detector error model to an experiment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_numbers
from cavity._dem import read_dem
from cavity.syndrome import SyndromeDecoder


@dataclass(frozen=True, eq=False, repr=False)
class LearnedPriors:
    """What `learn_priors` returns."""

    decoder: SyndromeDecoder
    """A decoder with the learned priors. If a decoder was given, it has that one's options."""
    dem: str | None
    """The model's text with the learned priors and its loops unrolled, unless a decoder was given."""
    changes: NDArray[np.float64]
    """For each step, the root mean square of the priors' moves, in units of their standard errors."""
    unexplained: int
    """How many shots have no correction, and were left out."""

    @property
    def priors(self) -> NDArray[np.float64]:
        """The learned prior of each of the decoder's columns."""
        return self.decoder.priors

    def __repr__(self) -> str:
        return f"<LearnedPriors of {self.decoder.column_count} columns, in {len(self.changes)} steps>"


def learn_priors(
    model: Any, syndromes: ArrayLike, *, packed: bool = False, threads: int = 1, **options: Any
) -> LearnedPriors:
    """Fits a model's priors to detection events, by expectation maximisation from the priors that it has.

    `model` is a `SyndromeDecoder`, or anything that `SyndromeDecoder.from_dem` takes. `syndromes` and
    `packed` are as in `decode`. The other keywords are the options of `cavity learn-priors`: `steps`,
    `pooling` and `seed`. `threads=0` uses all cores, with the same result.

    >>> events = [[1, 0]] * 100 + [[0, 0]] * 890 + [[1, 1]] * 10
    >>> learn_priors("error(0.05) D0 L0\\nerror(0.05) D0 D1", events).priors.round(2)
    array([0.1 , 0.01])
    """
    text = None
    if not isinstance(model, SyndromeDecoder):
        parsed, text = read_dem(model, keep_text=True)
        model = SyndromeDecoder._of(parsed, text, {"method": "auto"})
    rows = np.atleast_2d(model._pack(as_numbers(syndromes, "syndromes"), packed))
    learned, changes, unexplained = _core.learn_priors(
        model._model, rows, options, as_count(threads, "threads")
    )
    dem = None if text is None else _core.rewrite_dem(text, learned).decode(errors="replace")
    return LearnedPriors(SyndromeDecoder._of(learned, b"", model._options), dem, changes, unexplained)
