#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cavity {

/// A sparse vector over GF(2): the places of its ones.
using Support = std::vector<uint32_t>;

// Packed bits put place i at bit i % 8 of byte i / 8, as Stim does.
constexpr size_t packed_size(size_t bits) {
    return (bits + 7) / 8;
}
inline void flip_bit(std::span<uint8_t> packed, size_t place) {
    packed[place / 8] ^= 1U << (place % 8);
}
inline bool test_bit(std::span<const uint8_t> packed, size_t place) {
    return (packed[place / 8] >> (place % 8)) & 1;
}

/// A sparse matrix over GF(2), stored by columns.
class BinaryMatrix {
  public:
    BinaryMatrix() = default;
    /// A matrix with no columns yet.
    explicit BinaryMatrix(size_t row_count);

    /// Builds a matrix from the coordinates of its ones, in any order. Repeated entries add modulo 2.
    static BinaryMatrix from_entries(size_t row_count, size_t column_count, std::span<const uint32_t> rows,
                                     std::span<const uint32_t> columns);

    /// `rows` must ascend strictly. The matrix grows to hold the last of them.
    void add_column(std::span<const uint32_t> rows);
    void grow_to(size_t row_count);

    size_t row_count() const { return row_count_; }
    size_t column_count() const { return starts_.size() - 1; }
    size_t entry_count() const { return rows_.size(); }

    size_t largest_column_weight() const;
    /// The rows in which a column has a one, ascending.
    std::span<const uint32_t> column(size_t index) const {
        return {rows_.data() + starts_[index], rows_.data() + starts_[index + 1]};
    }
    /// The compressed form: column j is rows()[starts()[j]] up to rows()[starts()[j + 1]].
    std::span<const uint32_t> starts() const { return starts_; }
    std::span<const uint32_t> rows() const { return rows_; }

    BinaryMatrix transposed() const;

    /// The sum of the given columns.
    Support times(std::span<const uint32_t> columns) const;

    bool operator==(const BinaryMatrix&) const = default;

  private:
    size_t row_count_ = 0;
    std::vector<uint32_t> starts_{0};
    std::vector<uint32_t> rows_;
};

}  // namespace cavity
