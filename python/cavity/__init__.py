"""cavity: a fast belief-propagation engine."""

from cavity import chain, factors
from cavity._core import ImpossibleEvidence, InputError, LimitError
from cavity._core import version as __version__
from cavity.belief_propagation import BeliefPropagation
from cavity.inference import infer
from cavity.model import FactorGraph, load, load_evidence
from cavity.results import Result

__all__ = [
    "BeliefPropagation",
    "FactorGraph",
    "ImpossibleEvidence",
    "InputError",
    "LimitError",
    "Result",
    "__version__",
    "chain",
    "factors",
    "infer",
    "load",
    "load_evidence",
]
