#pragma once

#include "cavity/parity/bits.h"

namespace cavity::parity {

/// Gauss-Jordan elimination over GF(2) on rows that columns have tied together. Each row has a *slot*.
///
/// It stores not the reduced matrix but the row operations T, as the packed image T u of each unit vector u.
/// The image of a column is then the sum of a few of those, and columns that are never offered cost nothing.
/// Each independent column becomes the pivot of one slot: its image is that slot's unit vector.
class Cluster {
  public:
    /// A bit for each slot.
    using Image = std::vector<uint64_t>;
    static constexpr uint32_t kNone = ~uint32_t{0};

    void clear();
    /// Gives `row` the next slot.
    void add_row(uint32_t row, bool is_in_target);
    /// Puts the slots of `other` after these, and clears it.
    void absorb(Cluster& other);
    /// Makes a pivot of a column that is independent of the earlier ones. It overwrites `image`.
    void add_pivot(uint32_t column, Image& image);

    size_t size() const { return rows_.size(); }
    bool has_full_rank() const { return pivot_slots_.size() == size(); }
    /// The row in each slot.
    std::span<const uint32_t> rows() const { return rows_; }
    /// The column that is a slot's pivot, or `kNone`.
    uint32_t pivot_of(uint32_t slot) const { return pivots_[slot]; }

    std::span<const uint64_t> unit_image(size_t slot) const {
        return {&units_[slot * stride_], target_.size()};
    }
    const Image& target_image() const { return target_; }
    /// Whether the vector with this image is a sum of the pivots.
    bool spans(const Image& image) const { return first_free_slot(image) == kNone; }
    bool solved() const { return spans(target_); }
    /// Appends the pivot columns whose sum has this image, which must be a sum of them.
    void add_columns_of(const Image& image, Support& columns) const;

  private:
    void grow_to(size_t slots);
    uint32_t first_free_slot(const Image& image) const;

    Support rows_;
    Support pivots_;
    Support pivot_slots_;
    size_t stride_ = 1;  ///< Words set aside for each unit's image.
    std::vector<uint64_t> units_;
    Image target_;
    Image has_pivot_;
    Support affected_;
};

/// sum += term, over the words of `term`.
inline void add_words(uint64_t* __restrict sum, std::span<const uint64_t> term) {
    for (size_t w = 0; w < term.size(); ++w) sum[w] ^= term[w];
}

}  // namespace cavity::parity
