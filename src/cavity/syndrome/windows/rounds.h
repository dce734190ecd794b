#pragma once

#include <cstdint>
#include <vector>

namespace cavity::syndrome {

/// Cuts the detectors into consecutive rounds. Neighbouring rounds of one size take the memory of one.
class Rounds {
  public:
    /// Adds the detectors up to `end`, in rounds that are cut at `anchor` and every `size` detectors before
    /// and after it. The first and the last may be shorter.
    void add_regular(uint64_t end, uint64_t size, uint64_t anchor = 0);
    /// Adds one round that ends there, unless it would be empty.
    void add(uint64_t end);

    uint64_t count() const { return count_; }
    /// A round's first detector. Past the last round, it is the number of detectors.
    uint64_t start(uint64_t round) const;
    uint64_t round_of(uint64_t detector) const;

  private:
    struct Run {
        uint64_t first_round;
        uint64_t first_detector;
        uint64_t size;
    };

    void append(uint64_t count, uint64_t size);

    std::vector<Run> runs_;
    uint64_t count_ = 0;
    uint64_t end_ = 0;
};

}  // namespace cavity::syndrome
