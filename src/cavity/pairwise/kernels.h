#pragma once

// What each pass does at the nodes of one level. A row's states lie across the lanes, except that Potts and
// truncated messages are turned to have an edge in each lane, and go through the rules of loopy BP.

#include "cavity/pairwise/field_values.h"
#include "cavity/pairwise/regions.h"

namespace cavity::pairwise {

/// Where a node stands in an induced forest: the edge to its parent, which is later, or one of these.
constexpr uint32_t kHeld = ~uint32_t{0}, kRoot = kHeld - 1;

struct Step {
    enum class Kind {
        /// TRW-S: with b_i = θ_i + Σ_j m_ji, and γ_i one over the edges on its busier side, a node sends
        ///
        ///     m_ij(x_j) = max over x_i of γ_i b_i(x_i) - m_ji(x_i) + θ_ij(x_i, x_j)
        ///
        /// to each node ahead. What normalising takes out of a pass sums to the bound.
        send_forwards,
        send_backwards,
        /// Forwards, after a backward pass: each node takes its best state, given the states behind it and
        /// the messages from ahead. The sum is the assignment's logarithm.
        decode,
        /// Forwards: each node of a forest sends its parent the maxima of its subtree, given the held nodes.
        collect,
        /// Backwards, after that: each takes its best state. The sum is the assignment's logarithm.
        trace,
        /// Over regions rather than nodes, on one thread: each takes its best single state.
        relabel,
    };

    Kind kind;
    /// Multiplies γ. Above 1, beliefs reinforce themselves and settle on an assignment, but give no bound.
    double boldness = 1;
    std::span<State> states;
    std::span<const uint32_t> forest;
    const Regions* regions = nullptr;

    Direction direction() const {
        return kind == Kind::send_backwards || kind == Kind::trace ? Direction::backwards
                                                                   : Direction::forwards;
    }
};

PassSums take_step(FieldValues<float>& values, const Step& step, NodeRange nodes);
PassSums take_step(FieldValues<double>& values, const Step& step, NodeRange nodes);

}  // namespace cavity::pairwise
