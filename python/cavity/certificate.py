"""A sufficient condition for belief propagation to converge."""

from dataclasses import dataclass

from cavity import _core
from cavity._display.html import attributes_html
from cavity.model import Evidence, FactorGraph, check_model


@dataclass(frozen=True)
class Certificate:
    """Mooij and Kappen's condition: the messages' influence on each other has a radius below 1."""

    holds: bool
    """If true, sum-product BP reaches its only fixed point from any start. If false, nothing is known."""
    radius_lower: float
    radius_upper: float

    _repr_html_ = attributes_html("holds", "radius_lower", "radius_upper")


def certify(model: FactorGraph, evidence: Evidence | None = None) -> Certificate:
    """Tests whether BP is sure to converge on the model, under this evidence and any more.

    >>> model = FactorGraph()
    >>> _ = model.add_variables(3)
    >>> _ = model.add_factors([[0, 1], [1, 2], [2, 0]], [[3, 1], [1, 3]])
    >>> certificate = certify(model)
    >>> certificate.holds, round(certificate.radius_upper, 3)
    (True, 0.5)
    """
    return Certificate(*_core.certify_bp(check_model(model)._model, evidence))
