#pragma once

#include "cavity/parity/binary_matrix.h"

namespace cavity::parity {

/// Recognises, in time linear in its weight, a syndrome that is no sum of a matrix's columns.
///
/// Modulo the columns, a column of weight one makes its row zero and a column of weight two makes its rows
/// equal. Measurement errors are such columns, so they collapse all the rounds of a circuit into a few
/// *classes* of rows. Elimination runs on the classes alone.
class ColumnSpace {
  public:
    /// With more classes than this, elimination could take longer than decoding, and nothing is ruled out.
    static constexpr size_t kMaxClasses = 4096;

    explicit ColumnSpace(const BinaryMatrix& matrix);

    bool rules_out(std::span<const uint32_t> syndrome) const;

  private:
    std::vector<uint32_t> classes_;  ///< For each row. Class 0 holds the rows that are zero.
    /// For each class, `words_` words that mark which it enters of the parities that all columns leave even.
    std::vector<uint64_t> parities_;
    size_t words_ = 0;
};

}  // namespace cavity::parity
