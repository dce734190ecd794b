"""The result of a simulation."""

import json
import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cavity import _core
from cavity._arrays import as_path
from cavity._core import InputError
from cavity._display.html import card, table
from cavity._display.plots import axes, literal


class ErrorRates:
    """Error rates at several levels of noise, as `cavity simulate --format json` gives them.

    Each key of a point is also an array over the points: `ebn0_db` or `channel_p`, `frames`, `frame_errors`,
    `fer` with its 95% interval `fer_low` to `fer_high`, `bit_errors`, `ber`, `invalid`, `iterations` (the
    mean) and `seconds`. An error model with confidence has `min_gap` and `rejected` in place of the level.
    """

    def __init__(self, text: str) -> None:
        self.json = text
        self.setting: dict[str, Any] = json.loads(text)
        """What was simulated: the code, the channel, the decoder and the seed."""
        self.points: list[dict[str, Any]] = self.setting.pop("points")
        """A dictionary for each level; `pandas.DataFrame(rates.points)` makes a table of them."""
        self.interrupted: bool = self.setting.pop("interrupted")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a file from `save`, or any output of `cavity simulate`."""
        return cls(_core.read_error_rates(as_path(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes CSV if the name ends in .csv, and otherwise JSON. Another format's name is refused."""
        _core.save_error_rates(self.json, as_path(path))

    def __getattr__(self, key: str) -> NDArray[Any]:
        if key not in self.points[0]:
            raise AttributeError(f"no '{key}' here; the points have {', '.join(self.points[0])}")
        return np.array([np.nan if point[key] is None else point[key] for point in self.points])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.points[0]]

    def plot(self, ax: Any = None, *, label: str | None = None, ber: bool = False) -> Any:
        """Draws the frame error rates with their intervals, and returns the axes.

        A point without errors is a triangle at its upper limit. `ber` adds the bit error rates, dashed.
        """
        key, title = next(((k, t) for k, t in _LEVELS.items() if k in self.points[0]), (None, ""))
        if key is None:
            raise InputError(
                "an error model gives one point and no curve; read it from fer, fer_low and fer_high, "
                "or simulate it with confidence=True"
            )
        ax = axes(ax)
        order = np.argsort(getattr(self, key), kind="stable")
        if key == "rejected":  # Past the first point without errors, the limits only grow.
            order = order[: np.count_nonzero(self.frame_errors) + 1]
        x, fer, low, high, bits = (
            getattr(self, k)[order] for k in (key, "fer", "fer_low", "fer_high", "ber")
        )
        seen = fer > 0
        name = literal(self.setting["code"] if label is None else label)
        bars = (fer - low)[seen], (high - fer)[seen]
        line, *_ = ax.errorbar(x[seen], fer[seen], bars, marker="o", markersize=4, capsize=3, label=name)
        colour, note = line.get_color(), "no errors: upper limit"
        needs_note = (fer == 0).any() and note not in ax.get_legend_handles_labels()[1]
        ax.plot(
            x[fer == 0], high[fer == 0], "v", color=colour, mfc="none", label=note if needs_note else None
        )
        if ber:
            ax.plot(x[seen], bits[seen], "--", color=colour, label=f"{name}, bits")
        ax.set(xlabel=title, ylabel="error rate" if ber else "frame error rate", yscale="log")
        if key == "rejected":
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(x[x > 0].min(initial=1))))
            ax.set(ylabel="errors a kept shot")
            ax.set_xlim(0, 1)
        ax.grid(visible=True, which="both", alpha=0.25)
        ax.legend()
        return ax

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.json,)

    def __repr__(self) -> str:
        return _core.error_rate_table(self.json).rstrip() + "\n(interrupted)" * self.interrupted

    def _repr_html_(self) -> str:
        points = table(self.points[0], (point.values() for point in self.points), len(self.points), "points")
        return card("Error rates" + ", interrupted" * self.interrupted, self.setting, points)


_LEVELS = {
    "ebn0_db": "Eb/N0 (dB)",
    "channel_p": "channel error probability",
    "rejected": "share of shots rejected",
}
