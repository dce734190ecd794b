"""A discrete model, as a notebook shows it."""

from cavity._core import Model
from cavity._display.html import Markup, card, listing, table


def model_html(model: Model) -> str:
    variable_count, factor_count = model.variable_count, model.factor_count

    def variable_row(variable: int) -> list[object]:
        count = model.cardinality(variable)
        states = (model.state_name(variable, state) for state in range(count))
        return [model.variable_name(variable), listing(states, count)]

    def factor_row(factor: int) -> list[object]:
        scope = model.scope(factor)
        return [factor, listing(map(model.variable_name, scope), len(scope)), model.potential(factor).kind]

    kind = "Bayesian network" if model.is_bayesian_network() else "Factor graph"
    variables = table(
        ["variable", "states"], map(variable_row, range(variable_count)), variable_count, "variables"
    )
    factors = table(
        ["factor", "scope", "kind"], map(factor_row, range(factor_count)), factor_count, "factors"
    )
    folded = Markup(f"<details><summary>Factors</summary>{factors}</details>")
    return card(f"{kind} of {variable_count:,} variables and {factor_count:,} factors", {}, variables, folded)
