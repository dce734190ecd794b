#include "cavity/sampling/heat_bath.h"

#include <algorithm>

#include "cavity/base/costs.h"

namespace cavity::sampling {

namespace {

/// A zero must cost more than the tables round it could gain, or few draws would end clear of them all.
constexpr double kLeastPenalty = 12, kPenaltyPerRange = 2;
/// Rounding errors of entries further below their table's largest would swamp the scores. They count as
/// zeros.
constexpr double kWidestRange = 1e6;

}  // namespace

HeatBath::HeatBath(const tables::ScaledTables& tables) : tables(tables) {
    const tables::ReducedModel& model = tables.model;
    tables_of = Lists<uint32_t>::grouped(model.cardinalities.size(), [&](const auto& add) {
        for (uint32_t table = 0; table < model.tables.size(); ++table) {
            for (const VariableId variable : model.scopes[table]) add(variable, table);
        }
    });
    double least = 0;
    for (size_t table = 0; table < model.tables.size(); ++table) {
        for (const double entry : std::span(tables.values(table), tables.entries(table)))
            least = entry < -kWidestRange ? least : std::min(least, entry);
    }
    floor = kPenaltyPerRange * least - kLeastPenalty;

    for (VariableId variable = 0; variable < tables_of.size(); ++variable) {
        double work_per_state = Costs::kBathState;
        for (const uint32_t table : tables_of[variable]) {
            const auto scope = model.scopes[table];
            const bool gathers =
                scope.size() > 2 || model.cardinalities[scope[0] + scope.back() - variable] > 2;
            work_per_state += gathers && scope.size() > 1 ? Costs::kBathGatheredEntry : Costs::kBathEntry;
        }
        sweep_work +=
            DrawBatch::kCount * (Costs::kBathVariable + work_per_state * model.cardinalities[variable]);
    }
}

bool HeatBath::is_penalised(std::span<const State> assignment) const {
    for (size_t table = 0; table < tables.model.tables.size(); ++table) {
        if (tables.log_entry(table, assignment) < floor) return true;
    }
    return false;
}

double HeatBath::score(std::span<const State> assignment) const {
    double sum = 0;
    for (size_t table = 0; table < tables.model.tables.size(); ++table)
        sum += std::max(tables.log_entry(table, assignment), floor);
    return sum;
}

}  // namespace cavity::sampling
