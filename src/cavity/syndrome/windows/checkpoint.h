#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cavity/base/fail.h"

namespace cavity::syndrome {

/// Appends a list to a stream's checkpoint, after its length.
void write_list(const auto& list, std::vector<uint64_t>& checkpoint) {
    checkpoint.push_back(list.size());
    checkpoint.insert(checkpoint.end(), list.begin(), list.end());
}

/// Reads a checkpoint from its start, and refuses any number outside the range that the caller expects.
class CheckpointReader {
  public:
    explicit CheckpointReader(std::span<const uint64_t> checkpoint) : rest_(checkpoint) {}

    static void require(bool holds) {
        if (!holds)
            fail("this stream's saved state is damaged, or belongs to another model or other windows");
    }

    uint64_t number(uint64_t least, uint64_t most) {
        require(!rest_.empty() && rest_[0] >= least && rest_[0] <= most);
        const uint64_t read = rest_[0];
        rest_ = rest_.subspan(1);
        return read;
    }

    /// A list that ascends strictly, from `begin` up to but not including `end`.
    template <typename T>
    std::vector<T> ascending(uint64_t begin, uint64_t end) {
        std::vector<T> list(number(0, rest_.size()));
        for (T& item : list) {
            require(begin < end);
            item = number(begin, end - 1);
            begin = item + uint64_t{1};
        }
        return list;
    }

    bool at_end() const { return rest_.empty(); }

  private:
    std::span<const uint64_t> rest_;
};

}  // namespace cavity::syndrome
