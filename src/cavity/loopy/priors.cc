#include "cavity/loopy/priors.h"

#include <algorithm>

namespace cavity::loopy {

Priors::Priors(const FactorGraph& model, const Catalog& catalog)
    : model_(model), sources_(model.variable_count(), kUniform) {
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (catalog.rule_of(model.potential_id(factor)) != Catalog::kNoMessages) continue;
        const PotentialView potential = model.potential(factor);
        if (potential.arity() == 0) {
            log_constant_ += potential.at({}, Scale::log);
            continue;
        }
        const VariableId variable = variable_of(model, factor);
        if (sources_[variable] == kUniform && potential.kind == PotentialKind::table) {
            sources_[variable] = factor;
        } else {
            multiply(variable, potential);
        }
    }
}

VariableId Priors::variable_of(const FactorGraph& model, FactorId factor) {
    return std::ranges::max(model.scope(factor), {},
                            [&](VariableId variable) { return model.cardinality(variable); });
}

void Priors::multiply(VariableId variable, const PotentialView& potential) {
    uint32_t& source = sources_[variable];
    if (source == kUniform || source < kFirstProduct) {
        const uint32_t earlier = std::exchange(source, kFirstProduct + log_products_.size());
        log_products_.push_back(std::vector<double>(model_.cardinality(variable), 0));
        if (earlier != kUniform) multiply(variable, model_.potential(earlier));
    }
    const std::span<double> logs = log_products_[source - kFirstProduct];
    for (State state = 0; state < logs.size(); ++state) {
        logs[state] += potential.kind == PotentialKind::table
                           ? rescale(potential.values[state], potential.scale, Scale::log)
                           : potential.at({&state, 1}, Scale::log);
    }
}

Scale Priors::read(VariableId variable, std::span<double> row) const {
    const uint32_t source = sources_[variable];
    if (source == kUniform) {
        std::ranges::fill(row, 1);
        return Scale::linear;
    }
    if (source >= kFirstProduct) {
        std::ranges::copy(log_products_[source - kFirstProduct], row.begin());
        return Scale::log;
    }
    const PotentialView table = model_.potential(source);
    std::ranges::copy(table.values, row.begin());
    return table.scale;
}

}  // namespace cavity::loopy
