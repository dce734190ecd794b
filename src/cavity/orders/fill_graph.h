#pragma once

#include "cavity/orders/interaction_graph.h"

namespace cavity::orders {

/// A set of edges: a bit matrix for a small graph, and a hash table for a large one.
class EdgeSet {
  public:
    EdgeSet(size_t variables, size_t expected_edges);

    bool contains(VariableId a, VariableId b) const {
        if (row_words_ == 0) return words_[slot(key(a, b))] != 0;
        return (words_[a * row_words_ + b / 64] >> b % 64 & 1) != 0;
    }
    /// The edge must be new.
    void insert(VariableId a, VariableId b);

  private:
    static uint64_t key(VariableId a, VariableId b) {
        return uint64_t{std::max(a, b)} << 32 | std::min(a, b);
    }
    size_t slot(uint64_t key) const;

    size_t row_words_ = 0;
    size_t size_ = 0;
    std::vector<uint64_t> words_;
};

/// A graph under elimination, which knows how many edges eliminating each variable would add.
///
/// Those counts follow each new edge through the neighbours of its smaller end, so a hub costs no more than
/// its edges.
class FillGraph {
  public:
    struct Vertex {
        double fill = 0;           ///< Pairs of neighbours that are not joined.
        double weighted_fill = 0;  ///< The same, each counted by the product of its cardinalities.
        double neighbour_states = 0;
        uint32_t degree = 0;
        State states;
        /// Its list of neighbours, from which those eliminated are removed only when it is read.
        size_t first;
        uint32_t listed = 0, capacity;
        bool eliminated = false, changed = false, is_postponed = false;
    };

    explicit FillGraph(const InteractionGraph& graph);

    size_t size() const { return vertices_.size(); }
    const Vertex& operator[](VariableId variable) const { return vertices_[variable]; }
    /// The entries of the table on a variable and its neighbours.
    double clique_entries(VariableId variable);
    /// Joins its neighbours and removes it. Returns the variables whose counts changed.
    std::span<const VariableId> eliminate(VariableId variable);
    /// Removes it without joining them, as conditioning on it does. Returns the same.
    std::span<const VariableId> hold(VariableId variable);
    /// Valid until the graph changes.
    std::span<const VariableId> neighbours(VariableId variable);
    /// A measure of the time spent so far.
    size_t steps() const { return steps_; }

  private:
    void start_change(VariableId variable);
    void join(VariableId a, VariableId b);
    void note_change(VariableId variable);

    std::vector<Vertex> vertices_;
    std::vector<VariableId> lists_;
    EdgeSet edges_;
    std::vector<VariableId> clique_, changed_;
    size_t steps_ = 0;
};

}  // namespace cavity::orders
