#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/search/residue.h"

namespace cavity::search {

bool Residue::find_neighbours(VariableId variable, double most) {
    around_.clear();
    double size = 1;
    for (const uint32_t index : tables_of(variable)) {
        for (const VariableId other : tables_[index].scope) {
            if (other == variable || std::ranges::find(around_, other) != around_.end()) continue;
            around_.push_back(other);
            size *= states(other);
            if (size > most) return false;
        }
    }
    std::ranges::sort(around_);
    return true;
}

Residue::Table Residue::eliminate(VariableId variable) {
    Variable& gone = variables_[variable];
    gone.is_gone = true;
    eliminated_.push_back(variable);
    if (around_.empty()) {
        const auto best = allocate_entries(1);
        best[0] = std::ranges::max(gone.row);
        return {{}, best};
    }
    clique_ = around_;
    const tables::AxisMask own =
        tables::axis_bit(std::ranges::lower_bound(clique_, variable) - clique_.begin());
    clique_.insert(std::ranges::lower_bound(clique_, variable), variable);
    shape_.clear();
    for (const VariableId member : clique_) shape_.push_back(states(member));
    inputs_.assign(1, {own, gone.row.data()});
    for (const uint32_t index : gone.tables) {
        inputs_.push_back({tables::axes_among(clique_, tables_[index].scope), tables_[index].entries.data()});
        tables_[index].is_gone = true;
    }
    const tables::AxisMask others = tables::axis_bit(clique_.size()) - 1 - own;
    Table table{allocate<VariableId>(around_.size()), allocate_entries(tables::table_size(shape_, others))};
    std::ranges::copy(around_, table.scope.begin());
    std::ranges::fill(table.entries, kLogZero);
    contractor_.run({tables::Algebra::max_sum, shape_, inputs_,
                     std::array{tables::OutputTable{others, table.entries.data()}}});
    work += Costs::kEliminated + Costs::kEliminatedEntry * table.entries.size() * gone.row.size();
    return table;
}

void Residue::eliminate_where_it_shrinks() {
    std::vector<VariableId> waiting;
    std::vector<bool> is_waiting(variables_.size(), true);
    for (VariableId variable = variables_.size(); variable-- > 0;) waiting.push_back(variable);
    while (!waiting.empty()) {
        const VariableId variable = waiting.back();
        waiting.pop_back();
        is_waiting[variable] = false;
        if (variables_[variable].is_gone) continue;
        double entries = 0;
        for (const uint32_t index : tables_of(variable)) entries += tables_[index].entries.size();
        if (!find_neighbours(variable, entries)) continue;
        for (const VariableId other : around_) {
            if (!is_waiting[other]) waiting.push_back(other);
            is_waiting[other] = true;
        }
        Table table = eliminate(variable);
        drop_separate_axes(table);
        add(table, true);
    }
}

void Residue::eliminate_all(std::span<const VariableId> order) {
    for (const VariableId variable : order) {
        if (variables_[variable].is_gone) continue;
        find_neighbours(variable, HUGE_VAL);
        add(eliminate(variable), false);
    }
}

void Residue::expand(std::span<State> assignment) {
    std::vector<double> scores;
    for (size_t turn = eliminated_.size(); turn-- > 0;) {
        Variable& variable = variables_[eliminated_[turn]];
        scores.assign(variable.row.begin(), variable.row.end());
        for (const uint32_t index : variable.tables) {
            size_t first = 0, stride = 0;
            for (const VariableId member : tables_[index].scope) {
                const bool is_own = member == eliminated_[turn];
                first = first * states(member) + (is_own ? 0 : variables_[member].choice);
                stride = is_own ? 1 : stride * states(member);
            }
            for (size_t x = 0; x < scores.size(); ++x)
                scores[x] += tables_[index].entries[first + x * stride];
        }
        variable.choice = std::ranges::max_element(scores) - scores.begin();
    }
    for (const Variable& variable : variables_)
        assignment[variable.original] = variable.states[variable.choice];
}

}  // namespace cavity::search
