#pragma once

// A sweep as a list of steps for the threads of a block, with a thread for each check.
//
// Layers that share no column may run together, so each goes to the earliest *level* that keeps the order of
// the sweep. The layers of one level and one degree make a step, and a barrier ends the level.
//
// Where two circulants of a layer share a column, the second works on a spare copy of it, and its change is
// merged afterwards. A hole is shown a certain zero while its layer runs.

#include "cavity/codes/ldpc/decoding_graph.h"
#include "cavity/cuda/kernel.h"

namespace cavity::codes {

/// Row r of a circulant meets the place `first` + r, less the circulant's size from the row `wrap` on.
struct alignas(8) BlockEdge {
    uint32_t first, wrap;
    bool operator==(const BlockEdge&) const = default;
};

struct alignas(16) BlockStep {
    enum Operation : uint8_t {
        checks,
        copy,    ///< Copies `count` beliefs.
        merge,   ///< Adds to the column `to` what its copy `from` has gained over the next spare column.
        forget,  ///< Zeroes the message of the row `from`.
    };

    cuda::Room messages;  ///< Those of a `merge` or a `forget` are its layer's.
    uint32_t count, degree;
    uint32_t
        edge;  ///< Where the step's edges begin; for a `merge` or a `forget`, the edge's place in its layer.
    uint32_t first_thread;
    uint32_t from, to;
    uint32_t shift;  ///< Of the circulant that is merged.
    Operation operation;
    bool ends_level;

    /// A warp's messages on one edge lie together.
    constexpr uint32_t message_of(uint32_t check, uint32_t e) const {
        return (check / cuda::kWarpSize * degree + e) * cuda::kWarpSize + check % cuda::kWarpSize;
    }
    constexpr uint32_t message_count() const {
        return (count + cuda::kWarpSize - 1) / cuda::kWarpSize * cuda::kWarpSize * degree;
    }
};

struct BlockProgram {
    static constexpr uint32_t kMostThreads = 768, kNoEdge = ~uint32_t{0};

    /// The steps' rooms are left to the caller.
    explicit BlockProgram(const DecodingGraph& graph);

    uint32_t threads;
    uint32_t belief_count;   ///< The places, and then the spare ones.
    uint32_t certain_place;  ///< This spare place must hold a certain zero.
    uint32_t hole_edge = kNoEdge, hole_row = 0;
    std::vector<BlockStep> steps;
    std::vector<BlockEdge> edges;
    std::vector<BlockEdge> homes;  ///< As `edges`, but never on a spare copy.
};

}  // namespace cavity::codes
