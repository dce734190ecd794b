#pragma once

// The kernel that runs a `SweepProgram`. Its update is that of parity/sweep.h with a zero syndrome.

#include "cavity/codes/ldpc/sweep_program.h"

namespace cavity {

constexpr size_t kLargestSmallCheck = 4;

struct LdpcRule {
    LlrType type;
    CheckRule check_rule;
    SweepSchedule schedule;
    float steps_per_nat = 1;
    float scaling = 1;
    float offset = 0;              ///< In nats.
    float small_check_offset = 0;  ///< The same, for checks up to degree `kLargestSmallCheck`.
};

/// Aligned arrays of the rule's type.
struct LdpcState {
    void* beliefs;
    void* messages;
    void* scratch;  ///< Room for 3 `max_degree` vectors.
    /// LLRs that will soon be read. A sweep fetches some while it computes, and drops those from the span.
    std::span<const float> upcoming;
};

/// Lanes in this processor's vectors.
size_t ldpc_vector_width(LlrType type);

/// The `fresh` lanes take their messages as zero.
void run_sweep(const SweepProgram& program, const LdpcRule& rule, LdpcState& state, LaneMask fresh);

/// Across frames: those of `lanes` in which the signs of the beliefs meet every check. Across circulants:
/// `lanes` if they do, and else none.
LaneMask find_codewords(const SweepProgram& program, LlrType type, const void* beliefs, LaneMask lanes);

}  // namespace cavity
