"""Detector error models, from Stim's objects, text and files."""

import os
import re
from typing import Any

from cavity import _core
from cavity._arrays import as_path
from cavity._core import InputError


class Numbering:
    """A model's mechanisms, in a form that pickles."""

    def __init__(self, mechanisms: _core.Mechanisms) -> None:
        self.mechanisms = mechanisms

    def __repr__(self) -> str:
        return f"<Numbering of {self.mechanisms.count} mechanisms>"

    def __getstate__(self) -> tuple[Any, ...]:
        return self.mechanisms.columns(), self.mechanisms.priors(), self.mechanisms.column_count

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.mechanisms = _core.Mechanisms(*state)


def read_dem(dem: Any, *, keep_text: bool = False) -> tuple[_core.FoldedModel, bytes]:
    """The model and, at least if it has loops or `keep_text` is set, its text."""
    if hasattr(dem, "detector_error_model"):
        dem = _model_of(dem)
    if hasattr(dem, "read"):
        dem = dem.read()
    elif isinstance(dem, os.PathLike) or (isinstance(dem, str) and _names_a_file(dem)):
        return _core.read_dem(as_path(dem), keep_text)
    is_binary = isinstance(dem, bytes | bytearray | memoryview)
    text = bytes(dem) if is_binary else str(dem).encode(errors="replace")
    if text.startswith(b"\x1f\x8b"):
        raise InputError("the model's bytes are compressed by gzip; give its path, or open it with gzip.open")
    return _core.parse_dem(text), text


def _model_of(circuit: Any) -> Any:
    """Without the approximation, Stim refuses heralded erasures and most Pauli channels."""
    try:
        return circuit.detector_error_model(approximate_disjoint_errors=True)
    except ValueError as error:
        raise InputError(f"Stim finds no error model for this circuit: {error}") from None


def _names_a_file(text: str) -> bool:
    """Tells a path from a model's text, in which every instruction holds a space or a parenthesis."""
    is_name = re.fullmatch(r"[^\s(#]+|[^\n#]+\.dem(\.gz)?", text, re.IGNORECASE)
    return bool(is_name) or ("\n" not in text and os.path.isfile(text))
