#include "cavity/parity/elimination.h"

#include <algorithm>

#include "cavity/base/limits.h"

namespace cavity {

namespace {

void add_words(uint64_t* __restrict sum, const uint64_t* __restrict term, size_t count) {
    for (size_t w = 0; w < count; ++w) sum[w] ^= term[w];
}

}  // namespace

void Elimination::reset(std::span<const uint32_t> target) {
    for (const uint32_t row : rows_) slots_[row] = kNone;
    rows_.clear();
    pivots_.clear();
    rank_ = 0;
    components_.reset(0);
    units_.clear();
    target_.clear();
    has_pivot_.clear();
    meet(target);
    for (size_t slot = 0; slot < target.size(); ++slot) target_[slot / 64] |= uint64_t{1} << (slot % 64);
}

void Elimination::meet(std::span<const uint32_t> rows) {
    for (const uint32_t row : rows) {
        if (slots_[row] != kNone) continue;
        const size_t slot = rows_.size();
        if (slot == 64 * stride_) widen();
        slots_[row] = slot;
        rows_.push_back(row);
        pivots_.push_back(kNone);
        components_.add();
        if (slot == pivot_slots_.size()) pivot_slots_.emplace_back();
        pivot_slots_[slot].clear();
        target_.resize(slot / 64 + 1);
        has_pivot_.resize(slot / 64 + 1);
        units_.resize(units_.size() + stride_);
        unit_image(slot)[slot / 64] = uint64_t{1} << (slot % 64);
    }
}

void Elimination::widen() {
    // An odd stride keeps the same word of successive images out of each other's cache sets.
    const size_t stride = std::min(2 * stride_, slots_.size() / 64 + 1) | 1;
    require_memory(512.0 * stride * stride, "Gaussian elimination on this check matrix");
    std::vector<uint64_t> units(slot_count() * stride);
    for (size_t slot = 0; slot < slot_count(); ++slot)
        std::copy_n(unit_image(slot), stride_, &units[slot * stride]);
    units_ = std::move(units);
    stride_ = stride;
}

void Elimination::find_image(std::span<const uint32_t> rows, Image& image) const {
    image.assign(target_.size(), 0);
    for (const uint32_t row : rows) add_words(image.data(), &units_[slots_[row] * stride_], image.size());
}

Support& Elimination::join_components(std::span<const uint32_t> rows) {
    uint32_t joined = components_.find(slots_[rows[0]]);
    for (const uint32_t row : rows) {
        const auto [kept, absorbed] = std::minmax({joined, components_.find(slots_[row])});
        if (kept == absorbed) continue;
        joined = components_.join(kept, absorbed);
        Support& all = pivot_slots_[kept];
        Support& some = pivot_slots_[absorbed];
        if (all.size() < some.size()) all.swap(some);
        all.insert(all.end(), some.begin(), some.end());
    }
    return pivot_slots_[joined];
}

bool Elimination::add_column(uint32_t column, std::span<const uint32_t> rows) {
    meet(rows);
    find_image(rows, column_);
    const uint32_t slot = first_free_slot(column_);
    if (slot == kNone) return false;

    // Add the slot's row to every other row in which the column has a one. A unit without a pivot is still
    // its own image, and no image leaves its component, so few can have this bit.
    const size_t word = slot / 64;
    const size_t words = column_.size();
    const uint64_t bit = uint64_t{1} << (slot % 64);
    column_[word] ^= bit;
    has_pivot_[word] |= bit;
    pivots_[slot] = column;
    ++rank_;
    Support& nearby = join_components(rows);
    nearby.push_back(slot);
    // Listing them first, without a branch, is faster: which ones have the bit cannot be predicted.
    affected_.resize(nearby.size() + 1);
    uint32_t* end = affected_.data();
    const uint64_t* words_at_slot = &units_[word];
    for (const size_t stride = stride_; const uint32_t other : nearby) {
        *end = other;
        end += (words_at_slot[other * stride] & bit) != 0;
    }
    for (const uint32_t other : std::span(affected_.data(), end))
        add_words(unit_image(other), column_.data(), words);
    if (target_[word] & bit) add_words(target_.data(), column_.data(), words);
    return true;
}

uint32_t Elimination::first_free_slot(const Image& image) const {
    for (size_t w = 0; w < image.size(); ++w) {
        if (const uint64_t free = image[w] & ~has_pivot_[w]) return 64 * w + std::countr_zero(free);
    }
    return kNone;
}

void Elimination::find_free_slots(const Image& image, Support& slots) const {
    slots.clear();
    for (size_t w = 0; w < image.size(); ++w) {
        for_each_one(image[w] & ~has_pivot_[w], [&](uint32_t bit) { slots.push_back(64 * w + bit); });
    }
}

void Elimination::find_columns(const Image& image, Support& columns) const {
    columns.clear();
    for (size_t w = 0; w < image.size(); ++w) {
        for_each_one(image[w] & has_pivot_[w],
                     [&](uint32_t bit) { columns.push_back(pivots_[64 * w + bit]); });
    }
}

}  // namespace cavity
