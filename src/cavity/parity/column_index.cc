#include "cavity/parity/column_index.h"

#include <utility>

namespace cavity::parity {

void ColumnIndex::add(uint64_t fingerprint) {
    const uint32_t column = fingerprints_.size();
    if (column == heads_.size()) {
        heads_.assign(2 * heads_.size(), kAbsent);
        filters_.assign(heads_.size(), 0);
        for (uint32_t earlier = 0; earlier < column; ++earlier) link(earlier);
    }
    fingerprints_.push_back(fingerprint);
    next_.emplace_back();
    link(column);
}

void ColumnIndex::link(uint32_t column) {
    const size_t bucket = fingerprints_[column] & (heads_.size() - 1);
    next_[column] = std::exchange(heads_[bucket], column);
    filters_[bucket] |= filter_bits(fingerprints_[column]);
}

}  // namespace cavity::parity
