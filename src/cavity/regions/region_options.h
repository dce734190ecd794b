#pragma once

#include <array>
#include <optional>
#include <vector>
#include "cavity/graph/names.h"

namespace cavity {

enum class RegionKind { automatic, join_graph, strips, loops, bethe };
constexpr auto names_of(RegionKind) {
    return std::array{"auto", "join-graph", "strips", "loops", "bethe"};
}

enum class RegionSolver {
    automatic,  ///< The double loop, but on join graphs and Bethe regions only if message passing fails.
    message_passing,
    double_loop,
};
constexpr auto names_of(RegionSolver) {
    return std::array{"auto", "message-passing", "double-loop"};
}

/// The options that generalised BP has in addition to those of BP.
struct RegionOptions {
    RegionKind region_kind = RegionKind::automatic;
    size_t loop_length = 4;
    std::optional<size_t> region_entries;
    RegionSolver region_solver = RegionSolver::automatic;
    /// Your own clusters for the cluster variation method. With the kind `loops`, they join the short loops.
    std::vector<std::vector<VariableId>> regions;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("region_kind", region_kind, "The regions of gbp, where none are given");
        visit("loop_length", loop_length, "The most variables on a loop that becomes a region");
        visit("region_entries", region_entries,
              "The most entries of a region's table (default: what the limits allow)");
        visit("region_solver", region_solver, "How gbp seeks its beliefs; the double loop always converges");
    }
    void check() const;
};

}  // namespace cavity
