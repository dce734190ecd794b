#pragma once

#include "cavity/codes/trellis/trellis.h"

namespace cavity::codes {

/// Encodes eight bits at a time. The code is linear, so what they send, and the state that they lead to, are
/// the sum of one table's row for those bits and another's for the state before them.
class TrellisEncoder {
  public:
    explicit TrellisEncoder(Trellis trellis);

    const Trellis& trellis() const { return trellis_; }
    /// Starts in state 0, adds what `bits` send to `word` modulo 2, and returns the final state.
    uint32_t add_message(std::span<const uint8_t> bits, uint8_t* word) const;
    /// Likewise for the m steps that shift zeros in, and so lead from `state` to 0.
    void add_tail(uint32_t state, uint8_t* word) const;

  private:
    /// For each row, the eight steps' outputs at a byte each, and the state after them.
    struct Table {
        std::vector<uint64_t> outputs;
        std::vector<uint16_t> states;
    };
    void add_row(uint32_t state, uint32_t bits, Table& table) const;
    uint32_t add_branch(uint32_t branch, uint8_t* word) const;

    Trellis trellis_;
    Table by_bits_, by_state_;
};

}  // namespace cavity::codes
