#pragma once

#include "cavity/codes/ldpc/index_map.h"
#include "cavity/codes/ldpc/triangulation.h"

namespace cavity::codes {

/// Back-substitution as a fixed list of additions. Each bit of a word belongs to another frame, and additions
/// along a circulant are joined into runs.
class LdpcEncoder {
  public:
    /// `places` orders the columns so that circulants are contiguous.
    LdpcEncoder(const LdpcDefinition& code, const Triangulation& triangulation,
                std::span<const uint32_t> places);

    void encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const;

    /// x[target + i] += x[source + i] for i below `count`.
    struct Addition {
        uint32_t target, source, count;
    };

    // A GPU encodes from these; `solve` shows their use.
    size_t column_count() const { return column_count_; }
    std::span<const Addition> message_additions() const { return message_additions_; }
    std::span<const Addition> parity_additions() const { return parity_additions_; }
    std::span<const uint32_t> gap_places() const { return gap_places_; }
    std::span<const uint64_t> gap_inverse() const { return gap_inverse_; }

  private:
    template <typename Word>
    void encode_slices(std::span<const uint8_t> messages, std::span<uint8_t> words) const;
    template <typename Word>
    void solve(std::vector<Word>& x, std::vector<Word>& trial) const;

    size_t k_, n_;
    size_t column_count_;  ///< x holds the columns, and then the sums of the gap's rows.
    IndexMap from_message_, to_word_;
    std::vector<Addition> message_additions_, parity_additions_;
    Support gap_places_;
    std::vector<uint64_t> gap_inverse_;
};

}  // namespace cavity::codes
