#include "cavity/marginal_map/problem.h"

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/exact/barren.h"
#include "cavity/exact/maximised.h"

namespace cavity::marginal_map {

namespace {

/// The model with one state for each barren variable, and without their factors. Nothing if there are none.
std::optional<FactorGraph> without_barren(const FactorGraph& model, const Evidence& evidence,
                                          std::span<const VariableId> query, Budget& budget) {
    const double work = Costs::kProblemEdge * model.edge_count();
    if (work > Costs::kNegligible + budget.work_left())
        fail<LimitError>("the model is too large for a search within the limit on time or work");
    budget.spend(work);

    const std::vector<bool> barren = exact::find_barren(model, evidence, query);
    if (std::ranges::count(barren, true) == 0) return std::nullopt;
    FactorGraph kept;
    for (VariableId variable = 0; variable < model.variable_count(); ++variable)
        kept.add_variable(barren[variable] ? 1 : model.cardinality(variable));
    std::vector<std::optional<PotentialId>> copies(model.potentials().size());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (!scope.empty() && barren[scope.back()]) continue;
        std::optional<PotentialId>& copy = copies[model.potential_id(factor)];
        if (!copy) copy = kept.add_potential(model.potential(factor));
        kept.add_factor(scope, *copy);
    }
    return kept;
}

}  // namespace

Problem::Problem(const FactorGraph& whole, const Evidence& evidence, std::span<const VariableId> query,
                 const SearchOptions& options, Budget& budget)
    : without_barren_(without_barren(whole, evidence, query, budget)),
      query(query),
      model(without_barren_ ? *without_barren_ : whole, evidence,
            {.task = Task::log_z, .memory_limit = options.memory_limit, .seed = options.seed}),
      tables(model.reduced),
      is_queried(exact::free_among(model.reduced, query)) {
    model.require_bytes(tables.bytes(), "a search for marginal MAP");
    if (Costs::kTableEntry * tables.bytes() / sizeof(double) > Costs::kNegligible + budget.work_left())
        fail<LimitError>("the tables are too large for a search within the limit on time or work");
    tables.write(Scale::log, budget);
    for (VariableId variable = 0; variable < size(); ++variable)
        (is_queried[variable] ? queried : summed).push_back(variable);
}

std::vector<State> Problem::assignment(std::span<const State> free_states) const {
    return exact::queried_states(model.model, model.reduced, query, free_states);
}

}  // namespace cavity::marginal_map
