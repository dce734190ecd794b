#include "cavity/parity/cluster.h"

#include <algorithm>

#include "cavity/base/limits.h"

namespace cavity::parity {

namespace {

/// Sets in `words` the ones of `part`, each moved up by `offset` places.
void place_bits(uint64_t* words, std::span<const uint64_t> part, size_t offset) {
    words += offset / 64;
    for (size_t w = 0; w < part.size(); ++w) {
        words[w] |= part[w] << (offset % 64);
        if (const uint64_t spill = part[w] >> 1 >> (63 - offset % 64)) words[w + 1] |= spill;
    }
}

}  // namespace

void Cluster::clear() {
    // Another cluster may be the large one next time, so only small ones keep their memory.
    if (stride_ > 1) *this = {};
    rows_.clear();
    pivots_.clear();
    pivot_slots_.clear();
    units_.clear();
    target_.clear();
    has_pivot_.clear();
}

void Cluster::grow_to(size_t slots) {
    const size_t words = (slots + 63) / 64;
    if (words > stride_) {
        // An odd stride keeps the same word of successive images out of each other's cache sets.
        const size_t stride = (words + words / 4) | 1;
        require_memory(512.0 * stride * stride, "Gaussian elimination on this check matrix");
        std::vector<uint64_t> units;
        units.reserve(64 * stride * stride);
        units.resize(size() * stride);
        for (size_t slot = 0; slot < size(); ++slot)
            std::ranges::copy(unit_image(slot), &units[slot * stride]);
        units_ = std::move(units);
        stride_ = stride;
    }
    units_.resize(slots * stride_);
    target_.resize(words);
    has_pivot_.resize(words);
}

void Cluster::add_row(uint32_t row, bool is_in_target) {
    const size_t slot = size();
    grow_to(slot + 1);
    rows_.push_back(row);
    pivots_.push_back(kNone);
    units_[slot * stride_ + slot / 64] = uint64_t{1} << (slot % 64);
    target_[slot / 64] |= uint64_t{is_in_target} << (slot % 64);
}

void Cluster::absorb(Cluster& other) {
    const size_t offset = size();
    grow_to(offset + other.size());
    rows_.insert(rows_.end(), other.rows_.begin(), other.rows_.end());
    pivots_.insert(pivots_.end(), other.pivots_.begin(), other.pivots_.end());
    for (const uint32_t slot : other.pivot_slots_) pivot_slots_.push_back(offset + slot);
    for (size_t slot = 0; slot < other.size(); ++slot)
        place_bits(&units_[(offset + slot) * stride_], other.unit_image(slot), offset);
    place_bits(target_.data(), other.target_, offset);
    place_bits(has_pivot_.data(), other.has_pivot_, offset);
    other.clear();
}

void Cluster::add_pivot(uint32_t column, Image& image) {
    const uint32_t slot = first_free_slot(image);
    // Add the slot's row to every other row in which the column has a one. A unit without a pivot is still
    // its own image, so only those with pivots can have this bit.
    const size_t word = slot / 64;
    const uint64_t bit = uint64_t{1} << (slot % 64);
    image[word] ^= bit;
    has_pivot_[word] |= bit;
    pivots_[slot] = column;
    pivot_slots_.push_back(slot);
    // The units that have the bit are listed first, to avoid a branch that would be unpredictable.
    affected_.resize(pivot_slots_.size() + 1);
    uint32_t* end = affected_.data();
    const uint64_t* words_at_slot = &units_[word];
    const size_t stride = stride_;
    for (const uint32_t other : pivot_slots_) {
        *end = other;
        end += (words_at_slot[other * stride] & bit) != 0;
    }
    const std::span<const uint64_t> term = image;
    for (const uint32_t other : std::span(affected_.data(), end)) add_words(&units_[other * stride], term);
    if (target_[word] & bit) add_words(target_.data(), term);
}

uint32_t Cluster::first_free_slot(const Image& image) const {
    for (size_t w = 0; w < image.size(); ++w) {
        if (const uint64_t free = image[w] & ~has_pivot_[w]) return 64 * w + std::countr_zero(free);
    }
    return kNone;
}

void Cluster::add_columns_of(const Image& image, Support& columns) const {
    for (size_t w = 0; w < image.size(); ++w)
        for_each_one(image[w], [&](uint32_t bit) { columns.push_back(pivots_[64 * w + bit]); });
}

}  // namespace cavity::parity
