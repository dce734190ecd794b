"""A progress bar for long work in the main thread, on a terminal or in a notebook, if tqdm is there."""

import sys
import threading
import time
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_SECONDS_BEFORE_SHOWING = 0.5

_enabled = True
_first_report: float | None = None
_bar: Any = None


def show_progress(enabled: bool) -> None:
    """Turns the progress bars on or off. They are on at first, and need the extra `progress`."""
    global _enabled
    _enabled = bool(enabled)


def show(unit: str, done: float, total: float, detail: str) -> None:
    global _bar, _first_report
    if not _enabled or threading.current_thread() is not threading.main_thread():
        return
    _first_report = _first_report or time.monotonic()
    if time.monotonic() - _first_report < _SECONDS_BEFORE_SHOWING or not _is_watched():
        return
    if _bar is not None and (_bar.unit != f" {unit}" or round(done) < _bar.n):
        _bar.close()
        _bar = None
    known_total = round(max(total, done)) if 0 < total < float("inf") else None
    if _bar is None:
        # Without the widgets, tqdm.auto greets a notebook with a warning.
        tqdm = import_module("tqdm.auto" if find_spec("ipywidgets") else "tqdm").tqdm
        _bar = tqdm(total=known_total, initial=round(done), unit=f" {unit}", leave=False, miniters=0)
    _bar.total = known_total
    _bar.set_postfix_str(detail, refresh=False)
    _bar.update(round(done) - _bar.n)


def close() -> None:
    global _bar, _first_report
    if threading.current_thread() is not threading.main_thread():
        return
    if _bar is not None:
        _bar.close()
    _bar = _first_report = None


def _is_watched() -> bool:
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return (on_terminal or "ipykernel" in sys.modules) and find_spec("tqdm") is not None
