"""cavity: a fast belief-propagation engine."""

from cavity import factors
from cavity._core import ImpossibleEvidence, InputError, LimitError
from cavity._core import version as __version__
from cavity.model import FactorGraph

__all__ = [
    "FactorGraph",
    "ImpossibleEvidence",
    "InputError",
    "LimitError",
    "__version__",
    "factors",
]
