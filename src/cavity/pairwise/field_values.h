#pragma once

#include "cavity/pairwise/field.h"

namespace cavity::pairwise {

/// A field's logarithms under some evidence, and a message for each edge, in rows of `Field::stride`.
///
/// Each row of a node and each table has a largest entry of 0, and all are divided by `unit`, so that any
/// scale fits a float. A state that is ruled out or is padding has -infinity in its node's row. Nothing else
/// is infinite: a zero in a pair is a large cost, under which a bound holds all the more.
template <typename T>
class FieldValues {
  public:
    /// Those of a `PairCost`.
    struct Weights {
        T near, far;
    };

    /// It has no messages yet. Throws `ImpossibleEvidence` if a variable has no state left.
    FieldValues(const Field& field, const Evidence& evidence, size_t threads, Budget& budget);
    static double bytes(const Field& field) {
        return 1.0 * sizeof(T) * field.stride * (field.size() + field.edge_count() + field.table_rows);
    }

    void clear_messages(size_t threads);

    /// The model's own logarithm for a sum of these.
    double log_value(double sum) const { return log_constant + unit * sum; }

    /// An edge's logarithm, at the states of a node and of the neighbour at the end of its link.
    double log_weight(Field::Link link, State own, State other) const {
        if (link.kind == PotentialKind::table)
            return table_rows(link, link.is_second)[own * field.stride + other];
        const auto [near, far] = weights[link.cost];
        if (link.kind == PotentialKind::potts) return own == other ? near : far;
        return std::max<double>(near * factors::distance(link.kind, 1.0 * own - other), far);
    }
    double log_weight(std::span<const State> states) const;
    /// The rows of a table for the states of one of its variables.
    const T* table_rows(Field::Link link, bool of_second) const {
        const auto& [first, heights] = field.tables[link.cost];
        return tables.data() + (first + (of_second ? heights[0] : 0)) * field.stride;
    }

    const Field& field;
    double unit;
    double log_constant, log_magnitude;  ///< As in `Field`, with what the nodes' rows have lost.
    Buffer<T> nodes;
    Buffer<Weights> weights;  ///< One pair for each of `Field::costs`.
    /// A table has a row over its second variable for each state of its first, and then the reverse.
    Buffer<T> tables;
    /// Each edge's message goes the way that the last pass went.
    Buffer<T> messages;

  private:
    void write_nodes(const Evidence& evidence, size_t threads, Budget& budget);
    void write_pairs(size_t threads, Budget& budget);
};

}  // namespace cavity::pairwise
