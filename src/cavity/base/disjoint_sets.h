#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace cavity {

/// Union-find with path halving. A set is named by its least member.
class DisjointSets {
  public:
    explicit DisjointSets(size_t count = 0) { reset(count); }

    void reset(size_t count) {
        parents_.resize(count);
        std::iota(parents_.begin(), parents_.end(), 0);
    }

    /// Adds a set whose one member is the next number.
    void add() { parents_.push_back(parents_.size()); }

    uint32_t find(uint32_t member) {
        while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
        return member;
    }

    /// Returns the name of the union.
    uint32_t join(uint32_t a, uint32_t b) {
        a = find(a);
        b = find(b);
        return a < b ? parents_[b] = a : parents_[a] = b;
    }

  private:
    std::vector<uint32_t> parents_;
};

}  // namespace cavity
