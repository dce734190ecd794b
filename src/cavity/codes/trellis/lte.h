#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>
#include "cavity/codes/trellis/trellis.h"

namespace cavity::codes {

/// The 188 message lengths of the LTE turbo code, ascending.
std::vector<size_t> lte_sizes();

/// Entry i is the message bit that the second encoder takes at step i: (f1 i + f2 i^2) mod k.
/// Throws `InputError`, with the nearest sizes, unless k is one of `lte_sizes`.
std::vector<uint16_t> lte_interleaver(size_t k);

/// Both encoders of the LTE turbo code (TS 36.212, 5.1.3.2.1), as constants, so that loops over its states
/// unroll into registers.
struct LteTrellis {
    static constexpr uint32_t kFeedback = 013, kForward = 015;

    static constexpr uint32_t memory() { return 3; }
    static constexpr uint32_t states() { return 8; }
    static constexpr uint32_t input(uint32_t branch) { return tapped_bit(branch, kFeedback); }
    static constexpr uint32_t label(uint32_t branch) {
        return input(branch) | tapped_bit(branch, kForward) << 1;
    }
};

}  // namespace cavity::codes
