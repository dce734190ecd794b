"""What iterative decoding of long codes can do: thresholds and EXIT charts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cavity import _core
from cavity._arrays import as_count, as_integers, as_path, as_real, as_text
from cavity._code import Code, load_code, noise_level
from cavity._core import InputError
from cavity._display.html import attributes_html
from cavity._display.plots import axes

Degrees = Mapping[int, float] | int | str
"""For each degree, its share of the edges; or one degree; or the text of --lambda."""
CodeLike = Code | str | os.PathLike[str]

_LABELS = {
    "variable": "variable nodes",
    "check": "check nodes",
    "first": "first decoder",
    "second": "second decoder",
}


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """Noise is σ for "awgn" and "rayleigh", and a probability for "bsc" and "bec", which have no decibels."""

    method: str
    structure: str
    """What the analysis kept of the design, such as "degrees" or "protograph"."""
    channel: str
    rate: float
    threshold: float
    """The most noise at which ever longer codes decode."""
    ebn0_db: float | None
    shannon_limit: float
    """The noise at which the channel's capacity equals the rate."""
    shannon_ebn0_db: float | None
    gap: float
    """The distance to the Shannon limit, in dB or as a difference of probabilities."""
    stability_bound: float | None
    """The noise beyond which the last errors grow again."""
    stability_ebn0_db: float | None

    def __float__(self) -> float:
        return self.threshold

    _repr_html_ = attributes_html()


@dataclass(frozen=True, kw_only=True, eq=False)
class ExitChart:
    """A point is a row of a priori and extrinsic information, in bits."""

    channel: str
    ebn0_db: float | None
    p: float | None
    rate: float
    stall: tuple[float, float] | None
    """The first curve's point at which long codes get stuck, if they do."""
    curves: dict[str, NDArray[np.float64]] = field(repr=False)
    """The two curves by name: "variable" and "check" nodes, or the "first" and "second" decoders."""
    trajectory: NDArray[np.float64] = field(repr=False)
    """The steps measured on a real decoder. Its rows belong to the two curves in turn."""

    @property
    def open(self) -> bool:
        """Whether the tunnel is open, so that long codes decode."""
        return self.stall is None

    def plot(self, ax: Any = None) -> Any:
        """Draws the curves, the second with its axes swapped, and the trajectory. Returns the axes."""
        ax = axes(ax, (5.5, 5.5))
        first, second = (_LABELS[name] for name in self.curves)
        upper, lower = self.curves.values()
        ax.plot(upper[:, 0], upper[:, 1], label=first)
        ax.plot(lower[:, 1], lower[:, 0], label=second)
        corners = self.trajectory.copy()
        corners[1::2] = corners[1::2, ::-1]
        ax.plot(*np.vstack([[0, 0], corners]).T, color="0.25", linewidth=0.8, label="measured decoder")
        if self.stall is not None:
            ax.plot(*self.stall, "x", color="tab:red", markersize=8, label="stall")
        level = f"p = {self.p:g}" if self.ebn0_db is None else f"$E_b/N_0$ = {self.ebn0_db:g} dB"
        ax.set(
            title=f"{self.channel}, {level}: the tunnel is {'open' if self.open else 'closed'}",
            xlabel=f"bits into the {first}, out of the {second}",
            ylabel=f"bits out of the {first}, into the {second}",
            xlim=(0, 1),
            ylim=(0, 1),
            aspect="equal",
        )
        ax.grid(visible=True, alpha=0.25)
        ax.legend(loc="lower right")
        return ax

    _repr_html_ = attributes_html("channel", "ebn0_db", "p", "rate", "open", "stall")


def threshold(
    code: CodeLike | None = None,
    *,
    regular: ArrayLike | None = None,
    lambda_: Degrees | None = None,
    rho: Degrees | None = None,
    channel: str = "awgn",
) -> Threshold:
    """The most noise at which long codes decode, given an LDPC or turbo `code` or degree distributions.

    >>> round(threshold(regular=(3, 6), channel="bec").threshold, 5)
    0.42944
    """
    return Threshold(**_core.threshold(_design(code, regular, lambda_, rho), as_text(channel, "channel")))


def exit_chart(
    code: CodeLike | None = None,
    *,
    regular: ArrayLike | None = None,
    lambda_: Degrees | None = None,
    rho: Degrees | None = None,
    channel: str = "awgn",
    ebn0_db: float | None = None,
    p: float | None = None,
    **options: Any,
) -> ExitChart:
    """The chart of a design, given as to `threshold`. The other keywords are `points`, `max_iter` and `seed`.

    >>> exit_chart(regular=(3, 6), channel="bec", p=0.4).open
    True
    """
    noise_level(channel, ebn0_db, p)
    options |= {"channel": channel, "ebn0": ebn0_db, "p": p}
    return ExitChart(**_core.exit_chart(_design(code, regular, lambda_, rho), options))


def _design(
    code: CodeLike | None, regular: ArrayLike | None, lambda_: Degrees | None, rho: Degrees | None
) -> Any:
    if sum(given is not None for given in (code, regular, lambda_)) != 1 or (lambda_ is None) != (
        rho is None
    ):
        raise InputError("give one of a code, regular=(3, 6), or lambda_ together with rho")
    if isinstance(code, Code | str | os.PathLike):
        return (code if isinstance(code, Code) else load_code(as_path(code)))._core
    if code is not None:
        raise InputError(f"expected a code or its name, but got {code!r}; degrees go in regular=(3, 6)")
    if regular is None:
        return _degrees_text(lambda_, "lambda_"), _degrees_text(rho, "rho")
    degrees = as_integers(regular, "regular", np.uint32)
    if degrees.shape != (2,):
        raise InputError(f"regular takes two degrees, such as (3, 6), not {regular!r}")
    return tuple(map(str, degrees))


def _degrees_text(degrees: Any, what: str) -> str:
    if isinstance(degrees, str | int | np.integer):
        return str(degrees)
    if not isinstance(degrees, Mapping):
        raise InputError(f"{what} maps each degree to its share of the edges, as in {{2: 0.4, 4: 0.6}}")
    return ",".join(
        f"{as_count(degree, f'a degree of {what}')}:{as_real(share, f'a share of {what}')}"
        for degree, share in degrees.items()
    )
