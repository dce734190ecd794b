#pragma once

#include "cavity/parity/bits.h"

namespace cavity::parity {

/// A linear hash: the fingerprint of a sum of vectors over GF(2) is the XOR of their fingerprints.
inline uint64_t fingerprint(std::span<const uint32_t> rows) {
    uint64_t sum = 0;
    for (const uint32_t row : rows) sum ^= scramble(row);
    return sum;
}

/// Finds the columns of a matrix by fingerprint. Different columns can share one, so callers confirm a match.
class ColumnIndex {
  public:
    static constexpr uint32_t kAbsent = ~uint32_t{0};

    /// Adds the next column.
    void add(uint64_t fingerprint);

    uint64_t fingerprint_of(uint32_t column) const { return fingerprints_[column]; }

    /// Most searches fail, and this tells nearly all of those, without a branch.
    bool may_hold(uint64_t fingerprint) const {
        return (filter_bits(fingerprint) & ~filters_[fingerprint & (heads_.size() - 1)]) == 0;
    }

    /// A column with this fingerprint for which `confirm(column)` holds, or `kAbsent`.
    template <typename Confirm>
    uint32_t find(uint64_t fingerprint, const Confirm& confirm) const {
        const size_t bucket = fingerprint & (heads_.size() - 1);
        if (!may_hold(fingerprint)) return kAbsent;
        for (uint32_t column = heads_[bucket]; column != kAbsent; column = next_[column]) {
            if (fingerprints_[column] == fingerprint && confirm(column)) return column;
        }
        return kAbsent;
    }

  private:
    static uint32_t filter_bits(uint64_t fingerprint) { return 1U << (fingerprint >> 59); }
    void link(uint32_t column);

    std::vector<uint64_t> fingerprints_;
    std::vector<uint32_t> next_;
    std::vector<uint32_t> heads_{kAbsent};
    std::vector<uint32_t> filters_{0};
};

}  // namespace cavity::parity
