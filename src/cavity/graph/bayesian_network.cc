#include "cavity/graph/bayesian_network.h"

#include <fmt/format.h>

#include <numeric>

#include <cmath>
#include "cavity/base/limits.h"
#include "cavity/graph/adjacency.h"

namespace cavity {

using namespace graph;

double graph::normalise_row(std::span<double> row) {
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    if (sum > 0) {
        for (double& entry : row) entry /= sum;
    }
    return sum;
}

bool graph::is_normalised(const PotentialView& potential, double slack) {
    switch (potential.kind) {
        case PotentialKind::parity:
        case PotentialKind::logical_or:
        case PotentialKind::logical_and:
        case PotentialKind::noisy_or:
            return true;
        case PotentialKind::exactly_one:
            return potential.arity() <= 2;
        default:
            break;
    }
    if (potential.arity() == 0 || potential.table_size() > kMaxTableEntries) return false;
    const bool as_stored = potential.kind == PotentialKind::table && potential.scale == Scale::linear;
    const std::vector<double> expanded =
        as_stored ? std::vector<double>() : potential.to_table(Scale::linear);
    const std::span<const double> table = as_stored ? potential.values : expanded;
    const State states = potential.shape.back();
    for (auto row = table.begin(); row != table.end(); row += states) {
        if (!(std::abs(std::accumulate(row, row + states, 0.0) - 1) <= slack + 1e-15 * (states + 4)))
            return false;
    }
    return true;
}

std::optional<VariableId> graph::find_directed_cycle(const FactorGraph& model) {
    // Kahn's algorithm: remove variables without parents until none is left.
    std::vector<size_t> parents_left(model.variable_count(), 0);
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (model.is_conditional(factor))
            parents_left[model.scope(factor).back()] += model.scope(factor).size() - 1;
    }
    std::vector<VariableId> removed;
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        if (parents_left[variable] == 0) removed.push_back(variable);
    }
    const Adjacency adjacency(model);
    for (size_t next = 0; next < removed.size(); ++next) {
        for (const FactorId factor : adjacency.factors(removed[next])) {
            const VariableId child = model.scope(factor).back();
            if (!model.is_conditional(factor) || child == removed[next]) continue;
            if (--parents_left[child] == 0) removed.push_back(child);
        }
    }
    if (removed.size() == model.variable_count()) return std::nullopt;

    // Each variable that is left has a parent that is left, so a long enough walk upwards ends on a cycle.
    std::vector<VariableId> parent_left(model.variable_count());
    VariableId walker = 0;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (!model.is_conditional(factor)) continue;
        const auto scope = model.scope(factor);
        for (const VariableId parent : scope.first(scope.size() - 1)) {
            if (parents_left[parent] > 0) walker = parent_left[scope.back()] = parent;
        }
    }
    for (size_t step = 0; step < model.variable_count(); ++step) walker = parent_left[walker];
    return walker;
}

std::optional<std::string> why_not_bayesian(const FactorGraph& model, double slack) {
    std::vector<bool> has_distribution(model.variable_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (!model.is_conditional(factor))
            return fmt::format("factor {} is not a conditional distribution", factor);
        const VariableId child = model.scope(factor).back();
        if (has_distribution[child])
            return fmt::format("'{}' has two distributions", model.variable_name(child));
        if (!is_normalised(model.potential(factor), slack)) {
            return fmt::format("a row of the distribution of '{}' does not sum to 1",
                               model.variable_name(child));
        }
        has_distribution[child] = true;
    }
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        if (!has_distribution[variable])
            return fmt::format("'{}' has no distribution", model.variable_name(variable));
    }
    if (const auto variable = find_directed_cycle(model)) {
        return fmt::format("'{}' is its own ancestor", model.variable_name(*variable));
    }
    return std::nullopt;
}

bool graph::is_rounded_zero(const FactorGraph& model, double log_z) {
    if (std::abs(log_z) > 4 * std::numeric_limits<double>::epsilon() * model.factor_count()) return false;
    FactorId factor = 0;
    while (factor < model.factor_count() && model.is_conditional(factor)) ++factor;
    return factor == model.factor_count();
}

void graph::snap_log_z(const FactorGraph& model, const Evidence& evidence, Answer& answer) {
    if (answer.exact && answer.log_z && evidence.empty() && is_rounded_zero(model, *answer.log_z))
        answer.log_z = 0;
}

}  // namespace cavity
