#include "cavity/exact/case_plan.h"

#include "cavity/junction/propagation.h"

namespace cavity::exact {

namespace {

/// More lanes spread the cost of starting each clique, until the messages leave the second-level cache.
constexpr double kCacheBytes = 1 << 20;
/// What planning and starting a run for one case costs, in operations.
constexpr double kPlanningPerVariable = 7000;
constexpr double kPlanningPerEntry = 30;
/// A tree with this many times that work fills the vectors with one case, and more would only take memory.
constexpr double kTooLargeForLanes = 8;
/// The share of the time of an operation that cases in lanes save.
constexpr double kSavedByLanes = 0.4;

}  // namespace

CasePlan::CasePlan(const FactorGraph& model, std::vector<VariableId> observable, Query asked, Evidence shared,
                   ExactOptions limits, Budget& budget, const ExactPlan* earlier)
    : columns(std::move(observable)),
      query(std::move(asked)),
      evidence(std::move(shared)),
      options(std::move(limits)),
      plan(model, evidence, query, options, budget, &columns, earlier),
      lanes(junction::Propagation::kMostCases) {
    options.progress = nullptr;
    plan.require_fit(options);
    planning_work_ =
        kPlanningPerVariable * model.variable_count() + kPlanningPerEntry * plan.tree->table_starts.back();
    while (lanes > tables::kTablePadding && bytes_per_thread() > kCacheBytes) lanes /= 2;
    if (plan.cost.operations > kTooLargeForLanes * planning_work_ || threads_that_fit() == 0) lanes = 1;
    list_costly_cliques();

    for (const VariableId variable : columns) {
        const auto left = plan.reduced.states(variable);
        lane_states.items.push_back(kUnobserved);
        lane_states.items.resize(lane_states.items.size() + model.cardinality(variable), left.size());
        for (size_t i = 0; i < left.size(); ++i) lane_states.open()[left[i] + 1] = i;
        lane_states.close();
    }
}

double CasePlan::bytes_per_thread() const {
    return plan.bytes(lanes, Scale::log) - plan.own_bytes();
}

size_t CasePlan::threads_that_fit(double more_bytes) const {
    const double spare = options.memory_allowed() - plan.own_bytes() - plan.tree->bytes();
    return static_cast<size_t>(std::clamp(spare / (bytes_per_thread() + more_bytes + 1), 0.0, 1e6));
}

const junction::CliqueTables& CasePlan::tables(Scale scale, Budget& budget) const {
    return tables_[static_cast<size_t>(scale)].get(
        [&] { return junction::CliqueTables(plan.reduced, *plan.tree, scale, budget); });
}

void CasePlan::list_costly_cliques() {
    if (plan.cost.operations < planning_work_) return;
    std::vector<uint32_t> column_of(plan.reduced.cardinalities.size(), kNoVariable);
    for (uint32_t column = 0; column < columns.size(); ++column) {
        const VariableId variable = plan.reduced.free_variable(columns[column]);
        if (variable != kNoVariable) column_of[variable] = column;
    }
    for (size_t clique = 0; clique < plan.tree->size(); ++clique) {
        if (plan.operations_at(clique) < 2 * kPlanningPerVariable) continue;
        costly_work_.push_back(plan.operations_at(clique));
        for (const VariableId variable : plan.tree->variables[clique]) {
            if (column_of[variable] != kNoVariable) costly_columns_.items.push_back(column_of[variable]);
        }
        costly_columns_.close();
    }
}

bool CasePlan::deserves_own_plan(std::span<const int32_t> row) const {
    // Hard zeros often save far more than is counted here, so any evidence at all earns a large tree its own
    // plan.
    if (plan.cost.operations > kTooLargeForLanes * planning_work_) {
        return std::ranges::any_of(row, [](int32_t state) { return state != kUnobserved; });
    }
    double saved = 0;
    for (size_t i = 0; i < costly_work_.size(); ++i) {
        double shrinks_by = 1;
        for (const uint32_t column : costly_columns_[i]) {
            if (row[column] != kUnobserved) shrinks_by *= plan.reduced.states(columns[column]).size();
        }
        saved += costly_work_[i] * (1 - 1 / shrinks_by);
    }
    return saved > planning_work_ + kSavedByLanes * plan.cost.operations;
}

}  // namespace cavity::exact
