#pragma once

#include "cavity/pairwise/field.h"

namespace cavity::pairwise {

/// A field's logarithms under some evidence, and a message for each edge, in rows of `Field::stride`.
///
/// Each row of a node and each table has a largest entry of 0, and all are divided by `unit`, so that any
/// scale fits a float. A state that is ruled out or is padding has -infinity in its node's row. Nothing else
/// is infinite.
template <typename T>
struct FieldValues {
    /// Those of a `PairCost`.
    struct Weights {
        T near, far;
    };

    /// The messages start at 0. Throws `ImpossibleEvidence` if a variable has no state left.
    FieldValues(const Field& field, const Evidence& evidence, size_t threads, Budget& budget);
    static double bytes(const Field& field) {
        return 1.0 * sizeof(T) * field.stride * (field.size() + field.edge_count() + field.table_rows);
    }

    /// The model's own logarithm for a sum of these.
    double log_value(double sum) const { return log_constant + unit * sum; }

    const Field& field;
    double unit;
    double log_constant, log_magnitude;  ///< As in `Field`, with what the nodes' rows have lost.
    Buffer<T> nodes;
    Buffer<Weights> weights;  ///< By cost.
    /// A table has a row over its second variable for each state of its first, and then the reverse. A spare
    /// row lets a vector be read from any entry.
    Buffer<T> tables;
    /// Each edge's message goes the way that the last pass went.
    Buffer<T> messages;
};

}  // namespace cavity::pairwise
