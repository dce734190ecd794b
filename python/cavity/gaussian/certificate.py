"""Whether Gaussian BP converges, known before it is run."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from cavity import _core
from cavity._display.html import attributes_html
from cavity.gaussian._inputs import matrix_parts


class Bounds(NamedTuple):
    """An interval that holds a spectral radius."""

    lower: float
    upper: float


@dataclass(frozen=True)
class Certificate:
    """A verdict is "converges", "diverges" or "undecided". None marks what is undecided or does not exist.

    `verdict` is that of flooding without damping. docs/gaussian.md defines the rest.
    """

    rows: int
    non_zeros: int
    forest: bool
    factor_entries: int | None
    factor_bytes: int | None
    positive_definite: bool | None
    dominance: float
    diagonally_dominant: bool
    walk_radius: Bounds
    walk_summable: bool | None
    precisions_converge: bool | None
    mean_radius: Bounds | None
    verdict: str
    reason: str
    damping: float | None
    damped_radius: Bounds | None
    damped_verdict: str
    damped_reason: str
    absolute_radius: Bounds | None
    asynchronous_verdict: str
    asynchronous_reason: str

    _repr_html_ = attributes_html()


def certify(A: Any, damping: float | None = None, **options: Any) -> Certificate:
    """Judges GaBP on A. Without a `damping`, it looks for one. The options are memory_limit and seed.

    >>> import numpy as np
    >>> found = certify(0.65 * np.eye(4) + 0.35, damping=0.5)
    >>> found.verdict, found.damped_verdict, round(found.damped_radius.upper, 5)
    ('diverges', 'converges', 0.80664)
    """
    fields = _core.gaussian_certify(matrix_parts(A), {"damping": damping, **options})
    fields.update({name: Bounds(*value) for name, value in fields.items() if isinstance(value, tuple)})
    return Certificate(**fields)
