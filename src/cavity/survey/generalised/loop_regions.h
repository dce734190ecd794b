#pragma once

#include "cavity/base/budget.h"
#include "cavity/survey/generalised/cover_problem.h"

namespace cavity::survey {

/// Clusters of edges that account for the short loops of a problem.
///
/// A loop's cluster needs only the loop's own edges, since the rest of a node depends on the loop through two
/// of them. Loops that share edges form a *tangle*. If they were all regions, an entropy that they share
/// would be counted once for each. So a tangle gets the cliques of its junction tree, or if those are too
/// large, its shortest loops that are no sum of others.
struct LoopRegions {
    std::vector<std::vector<uint32_t>> clusters;
    /// By end: a name for the ends of its node that loops tie to it. They must share a table.
    std::vector<uint32_t> groups;
    size_t loops = 0;
    size_t loops_left_out = 0;  ///< For want of room in a table.

    /// Takes the loops of up to `longest` edges, the shortest first, while no table passes `most_entries`.
    LoopRegions(const CoverProblem& problem, size_t longest, std::optional<size_t> most_entries,
                Budget& budget);
};

}  // namespace cavity::survey
