#pragma once

// A sweep as a list of operations on whole vectors, so that one kernel serves both ways of filling a vector.
//
// *Across frames*, a lane is a frame, and a column's beliefs are one vector.
//
// *Across circulants*, a lane is a row of a block, and a block column's beliefs are a ring: Z numbers, then
// the first vector of them again, so that a load may start anywhere. A layer loads a ring at its shift and
// stores it, aligned, into a spare ring, where the next layer finds it at the difference of their shifts.
// With Z = 5 and shifts 3 and 1:
//
//     home  a b c d e | a b ...      load from 3     d e a b c
//     spare d e a b c | d e ...      load from 3     b c d e a        since 1 - 3 = 3 mod 5
//
// Either way, each belief is back at its original offset, its *home*, when a sweep ends.

#include "cavity/codes/ldpc/decoding_graph.h"
#include "cavity/parity/sweep.h"

namespace cavity::codes {

/// Offsets count numbers from the start of the beliefs. Edge e owns the e-th vector of messages.
struct SweepProgram {
    enum class Operation : uint8_t { checks, copy, merge, hide_hole, restore_hole };
    /// An operation on a range of checks, of `copies` or of `merges`.
    struct Step {
        Operation operation;
        uint32_t begin, end;
    };
    struct Move {
        uint32_t from, to;
    };
    /// Where two circulants of a layer share a block, both start from the same beliefs. The change that
    /// `edge` made is then added to the result of the other, which lies at `other`.
    struct Merge {
        uint32_t edge, other;
    };
    /// A lane of an edge that is not in the matrix.
    struct Hole {
        uint32_t check, edge, lane;
    };

    size_t width = 0;        ///< Lanes in a vector.
    size_t ring_size = 0;    ///< Across circulants: Z.
    size_t ring_stride = 0;  ///< Across circulants: the distance between rings.
    size_t belief_count = 0;
    size_t max_degree = 0;
    std::vector<Step> steps;
    Support starts{0};        ///< The first edge of each vector of checks.
    std::vector<Move> edges;  ///< Where each edge reads its belief and writes it.
    Support homes;            ///< Where each edge finds the belief that the last sweep ended with.
    std::vector<Move> copies;
    std::vector<Merge> merges;
    std::optional<Hole> hole;
};

/// The home of place p is p `width`. Needs `graph.rows_are_independent`.
SweepProgram program_across_frames(const DecodingGraph& graph, SweepSchedule schedule, size_t width);
/// The home of place p is (p / Z) `ring_stride` + p mod Z.
SweepProgram program_across_circulants(const DecodingGraph& graph, SweepSchedule schedule, size_t width);

}  // namespace cavity::codes
