#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/search/residue.h"

namespace cavity::search {

void Residue::find_parts() {
    constexpr uint32_t kNoPart = ~uint32_t{0};
    std::vector<uint32_t> part_of(variables_.size(), kNoPart);
    std::vector<std::pair<size_t, uint32_t>> sizes;
    for (VariableId root = 0; root < variables_.size(); ++root) {
        if (variables_[root].is_gone || part_of[root] != kNoPart) continue;
        part_of[root] = sizes.size();
        around_.assign(1, root);
        for (size_t next = 0; next < around_.size(); ++next) {
            for (const uint32_t index : tables_of(around_[next])) {
                for (const VariableId other : tables_[index].scope) {
                    if (std::exchange(part_of[other], sizes.size()) == kNoPart) around_.push_back(other);
                }
            }
        }
        sizes.emplace_back(around_.size(), sizes.size());
    }
    std::ranges::sort(sizes);
    std::vector<uint32_t> ranks(sizes.size());
    for (size_t rank = 0; rank < sizes.size(); ++rank) ranks[sizes[rank].second] = rank;
    parts_ = Lists<VariableId, uint32_t>::grouped(sizes.size(), [&](const auto& add) {
        for (VariableId variable = 0; variable < variables_.size(); ++variable) {
            if (part_of[variable] != kNoPart) add(ranks[part_of[variable]], variable);
        }
    });
}

std::vector<Network> Residue::split() {
    find_parts();
    std::vector<Network> networks(parts_.size());
    std::vector<VariableId> number_in_part(variables_.size());
    for (size_t part = 0; part < parts_.size(); ++part) {
        Network& network = networks[part];
        size_t tables = 0, places = 0, entries = 0;
        for (const VariableId variable : parts_[part]) {
            number_in_part[variable] = network.add_variable(variables_[variable].row);
            places += variables_[variable].tables.size();
            for (const uint32_t index : variables_[variable].tables) {
                if (tables_[index].scope[0] != variable) continue;
                ++tables;
                entries += tables_[index].entries.size();
            }
        }
        network.scopes.reserve(tables, places);
        network.tables.reserve(tables, entries);
        for (const VariableId variable : parts_[part]) {
            for (const uint32_t index : variables_[variable].tables) {
                const Table& table = tables_[index];
                if (table.scope[0] != variable) continue;
                around_.clear();
                for (const VariableId member : table.scope) around_.push_back(number_in_part[member]);
                network.add_table(around_, table.entries);
            }
        }
        network.finish();
        work += Costs::kReducedPart;
    }
    return networks;
}

std::vector<State> Residue::project(size_t part, std::span<const State> assignment) const {
    std::vector<State> states;
    for (const VariableId member : parts_[part]) {
        const Variable& variable = variables_[member];
        const size_t place = std::ranges::lower_bound(variable.states, assignment[variable.original]) -
                             variable.states.begin();
        states.push_back(std::min(place, variable.states.size() - 1));
    }
    return states;
}

void Residue::set(size_t part, std::span<const State> assignment) {
    for (size_t i = 0; i < assignment.size(); ++i) variables_[parts_[part][i]].choice = assignment[i];
}

}  // namespace cavity::search
