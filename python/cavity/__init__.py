"""A fast belief-propagation engine.

Discrete models, syndrome decoding and simulation are here. The other fields have modules of their own:
`chain`, `codes`, `ldpc`, `gaussian`, `glm`, `survey` and `sinter`.
"""

from importlib import import_module as _import_module
from types import ModuleType as _Module

from cavity import chain, codes, factors, gaussian, glm, ldpc, survey
from cavity._core import ImpossibleEvidence, InputError, LimitError
from cavity._core import version as __version__
from cavity._neighbours.importers import from_pgmpy, from_pyagrum
from cavity._neighbours.networkx import from_networkx
from cavity._progress import show_progress
from cavity.belief_propagation import BeliefPropagation
from cavity.certificate import Certificate, certify
from cavity.error_rates import ErrorRates
from cavity.inference import infer, value_of_observing
from cavity.junction_tree import JunctionTree
from cavity.model import FactorGraph, load, load_evidence, load_query
from cavity.prior_learning import LearnedPriors, learn_priors
from cavity.results import BatchResult, ExpectedCounts, Result
from cavity.simulation import simulate
from cavity.stream import SyndromeStream
from cavity.syndrome import SyndromeDecoder, SyndromeResult

__all__ = [
    "BatchResult",
    "BeliefPropagation",
    "Certificate",
    "ErrorRates",
    "ExpectedCounts",
    "FactorGraph",
    "ImpossibleEvidence",
    "InputError",
    "JunctionTree",
    "LearnedPriors",
    "LimitError",
    "Result",
    "SyndromeDecoder",
    "SyndromeResult",
    "SyndromeStream",
    "__version__",
    "certify",
    "chain",
    "codes",
    "factors",
    "from_networkx",
    "from_pgmpy",
    "from_pyagrum",
    "gaussian",
    "glm",
    "infer",
    "ldpc",
    "learn_priors",
    "load",
    "load_evidence",
    "load_query",
    "show_progress",
    "simulate",
    "survey",
    "value_of_observing",
]


def __getattr__(name: str) -> _Module:
    """`cavity.sinter` needs sinter, so it is imported only when it is used."""
    if name == "sinter":
        return _import_module("cavity.sinter")
    raise AttributeError(f"module 'cavity' has no attribute '{name}'")
