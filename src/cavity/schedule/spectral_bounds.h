#pragma once

// Bounds on the spectral radius of a non-negative matrix M that is known only by its products
// (Collatz and Wielandt). For every x > 0, and every z >= 0 other than zero,
//
//     min over z_i > 0 of (M z)_i / z_i   <=   radius   <=   max of (M x)_i / x_i.
//
// They hold whatever the vectors are, so a search that is cut short gives wide bounds, never wrong ones.

#include <cstddef>
#include <limits>
#include <optional>
#include <span>

#include "cavity/base/function_ref.h"
#include "cavity/schedule/schedule.h"

namespace cavity::schedule {

struct SpectralSearch {
    /// Stop when upper - lower <= tolerance * upper,
    double tolerance = 1e-6;
    /// but, if this is given, not while it lies between the bounds.
    std::optional<double> threshold;
    size_t max_products = 1000;
    /// The largest relative error in an entry of a product. The default covers any sum of `size` non-negative
    /// terms; it does not cover "the total less my own term", which cancels.
    std::optional<double> rounding;
    /// A guess at the Perron vector, or empty. The signs of its entries are ignored.
    std::span<const double> start;
};

/// Sets every entry of its second argument to M times its first. It may throw to cancel the search.
using NonNegativeOperator = FunctionRef<void(std::span<const double>, std::span<double>)>;

/// M may be reducible, periodic or nilpotent. A nilpotent one gets [0, 0] to within 1e-150, after as many
/// products as its longest path has nodes. The search holds four vectors of `size` doubles.
SpectralBounds bound_spectral_radius(size_t size, NonNegativeOperator multiply,
                                     const SpectralSearch& search = {});

}  // namespace cavity::schedule
