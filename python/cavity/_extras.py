"""Imports the packages that only some features need."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """The module; or, if its package is missing, an error that names the extra to install."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        raise ModuleNotFoundError(
            f"this needs {package}: pip install 'cavity[{extra}]'", name=package
        ) from None
