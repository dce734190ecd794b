#pragma once

// The kernel that decodes frames. A block holds two frames in int8 or one in float, and a lane takes the next
// frame from a queue as soon as its own ends.

#include "cavity/codes/ldpc/frame_run.h"
#include "cavity/codes/ldpc/gpu/block_program.h"

namespace cavity::codes {

/// A list on the card.
struct PlaceList {
    const uint32_t* places;
    uint32_t count;
};

/// The `DecodingGraph` and its `BlockProgram`, on the card.
struct GpuCode {
    uint32_t size;
    uint64_t size_reciprocal;  ///< 2^63 / `size`, rounded up.
    uint32_t belief_count, certain_place, hole_edge, hole_row;
    uint32_t step_count, edge_count;
    const BlockStep* steps;
    const BlockEdge* edges;
    const BlockEdge* homes;  ///< Null if they equal the edges.
    PlaceList received, punctured, known, information;
};

/// Frames on the card, a row for each. The numbers have the rule's type.
struct GpuFrames {
    uint32_t count;
    FrameRun* runs;  ///< The kernel leaves each as it stood at its last look.
    void* inputs;    ///< One for each place that is received.
    void* beliefs;   ///< The kernel writes one for each bit of the message.
};

struct FrameRooms {
    cuda::Room beliefs, previous;
    cuda::Room steps, edges;  ///< If these are shared, the block copies the program there.
};

struct FrameArguments {
    GpuCode code;
    LdpcRule rule;
    MinSumSizes large_checks, small_checks;
    FrameRooms rooms;
    cuda::BlockMemory memory;
    GpuFrames frames;
    uint32_t* next_frame;
    const volatile uint32_t* cancelled;
};

cuda::Kernel<FrameArguments> frame_kernel(const LdpcRule& rule, const FrameRooms& rooms);

}  // namespace cavity::codes
