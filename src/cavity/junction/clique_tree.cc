#include "cavity/junction/clique_tree.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace cavity::junction {

CliqueTree::CliqueTree(const tables::ReducedModel& model, const orders::InteractionGraph& graph,
                       std::span<const VariableId> order, bool merge, size_t maximised)
    : maximised(maximised) {
    const orders::EliminationTree elimination = *orders::EliminationTree::of(graph, order, HUGE_VAL);
    const auto count = static_cast<VariableId>(order.size());

    // A variable joins a child's clique if that already holds all its neighbours. Variables go by their turns
    // here.
    std::vector<VariableId> founder(count);
    std::iota(founder.begin(), founder.end(), 0);
    std::vector<VariableId> last_own = founder;
    for (VariableId turn = 0; merge && turn < count; ++turn) {
        const VariableId parent = elimination.parents[turn];
        if (parent >= count - maximised || founder[parent] != parent) continue;
        if (elimination.separators[turn].size() != elimination.separators[parent].size() + 1) continue;
        founder[parent] = founder[turn];
        last_own[founder[turn]] = parent;
    }

    std::vector<uint32_t> clique_of(count);  // By variable.
    cliques.reserve(count);
    variables.reserve(count, count + elimination.separators.items.size());
    extents.reserve(variables.items.capacity());
    for (VariableId turn = 0; turn < count; ++turn) {
        const VariableId first = founder[turn];
        if (last_own[first] != turn) continue;
        const auto others = elimination.separators[first];
        variables.items.push_back(first);
        variables.items.insert(variables.items.end(), others.begin(), others.end());
        std::ranges::sort(variables.open());
        Clique clique{kRoot, 0, 0, 1, 0};
        for (VariableId& member : variables.open()) {
            const bool is_own = member <= turn;
            member = order[member];
            extents.push_back(model.cardinalities[member]);
            clique.own += is_own;
            if (is_own) clique_of[member] = cliques.size();
            if (!is_own) clique.separator_size *= extents.back();
        }
        variables.close();
        cliques.push_back(clique);
    }

    const auto axes_within = [&](size_t clique, std::span<const VariableId> part) {
        tables::AxisMask axes = 0;
        for (const VariableId variable : part) axes |= tables::axis_bit(axis_of(clique, variable));
        return axes;
    };
    for (size_t i = 0; i < size(); ++i) {
        const auto separator = variables[i].subspan(cliques[i].own);
        if (separator.empty()) continue;
        cliques[i].parent = clique_of[separator[0]];
        cliques[i].axes_in_parent = axes_within(cliques[i].parent, separator);
    }
    children = Lists<uint32_t>::grouped(size(), [&](const auto& add) {
        for (uint32_t i = 0; i < size(); ++i) {
            if (cliques[i].parent != kRoot) add(cliques[i].parent, i);
        }
    });

    for (size_t i = 0; i < size(); ++i) {
        std::ranges::sort(std::span(children.items).subspan(children.starts[i], children[i].size()), {},
                          [&](uint32_t child) { return std::pair(cliques[child].axes_in_parent, child); });
    }

    // A scope's variables lie on one path to the root, so the clique that comes first covers them all.
    const auto place = [&](uint32_t first, size_t end) {
        auto members = Lists<Member>::grouped(size(), [&](const auto& add) {
            for (uint32_t scope = first; scope < end; ++scope) {
                uint32_t clique = kRoot;
                for (const VariableId variable : model.scopes[scope])
                    clique = std::min(clique, clique_of[variable]);
                if (clique != kRoot) add(clique, Member{scope});
            }
        });
        for (size_t clique = 0, i = 0; clique < size(); ++clique) {
            for (; i < members.starts[clique + 1]; ++i) {
                members.items[i].axes = axes_within(clique, model.scopes[members.items[i].scope]);
            }
        }
        return members;
    };
    factors = place(0, model.tables.size());
    regions = place(model.tables.size(), model.scopes.size());
    number_tables(model);
    count_work();
}

void CliqueTree::number_tables(const tables::ReducedModel& model) {
    constexpr size_t kWorthSharing = 64;
    std::map<std::pair<std::pair<const double*, uint64_t>, std::vector<State>>, uint32_t> shared;
    table_starts.resize(1);
    waiting_states = 0;
    table_starts.reserve(factors.items.size() + 1);
    for (size_t clique = 0, i = 0; clique < size(); ++clique) {
        for (; i < factors.starts[clique + 1]; ++i) {
            Member& factor = factors.items[i];
            const size_t entries = tables::table_size(shape(clique), factor.axes);
            factor.table = table_starts.size() - 1;
            if (entries >= kWorthSharing) {
                std::vector<State> layout{is_maximised(clique)};
                for (const VariableId variable : model.scopes[factor.scope]) {
                    layout.push_back(place_among(clique, factor.axes, variable));
                    layout.push_back(model.cardinalities[variable]);
                }
                const auto key = std::pair(model.identity(model.tables[factor.scope]), std::move(layout));
                factor.table = shared.try_emplace(key, factor.table).first->second;
            }
            if (factor.table == table_starts.size() - 1) {
                table_starts.push_back(table_starts.back() + round_up(entries, tables::kTablePadding));
                if (model.tables[factor.scope].values == nullptr)
                    waiting_states += 1.0 * entries * std::popcount(factor.axes);
            }
        }
    }
}

void CliqueTree::count_work() {
    std::vector<tables::InputTable> inputs;
    for (size_t clique = 0; clique < size(); ++clique) {
        inputs.clear();
        for (const Member& factor : factors[clique]) inputs.push_back({factor.axes, nullptr});
        for (const uint32_t child : children[clique])
            inputs.push_back({cliques[child].axes_in_parent, nullptr});
        cliques[clique].work = tables::contraction_work(shape(clique), inputs);
    }
}

double CliqueTree::bytes() const {
    return size() * sizeof(Clique) + variables.bytes() + extents.size() * sizeof(State) + children.bytes() +
           factors.bytes() + regions.bytes() + table_starts.size() * sizeof(size_t) +
           static_cast<double>(table_starts.back()) * sizeof(double);
}

}  // namespace cavity::junction
