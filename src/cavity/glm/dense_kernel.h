#pragma once

#include "cavity/glm/fields.h"

namespace cavity::glm {

/// The rows that the kernel takes at once. Short rows go in pairs of groups.
constexpr size_t kRowGroup = 4;

struct RowRange {
    size_t begin = 0;
    size_t end = 0;
};

/// Row-major entries, and the vectors that go through them.
template <typename Real>
struct DensePass {
    const void* entries;
    bool is_float;
    size_t length;  ///< The entries in a row.
    bool squares;
    FieldPointers<const Real> in;
    FieldPointers<Real> products;
    FieldPointers<const Real> weights;
    FieldPointers<Real> sums;
    /// If not 0, the scatter prefetches this many rows ahead, and the gather prefetches only its own rows.
    size_t rows_ahead = 0;
};

/// Sets `products` = A `in` in the rows `gather`, and adds the rows `scatter`, times their `weights`, to
/// `sums`. The two run in one loop, so that arithmetic on rows in cache hides behind the wait for rows in
/// memory.
void gather_and_scatter(const DensePass<double>& pass, RowRange gather, RowRange scatter);
/// Needs float entries, in rows of at least 16.
void gather_and_scatter(const DensePass<float>& pass, RowRange gather, RowRange scatter);

}  // namespace cavity::glm
