#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cavity::schedule {

/// A priority queue of nodes, with constant-time operations and priorities that can rise while they wait.
///
/// Priorities are told apart only by their power of two. From `kNodesForRounds` nodes on, those of the
/// highest power make a *round*, which is handed out whole and in ascending order, so that it reads memory as
/// a sweep does. With fewer nodes a round is one node, which converges more often.
class ResidualQueue {
  public:
    static constexpr size_t kNodesForRounds = size_t{1} << 14;

    explicit ResidualQueue(size_t nodes) : levels_(nodes, kAbsent), places_(nodes) {}

    bool empty() const { return size_ == 0; }
    /// Queues a node, or lifts it if it waits with a lower priority.
    void raise(uint32_t node, float priority) {
        const uint32_t exponent = std::bit_cast<uint32_t>(priority) >> 23;
        const auto level = static_cast<uint8_t>(exponent < kInRound - 1U ? exponent + 1 : kInRound - 1);
        if (level > levels_[node]) move(node, level);
    }
    uint32_t pop();
    /// Whether the next `pop` belongs to the same round, and gives a node below this one.
    bool round_goes_on_below(uint32_t node) const { return next_ < round_.size() && round_[next_] < node; }

  private:
    static constexpr uint8_t kAbsent = 0, kInRound = 255;

    void move(uint32_t node, uint8_t level);
    void sort_round();

    std::vector<uint8_t> levels_;
    std::vector<uint32_t> places_;  ///< Each node's index among those of its level.
    std::array<std::vector<uint32_t>, kInRound> waiting_;
    std::vector<uint32_t> round_;
    size_t size_ = 0, next_ = 0;
    uint8_t top_ = kAbsent;  ///< No node waits above this level.
};

}  // namespace cavity::schedule
