"""Helps the extension to suggest a keyword in place of a mistyped one."""

import inspect
from types import FrameType


def of_current_call() -> list[str]:
    """The named parameters of the function of this package that the user called."""
    names: tuple[str, ...] = ()
    frame = inspect.currentframe()
    while (frame := frame and frame.f_back) and _is_ours(frame):
        code = frame.f_code
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [name for name in names if name not in ("self", "cls")]


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] == __package__
