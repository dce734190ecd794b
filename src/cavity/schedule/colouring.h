#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cavity::schedule {

/// Greedily colours links, one after another, so that those which share a node differ.
///
/// There are at most 32 colours, as each costs a pass. Links that find none free get them in rotation.
class LinkColouring {
  public:
    explicit LinkColouring(size_t nodes) : used_(nodes, 0) {}

    template <typename Nodes>
    uint32_t colour(const Nodes& nodes) {
        uint32_t taken = 0;
        for (const auto node : nodes) taken |= used_[node];
        const uint32_t colour = taken == ~uint32_t{0} ? overflow_++ % 32 : std::countr_one(taken);
        for (const auto node : nodes) used_[node] |= uint32_t{1} << colour;
        return colour;
    }

  private:
    std::vector<uint32_t> used_;
    uint32_t overflow_ = 0;
};

}  // namespace cavity::schedule
