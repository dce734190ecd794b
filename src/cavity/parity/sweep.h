#pragma once

// One sweep of belief propagation on a Tanner graph, with an independent problem in each lane of a vector.
//
// A belief M is an LLR, ln P(0)/P(1), and mu is a check's last message to a variable. For each check in turn:
//
//     q = M - mu        r = the check rule on the other q and the syndrome bit
//
// On the layered schedule M becomes q + r at once; on the flooding schedule the r are summed apart, for the
// next sweep. mu records the amount that was really added, so that saturation never turns into a bias.
//
// With memory (Mueller et al. 2025), each sweep first replaces a variable's prior l by the
// bias l + gamma (M - l), where the strength gamma may differ between variables and between lanes.
//
// The arithmetic here changes only together with its twin in gpu/sweep.cuh.

#include <algorithm>
#include <array>
#include <cmath>

#include "cavity/parity/bits.h"
#include "cavity/parity/check_tiles.h"
#include "cavity/parity/sweep_options.h"
#include "cavity/parity/tanner_graph.h"

namespace cavity::parity {

/// Stands for an infinite float32 LLR. No sum of messages moves it, and differences with it are never NaN.
constexpr float kCertainLlr = 1e30F;

struct SweepRule {
    LlrType type = LlrType::float32;
    CheckRule check_rule = CheckRule::min_sum;
    SweepSchedule schedule = SweepSchedule::layered;
    float units_per_nat = 1;   ///< An LLR is stored multiplied by this. Only min-sum is indifferent to it.
    float max_message = 1000;  ///< In stored units. Sum-product always reaches 80, and is quickest there.
    float scaling = 1;         ///< Min-sum's normalisation, in (0, 1].
    float least_prior = 0;     ///< A prior nearer to zero is raised to this size, in stored units.
    bool memory = false;
    float trend_decay = 0;  ///< If positive (float32 only), each sweep sets trend = decay trend + M.

    /// A prior as it is stored.
    float units_of(float llr) const {
        const float most = type == LlrType::int8 ? 127 : kCertainLlr;
        const float units = std::copysign(std::clamp(std::abs(llr) * units_per_nat, least_prior, most), llr);
        return type == LlrType::int8 ? static_cast<float>(std::lrint(units)) : units;
    }
    float nats_of(float units) const {
        return units * (std::abs(units) < kCertainLlr ? 1 / units_per_nat : INFINITY);
    }
};

/// Memory strengths, spread evenly over [low, high] within (-1, 1). `key` fixes which variable draws which.
///
/// A variable's gamma is centre + spread u in 1.15 fixed point, where u = multiplier salt mod 2^16 is uniform
/// in [-1, 1).
struct MemoryStrengths {
    float low = 0;
    float high = 0;
    uint64_t key = 0;

    int16_t centre() const { return fixed_point((low + high) / 2); }
    int16_t spread() const { return fixed_point((high - low) / 2); }
    constexpr int16_t multiplier() const { return static_cast<int16_t>(scramble(key) | 1); }
    static int16_t salt(size_t variable) { return static_cast<int16_t>(scramble(variable) | 1); }

  private:
    static int16_t fixed_point(float x) { return std::clamp<long>(std::lrint(x * 0x1p15F), -32767, 32767); }
};

/// A bit for each lane of a block.
using LaneMask = uint64_t;
constexpr size_t kMaxBlockLanes = 64;

/// A variable that some lanes decide to be one.
struct LaneOnes {
    uint32_t cell;
    LaneMask lanes;
};

/// Each array holds a vector of the rule's type for each variable or edge.
struct SweepArrays {
    const void* priors;  ///< One number for each cell, unless `lane_priors`.
    bool lane_priors;
    void* messages;
    void* beliefs;
    void* previous;  ///< Flooding only: the beliefs that the checks read.
    void* biases;    ///< Memory only.
    void* trends;
    void* scratch;              ///< Room for 3 `max_check_degree` vectors.
    const LaneMask* syndromes;  ///< For each check.
    const int16_t* salts;       ///< One number for each cell.
};

/// The state of one vector of lanes.
struct SweepBlock : SweepArrays {
    size_t width;
    /// If set, the width is `CheckTiles::kLanes`, each lane has its own priors, the beliefs have a vector for
    /// each place, and the messages have one for each slot.
    const CheckTiles* tiles;
    LaneMask fresh;      ///< Lanes whose beliefs start again from the priors.
    LaneMask restarted;  ///< Lanes whose messages start again from zero. Includes `fresh`.
    std::array<int16_t, kMaxBlockLanes> centres, spreads, multipliers;  ///< See `MemoryStrengths`.
};

/// The narrowest block that holds `lanes` lanes on this processor, or else the widest.
size_t block_width(LlrType type, size_t lanes);

/// Whether a block with this rule may be tiled on this processor.
bool can_tile(const SweepRule& rule);

/// Sweeps once, lists the variables whose belief is negative in some lane, and returns their number.
/// `ones` needs room for one entry more than there are variables.
size_t sweep_block(const TannerGraph& graph, const SweepRule& rule, const SweepBlock& block, LaneOnes* ones);

}  // namespace cavity::parity
