#include "cavity/orders/fill_graph.h"

#include <algorithm>
#include <bit>

namespace cavity::orders {

EdgeSet::EdgeSet(size_t variables, size_t expected_edges) {
    constexpr size_t kLargestMatrix = 2048;
    if (variables <= kLargestMatrix) row_words_ = variables / 64 + 1;
    words_.resize(row_words_ != 0 ? variables * row_words_ : std::bit_ceil(3 * expected_edges + 2));
}

size_t EdgeSet::slot(uint64_t key) const {
    size_t place = key * 0x9E3779B97F4A7C15 >> (std::countl_zero(words_.size()) + 1);
    while (words_[place] != 0 && words_[place] != key) place = (place + 1) & (words_.size() - 1);
    return place;
}

void EdgeSet::insert(VariableId a, VariableId b) {
    if (row_words_ != 0) {
        words_[a * row_words_ + b / 64] |= uint64_t{1} << b % 64;
        words_[b * row_words_ + a / 64] |= uint64_t{1} << a % 64;
        return;
    }
    if (2 * ++size_ > words_.size()) {
        for (const uint64_t old : std::exchange(words_, std::vector<uint64_t>(2 * words_.size()))) {
            if (old != 0) words_[slot(old)] = old;
        }
    }
    words_[slot(key(a, b))] = key(a, b);
}

FillGraph::FillGraph(const InteractionGraph& graph)
    : vertices_(graph.size()), edges_(graph.size(), graph.neighbours.items.size() / 2) {
    constexpr size_t kRoomToGrow = 2;
    lists_.resize(graph.neighbours.items.size() + kRoomToGrow * size());
    for (VariableId variable = 0; variable < size(); ++variable) {
        Vertex& vertex = vertices_[variable];
        vertex.states = graph.cardinalities[variable];
        vertex.is_postponed = graph.is_postponed(variable);
        vertex.first = graph.neighbours.starts[variable] + kRoomToGrow * variable;
        vertex.capacity = graph.neighbours[variable].size() + kRoomToGrow;
    }
    changed_.reserve(size());
    for (VariableId variable = 0; variable < size(); ++variable) {
        for (const VariableId neighbour : graph.neighbours[variable]) {
            if (neighbour < variable) join(variable, neighbour);
        }
    }
}

std::span<const VariableId> FillGraph::neighbours(VariableId variable) {
    Vertex& vertex = vertices_[variable];
    VariableId* list = lists_.data() + vertex.first;
    if (vertex.listed != vertex.degree) {
        for (uint32_t i = 0, kept = 0; kept < vertex.degree; ++i) {
            list[kept] = list[i];
            kept += !vertices_[list[i]].eliminated;
        }
        vertex.listed = vertex.degree;
    }
    return {list, vertex.degree};
}

void FillGraph::note_change(VariableId variable) {
    if (!std::exchange(vertices_[variable].changed, true)) changed_.push_back(variable);
}

void FillGraph::join(VariableId a, VariableId b) {
    if (vertices_[a].degree > vertices_[b].degree) std::swap(a, b);
    const double pair_states = 1.0 * vertices_[a].states * vertices_[b].states;
    double common = 0;
    double common_states = 0;
    steps_ += vertices_[a].degree + 8;
    for (const VariableId other : neighbours(a)) {
        if (!edges_.contains(b, other)) continue;
        Vertex& vertex = vertices_[other];
        vertex.fill -= 1;
        vertex.weighted_fill -= pair_states;
        common += 1;
        common_states += vertex.states;
        note_change(other);
    }
    edges_.insert(a, b);
    for (const auto& [end, other] : {std::pair(a, b), std::pair(b, a)}) {
        Vertex& vertex = vertices_[end];
        vertex.fill += vertex.degree - common;
        vertex.weighted_fill += vertices_[other].states * (vertex.neighbour_states - common_states);
        vertex.neighbour_states += vertices_[other].states;
        if (vertex.listed == vertex.capacity) {
            const size_t old_first = std::exchange(vertex.first, lists_.size());
            vertex.capacity *= 2;
            lists_.resize(vertex.first + vertex.capacity);
            std::copy_n(&lists_[old_first], vertex.listed, &lists_[vertex.first]);
        }
        lists_[vertex.first + vertex.listed++] = other;
        ++vertex.degree;
    }
}

double FillGraph::clique_entries(VariableId variable) {
    double entries = vertices_[variable].states;
    for (const VariableId neighbour : neighbours(variable)) entries *= vertices_[neighbour].states;
    return entries;
}

void FillGraph::start_change(VariableId variable) {
    for (const VariableId other : changed_) vertices_[other].changed = false;
    changed_.clear();
    const auto around = neighbours(variable);
    clique_.assign(around.begin(), around.end());
}

std::span<const VariableId> FillGraph::hold(VariableId variable) {
    start_change(variable);
    Vertex& gone = vertices_[variable];
    gone.eliminated = true;
    for (const VariableId neighbour : clique_) {
        Vertex& vertex = vertices_[neighbour];
        --vertex.degree;
        vertex.neighbour_states -= gone.states;
        for (const VariableId other : neighbours(neighbour)) {
            if (edges_.contains(variable, other)) continue;
            vertex.fill -= 1;
            vertex.weighted_fill -= 1.0 * gone.states * vertices_[other].states;
        }
        steps_ += vertex.degree + 8;
        note_change(neighbour);
    }
    return changed_;
}

std::span<const VariableId> FillGraph::eliminate(VariableId variable) {
    start_change(variable);
    Vertex& gone = vertices_[variable];
    for (size_t i = 1; i < clique_.size() && gone.fill > 0; ++i) {
        for (size_t j = 0; j < i; ++j) {
            if (!edges_.contains(clique_[i], clique_[j])) join(clique_[i], clique_[j]);
        }
        steps_ += i;
    }
    // Each neighbour loses the pairs of this variable with its own neighbours outside the clique.
    for (const VariableId neighbour : clique_) {
        Vertex& vertex = vertices_[neighbour];
        vertex.fill -= vertex.degree - gone.degree;
        vertex.neighbour_states -= gone.states;
        vertex.weighted_fill -=
            gone.states * (vertex.neighbour_states - gone.neighbour_states + vertex.states);
        --vertex.degree;
        note_change(neighbour);
    }
    gone.eliminated = true;
    steps_ += 8 * (changed_.size() + 2);
    return changed_;
}

}  // namespace cavity::orders
