#pragma once

// On a graph whose cycles flip no observable, a correction's class depends only on where its paths end. The
// edges to the boundary then fall into *sides*, such as the two rough edges of a surface code, and a logical
// operator is a path from one side to another. Gather a side's edges at a new check, and ask for the parity
// that the correction does not give it: matching then finds the lightest rival exactly. Its excess weight is
// known as the complementary gap.

#include <optional>

#include "cavity/matching/matching_graph.h"
#include "cavity/syndrome/polish.h"

namespace cavity::syndrome {

/// A graph in which one side of each connected part ends at a new check.
struct SidedGraph {
    /// The new checks follow the old. Each also has an *escape* to the boundary, after the old columns, for a
    /// shot whose priors forbid every rival.
    BinaryMatrix checks;
    matching::MatchingGraph graph;
};

/// Enough such graphs that every rival changes the parity at a new check of one of them. Returns nothing
/// unless the matrix is a graph with a few sides.
std::optional<std::vector<SidedGraph>> find_sides(const SearchGraph& graph);

}  // namespace cavity::syndrome
