#pragma once

// A sweep's checks, dealt out to the threads of a block.
//
// The block goes through the levels in *steps*. In a step, each thread takes a few edges of one check, and a
// group of adjacent threads shares the check. All threads of a warp have groups of one size and the same
// number of edges; a spare edge leads to the variable one past the last, which is certainly zero.

#include <array>

#include "cavity/parity/tanner_graph.h"

namespace cavity::parity {

/// One thread's work in one step. It is fetched a step ahead, in one piece.
struct alignas(16) CheckSlot {
    static constexpr uint32_t kHeldEdges = 9;

    std::array<uint32_t, kHeldEdges> variables;  ///< Those of its first edges.
    uint32_t check;
    uint32_t first_edge;  ///< Its further edges follow at the distance of a warp.
    /// Holds the three values below. A kernel would take bit fields apart at once, and so wait for the fetch.
    uint32_t shape;

    constexpr bool ends_level() const { return (shape & 1) != 0; }
    constexpr uint32_t group_size() const { return shape >> 1 & 63; }
    constexpr uint32_t edge_count() const { return shape >> 7; }
};

struct CheckSlots {
    static constexpr uint32_t kMostThreads = 768;

    explicit CheckSlots(const TannerGraph& graph);

    uint32_t threads;
    std::vector<CheckSlot> slots;          ///< By step, and then by thread.
    std::vector<uint32_t> edge_variables;  ///< In the order in which the messages are kept.
};

}  // namespace cavity::parity
