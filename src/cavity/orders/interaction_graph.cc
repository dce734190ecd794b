#include "cavity/orders/interaction_graph.h"

#include <algorithm>

namespace cavity::orders {

namespace {

/// The inverse of a list of distinct variables.
std::vector<VariableId> places_in(std::span<const VariableId> list, size_t variables) {
    std::vector<VariableId> places(variables, kNoVariable);
    for (VariableId i = 0; i < list.size(); ++i) places[list[i]] = i;
    return places;
}

}  // namespace

InteractionGraph InteractionGraph::of_scopes(std::vector<State> cardinalities,
                                             const Lists<VariableId>& scopes) {
    const size_t count = cardinalities.size();
    auto neighbours = Lists<VariableId>::grouped(count, [&](const auto& add) {
        for (size_t i = 0; i < scopes.size(); ++i) {
            for (const VariableId a : scopes[i]) {
                for (const VariableId b : scopes[i]) {
                    if (a != b) add(a, b);
                }
            }
        }
    });
    std::vector<VariableId> last_seen_by(count, kNoVariable);
    size_t kept = 0;
    for (size_t variable = 0, next = 0; variable < count; ++variable) {
        for (; next < neighbours.starts[variable + 1]; ++next) {
            const VariableId neighbour = neighbours.items[next];
            neighbours.items[kept] = neighbour;
            kept += std::exchange(last_seen_by[neighbour], variable) != variable;
        }
        neighbours.starts[variable + 1] = kept;
    }
    neighbours.items.resize(kept);
    return {std::move(cardinalities), std::move(neighbours)};
}

InteractionGraph InteractionGraph::induced(std::span<const VariableId> kept) const {
    const std::vector<VariableId> places = places_in(kept, size());
    InteractionGraph part;
    part.cardinalities.reserve(kept.size());
    part.neighbours.reserve(kept.size(), 4 * kept.size());
    for (const VariableId variable : kept) {
        part.cardinalities.push_back(cardinalities[variable]);
        if (!goes_last.empty()) part.goes_last.push_back(goes_last[variable]);
        for (const VariableId neighbour : neighbours[variable]) {
            if (places[neighbour] != kNoVariable) part.neighbours.items.push_back(places[neighbour]);
        }
        part.neighbours.close();
    }
    return part;
}

std::vector<VariableId> InteractionGraph::breadth_first(VariableId start, bool mirrored) const {
    std::vector<VariableId> met;
    met.reserve(size());
    std::vector<uint8_t> visits(size(), 0);
    for (VariableId root = start; met.size() < size(); root = root + 1 == size() ? 0 : root + 1) {
        if (visits[root] != 0) continue;
        const size_t first = met.size();
        met.push_back(root);
        for (const uint8_t visit : {1, 2}) {
            met[first] = met.back();
            met.resize(first + 1);
            visits[met.back()] = visit;
            for (size_t next = first; next < met.size(); ++next) {
                const auto around = neighbours[met[next]];
                for (size_t i = 0; i < around.size(); ++i) {
                    const VariableId neighbour = around[mirrored ? around.size() - 1 - i : i];
                    if (std::exchange(visits[neighbour], visit) != visit) met.push_back(neighbour);
                }
            }
        }
    }
    return met;
}

std::vector<VariableId> InteractionGraph::neighbourhood(VariableId start, size_t count) const {
    std::vector<VariableId> met;
    std::vector<bool> is_met(size());
    const auto meet = [&](VariableId variable) {
        if (!is_met[variable]) met.push_back(variable);
        is_met[variable] = true;
    };
    for (size_t next = 0; met.size() < count; ++next) {
        while (next == met.size()) meet(start++ % size());
        if (neighbours[met[next]].size() <= count / 8) std::ranges::for_each(neighbours[met[next]], meet);
    }
    return met;
}

bool InteractionGraph::has_core(size_t degree) const {
    if (neighbours.items.size() <= degree * degree) return false;
    std::vector<uint32_t> degrees(size());
    std::vector<VariableId> peeled;
    for (VariableId variable = 0; variable < size(); ++variable) {
        degrees[variable] = neighbours[variable].size();
        if (degrees[variable] <= degree) peeled.push_back(variable);
    }
    for (size_t next = 0; next < peeled.size() && peeled.size() < size(); ++next) {
        for (const VariableId neighbour : neighbours[peeled[next]]) {
            if (degrees[neighbour]-- == degree + 1) peeled.push_back(neighbour);
        }
    }
    return peeled.size() < size();
}

std::optional<EliminationTree> EliminationTree::of(const InteractionGraph& graph,
                                                   std::span<const VariableId> order, double most_entries) {
    const std::vector<VariableId> places = places_in(order, graph.size());
    struct Links {
        VariableId first_child = kNoVariable, next_sibling = kNoVariable, last_seen_by = kNoVariable;
    };
    std::vector<Links> links(order.size());
    EliminationTree tree;
    tree.parents.reserve(order.size());
    tree.separators.reserve(order.size(), graph.neighbours.items.size());
    for (VariableId turn = 0; turn < order.size(); ++turn) {
        VariableId parent = kNoVariable;
        double entries = graph.cardinalities[order[turn]];
        const auto meet = [&](VariableId other) {
            if (other <= turn || std::exchange(links[other].last_seen_by, turn) == turn) return;
            tree.separators.items.push_back(other);
            parent = std::min(parent, other);
            entries *= graph.cardinalities[order[other]];
        };
        for (const VariableId neighbour : graph.neighbours[order[turn]]) meet(places[neighbour]);
        for (VariableId child = links[turn].first_child; child != kNoVariable;
             child = links[child].next_sibling) {
            for (size_t i = tree.separators.starts[child]; i < tree.separators.starts[child + 1]; ++i) {
                meet(tree.separators.items[i]);
            }
        }
        tree.entries += entries;
        if (tree.entries > most_entries) return std::nullopt;
        tree.separators.close();
        tree.parents.push_back(parent);
        if (parent != kNoVariable) links[turn].next_sibling = std::exchange(links[parent].first_child, turn);
    }
    return tree;
}

}  // namespace cavity::orders
