#pragma once

// The kernel that runs a `SweepProgram`. Its update is that of parity/sweep.h with a zero syndrome.
// Its arithmetic changes only together with its twin in gpu/checks.cuh.

#include "cavity/codes/ldpc/numbers.h"
#include "cavity/codes/ldpc/sweep_program.h"

namespace cavity::codes {

constexpr size_t kLargestSmallCheck = 4;

struct LdpcRule {
    LlrType type;
    CheckRule check_rule;
    SweepSchedule schedule;
    float steps_per_nat = 1;
    float scaling = 1;
    float offset = 0;              ///< In nats.
    float small_check_offset = 0;  ///< The offset for checks up to degree `kLargestSmallCheck`.
};

/// Min-sum's largest size and its offset, in the units of the rule's `type`.
struct MinSumSizes {
    float limit, offset;
};

inline MinSumSizes min_sum_sizes(const LdpcRule& rule, float offset_in_nats) {
    if (rule.type == LlrType::float32) return {kLargestFloatMessage, offset_in_nats};
    const float offset = std::min(std::round(offset_in_nats * rule.steps_per_nat), 127.0F);
    // The limit applies before the corrections, so it is raised to leave the largest message as it is.
    return {std::min((kLargestInt8Message + offset) / rule.scaling, 127.0F), offset};
}

/// The memory of a sweep. The pointers are to aligned arrays of the rule's `type`.
struct LdpcState {
    void* beliefs;
    void* messages;
    void* scratch;  ///< Room for 3 `max_degree` vectors.
    /// LLRs that will soon be read. A sweep prefetches some while it computes, and drops those from the span.
    std::span<const float> upcoming;
};

/// The number of lanes of this type in the processor's vectors.
size_t ldpc_vector_width(LlrType type);

/// Updates every check once. The `fresh` lanes hold new frames, so their old messages are read as zero.
void run_sweep(const SweepProgram& program, const LdpcRule& rule, LdpcState& state, parity::LaneMask fresh);

/// Returns those of `lanes` whose hard decisions satisfy every check. A program across circulants holds one
/// frame, so it returns either `lanes` or 0.
parity::LaneMask find_codewords(const SweepProgram& program, LlrType type, const void* beliefs,
                                parity::LaneMask lanes);

}  // namespace cavity::codes
