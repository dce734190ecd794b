#include "cavity/tables/scaled_tables.h"

#include <map>

#include "cavity/base/costs.h"
#include "cavity/tables/contraction.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::tables {

FactorRange finish_table(std::span<double> table, Scale scale, Scale wanted) {
    if (scale == Scale::linear && wanted == Scale::log) {
        // Logarithms are taken before dividing, which could lose the smallest entries.
        for (double& entry : table) entry = std::log(entry);
        scale = Scale::log;
    }
    double largest = 0;
    double least = 0;
    double unused = 0;
    scale_to_one(scale, table.data(), table.size(), 1, {&largest, &least, &unused});
    if (scale != wanted) {
        for (double& entry : table) entry = std::exp(entry);
    }
    return {rescale(largest, scale, Scale::log), rescale(least, scale, Scale::linear)};
}

ScaledTables::ScaledTables(const ReducedModel& model) : model(model), copies_(model.tables.size()) {
    constexpr size_t kWorthSharing = 64;
    std::map<std::pair<std::pair<const double*, uint64_t>, size_t>, uint32_t> shared;
    for (size_t table = 0; table < copies_.size(); ++table) {
        const size_t size = entries(table);
        const auto fresh = static_cast<uint32_t>(starts_.size() - 1);
        copies_[table] =
            size < kWorthSharing
                ? fresh
                : shared.try_emplace({model.identity(model.tables[table]), size}, fresh).first->second;
        if (copies_[table] == fresh) starts_.push_back(starts_.back() + round_up(size, kTablePadding));
    }
}

size_t ScaledTables::entries(size_t table) const {
    size_t size = 1;
    for (const VariableId variable : model.scopes[table]) size *= model.cardinalities[variable];
    return size;
}

double ScaledTables::bytes() const {
    return (starts_.back() + 2.0 * starts_.size()) * sizeof(double) + 1.0 * copies_.size() * sizeof(uint32_t);
}

void ScaledTables::write(Scale scale, Budget& budget) {
    scale_ = scale;
    values_.resize(starts_.back());
    least_.clear();
    std::vector<double> log_largest;
    long double log_total = model.log_constant;
    Buffer<double> room;
    for (size_t table = 0; table < copies_.size(); ++table) {
        if (copies_[table] == least_.size()) {
            const std::span copy(&values_[starts_[copies_[table]]], entries(table));
            std::copy_n(model.entries(model.tables[table], room, budget), copy.size(), copy.begin());
            const FactorRange range = finish_table(copy, model.tables[table].scale, scale);
            least_.push_back(range.least);
            log_largest.push_back(range.log_largest);
            if (copy.size() >= 1024 || least_.size() % 1024 == 0) budget.advance();
        }
        log_total += log_largest[copies_[table]];
    }
    log_constant_ = static_cast<double>(log_total);
    budget.spend(Costs::kScaledTable * copies_.size() + Costs::kScaledEntry * values_.size());
}

double ScaledTables::log_entry(size_t table, std::span<const State> assignment) const {
    size_t index = 0;
    for (const VariableId variable : model.scopes[table])
        index = index * model.cardinalities[variable] + assignment[variable];
    return rescale(values(table)[index], scale_, Scale::log);
}

double ScaledTables::log_value(std::span<const State> assignment) const {
    double total = log_constant_;
    for (size_t table = 0; table < copies_.size(); ++table) total += log_entry(table, assignment);
    return total;
}

}  // namespace cavity::tables
