#pragma once

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", 2011).
// Each block of four words is a function of (seed, stream, block), so a row of a batch that draws from the
// stream with its own index gets the same numbers whichever thread runs it, and on every processor.

#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace cavity {

/// Fills `words` from consecutive blocks. The key is `seed`; the counter is `first_block`, then `stream`.
void philox(uint64_t seed, uint64_t stream, uint64_t first_block, std::span<uint32_t> words);

/// One stream, read in order.
class RandomStream {
  public:
    RandomStream(uint64_t seed, uint64_t stream) : seed_(seed), stream_(stream) {}

    uint32_t bits32() {
        if (used_ == words_.size()) {
            philox(seed_, stream_, next_block_, words_);
            next_block_ += words_.size() / 4;
            used_ = 0;
        }
        return words_[used_++];
    }
    uint64_t bits64() {
        const uint64_t low = bits32();
        return low | uint64_t{bits32()} << 32;
    }
    /// A multiple of 2^-53 in [0, 1).
    double uniform() { return static_cast<double>(bits64() >> 11) * 0x1p-53; }
    /// An integer in [0, count), with a bias below 2^-32.
    uint32_t below(uint32_t count) { return static_cast<uint32_t>((__uint128_t{bits64()} * count) >> 64); }
    /// Fisher and Yates's. `std::shuffle` differs between standard libraries.
    void shuffle(auto& items) {
        for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
    }

  private:
    uint64_t seed_, stream_, next_block_ = 0;
    std::array<uint32_t, 128> words_;
    size_t used_ = words_.size();
};

}  // namespace cavity
