"""Helps the extension to suggest a keyword in place of a mistyped one."""

import inspect


def of_current_call() -> list[str]:
    """The named parameters of the function of this package that the user called."""
    names: tuple[str, ...] = ()
    frame = inspect.currentframe()
    while (frame := frame and frame.f_back) and frame.f_globals.get("__package__") == __package__:
        code = frame.f_code
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [name for name in names if name not in ("self", "cls")]
