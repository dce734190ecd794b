#pragma once

// The trellis of a binary shift register with m cells and one input.
//
// A state holds the last m bits shifted in, the newest on top. A branch is a state with the next such bit
// above it, so it has m + 1 bits, which the polynomials tap: output i is the parity of branch & generator i,
// and the input bit is the parity of branch & feedback. With m = 2 and the generators 7 and 5, branch 110
// leads from state 10 to state 11 and sends 0, 1.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cavity {

constexpr uint32_t kMaxConstraintLength = 15;
constexpr size_t kMaxGenerators = 8;

constexpr uint32_t tapped_bit(uint32_t branch, uint32_t polynomial) {
    return std::popcount(branch & polynomial) & 1;
}

/// A trellis's tables by plain pointers, which a vector loop keeps in registers.
struct TrellisView {
    uint32_t state_count;
    const uint8_t *labels, *inputs;

    uint32_t states() const { return state_count; }
    uint32_t label(uint32_t branch) const { return labels[branch]; }
    uint32_t input(uint32_t branch) const { return inputs[branch]; }
};

class Trellis {
  public:
    /// The longest polynomial sets m. `feedback` = 0 means none. A generator equal to the feedback sends the
    /// input bit itself.
    explicit Trellis(std::span<const uint32_t> generators, uint32_t feedback = 0);

    uint32_t memory() const { return memory_; }
    uint32_t states() const { return 1U << memory_; }
    size_t outputs() const { return outputs_; }
    /// The bits that a branch sends, with the first in the lowest place.
    uint32_t label(uint32_t branch) const { return labels_[branch]; }
    TrellisView view() const { return {states(), labels_.data(), inputs_.data()}; }
    /// The branch that `bit` takes out of `state`.
    uint32_t branch(uint32_t state, uint32_t bit) const { return state | (bit ^ inputs_[state]) << memory_; }

  private:
    uint32_t memory_;
    size_t outputs_;
    std::vector<uint8_t> labels_, inputs_;
};

}  // namespace cavity
