#pragma once

#include "cavity/base/disjoint_sets.h"
#include "cavity/parity/bits.h"

namespace cavity {

/// Gauss-Jordan elimination over GF(2) that takes a sparse matrix a column at a time, to solve H e = target.
///
/// It stores not the reduced matrix but the row operations T, as the packed image T u of each unit vector u.
/// The image of a column is then the sum of a few of those, and columns that are never offered cost nothing.
/// Rows get *slots* in the order in which they are met, so time and memory follow the part of H that is
/// touched. Each independent column becomes the pivot of one slot: its image is that slot's unit vector.
class Elimination {
  public:
    /// A bit for each slot.
    using Image = std::vector<uint64_t>;
    static constexpr uint32_t kNone = ~uint32_t{0};

    explicit Elimination(size_t row_count) : slots_(row_count, kNone) {}

    /// Forgets all columns. The rows of `target`, which must be distinct, take the first slots.
    void reset(std::span<const uint32_t> target = {});

    /// Makes a column a pivot, and returns true, unless it is a sum of earlier ones.
    bool add_column(uint32_t column, std::span<const uint32_t> rows);

    size_t rank() const { return rank_; }
    size_t slot_count() const { return rows_.size(); }
    uint32_t slot_of(uint32_t row) const { return slots_[row]; }
    uint32_t row_of(uint32_t slot) const { return rows_[slot]; }
    /// The column that is a slot's pivot, or `kNone`.
    uint32_t pivot_of(uint32_t slot) const { return pivots_[slot]; }

    const Image& target_image() const { return target_; }
    /// The image of a vector whose rows have all been met.
    void find_image(std::span<const uint32_t> rows, Image& image) const;

    /// Whether the target is a sum of the columns so far.
    bool solved() const { return first_free_slot(target_) == kNone; }
    /// The slots without a pivot in which an image has ones. There are none if it is a sum of the columns so
    /// far.
    void find_free_slots(const Image& image, Support& slots) const;
    /// The pivot columns whose sum has this image, if it has no free slot.
    void find_columns(const Image& image, Support& columns) const;

  private:
    void meet(std::span<const uint32_t> rows);
    void widen();
    Support& join_components(std::span<const uint32_t> rows);
    uint32_t first_free_slot(const Image& image) const;
    uint64_t* unit_image(size_t slot) { return &units_[slot * stride_]; }

    std::vector<uint32_t> slots_;
    std::vector<uint32_t> rows_;
    std::vector<uint32_t> pivots_;
    size_t rank_ = 0;
    DisjointSets components_;           ///< Of slots, joined by the pivot columns.
    std::vector<Support> pivot_slots_;  ///< For each component.
    size_t stride_ = 0;                 ///< Words set aside for each unit's image.
    std::vector<uint64_t> units_;
    Image target_;
    Image has_pivot_;
    Image column_;
    Support affected_;
};

}  // namespace cavity
