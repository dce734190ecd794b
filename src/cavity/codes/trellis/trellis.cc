#include "cavity/codes/trellis/trellis.h"

#include <algorithm>

#include "cavity/base/fail.h"

namespace cavity {

Trellis::Trellis(std::span<const uint32_t> generators, uint32_t feedback) : outputs_(generators.size()) {
    if (outputs_ < 2 || outputs_ > kMaxGenerators) {
        fail("a convolutional code has 2 to {} generators, not {}", kMaxGenerators, outputs_);
    }
    const uint32_t longest = std::max(std::ranges::max(generators), feedback);
    const uint32_t length = std::bit_width(longest);
    if (length < 2) fail("a convolutional code needs memory: give a generator above 1");
    if (length > kMaxConstraintLength) {
        fail<LimitError>("the polynomial {:o} has constraint length {}, and the limit is {}", longest, length,
                         kMaxConstraintLength);
    }
    memory_ = length - 1;
    if (feedback == 0) feedback = states();
    if (feedback < states()) {
        fail(
            "the feedback {:o} must have as many binary digits as the generator {:o}, to tap the current bit",
            feedback, longest);
    }
    for (uint32_t branch = 0; branch < 2 * states(); ++branch) {
        uint8_t& label = labels_.emplace_back(0);
        for (size_t i = 0; i < outputs_; ++i) label |= tapped_bit(branch, generators[i]) << i;
        inputs_.push_back(tapped_bit(branch, feedback));
    }
}

}  // namespace cavity
