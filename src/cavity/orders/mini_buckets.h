#pragma once

// Elimination with bounded tables (Dechter and Rish, 2003). A variable's *bucket* holds the tables in which
// it is the first to go. Where their product would be too large, they are parted into mini-buckets, each of
// which eliminates the variable by itself and sends its own message on.

#include "cavity/orders/interaction_graph.h"

namespace cavity::orders {

/// The structure alone. Mini-buckets are numbered in the order of their variables' turns.
struct MiniBuckets {
    static constexpr uint32_t kNone = ~uint32_t{0};

    /// No mini-bucket has more than `most_entries`, unless one of its scopes does.
    MiniBuckets(std::span<const State> cardinalities, const Lists<VariableId>& scopes,
                std::span<const VariableId> order, double most_entries);

    size_t size() const { return variables.size(); }

    std::vector<uint32_t> bucket_starts{0};  ///< The first mini-bucket of each turn. Each has at least one.
    Lists<VariableId> variables;             ///< In elimination order, so the one that goes is the first.
    std::vector<double> entries;
    std::vector<uint32_t> parents;  ///< Who gets each one's message; `kNone` where that is a constant.
    std::vector<uint32_t> homes;    ///< The mini-bucket that holds each scope, or `kNone` if it is empty.
};

}  // namespace cavity::orders
