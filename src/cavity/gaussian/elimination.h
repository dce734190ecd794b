#pragma once

#include "cavity/gaussian/factor.h"

namespace cavity::gaussian {

/// An order in which to eliminate, and what that will take. Finding it takes memory linear in A's entries.
struct Elimination {
    Elimination(const SymmetricMatrix& a, ProgressReporter& reporter);

    // Forecasts, in nanoseconds of counted work.

    /// From A's size alone.
    static double least_ordering_cost(const SymmetricMatrix& a);
    /// From a breadth-first search, which takes about a tenth of that.
    static double ordering_cost(const SymmetricMatrix& a);
    double factoring_cost() const;
    double solving_cost() const;

    double bytes(bool with_variances) const;
    /// Whether the factor can be indexed, and needs at most `limit` bytes.
    bool fits(size_t limit) const;
    /// Throws `LimitError` where it does not fit. A `limit` of 0 is all the memory at hand.
    void require_room(size_t limit, bool with_variances) const;

    Buffer<uint32_t> order;
    double entries = 0;     ///< Of L, below its diagonal.
    double operations = 0;  ///< Multiplications.
    double widest = 0;      ///< The most entries in a column.
    double matrix_entries;
    bool is_dense = false;  ///< L is so full that treating it as a dense matrix is faster.
};

// These two are Eigen's.

/// Approximate minimum degree.
Buffer<uint32_t> order_by_degree(const SymmetricMatrix& a, const RowsByColumn& by_column,
                                 ProgressReporter& reporter);
Factor factorise(const SymmetricMatrix& a, const Elimination& elimination, ProgressReporter& reporter);

}  // namespace cavity::gaussian
