#pragma once

// Bounds on the spectral radius of a matrix M with entries of either sign, from Gelfand's |M^k|^(1/k).
//
// A small M is squared up to k = 2^30, and |M^k| >= radius^k makes the upper bound certain. A large M is
// applied k times to a random x. A left eigenvector u has radius^k |u . x| <= |M^k x|, and |u . x| < 1e-9 has
// a chance of 2e-9 at most; so that is the chance that the upper bound is wrong.
//
// The lower bound is the rate of growth from k / 2 to k, less a factor of 1e9 for transients. It is the one
// bound here that rests on an assumption: that no transient is larger than that so late in the run.

#include "cavity/base/progress.h"
#include "cavity/schedule/spectral_bounds.h"

namespace cavity::gaussian {

struct GrowthSearch {
    double tolerance = 0;  ///< The width at which bounds that exclude 1 are good enough.
    SpectralBounds known;
    uint64_t seed = 0;
};

SpectralBounds bound_growth_rate(size_t size,
                                 FunctionRef<void(std::span<const double>, std::span<double>)> multiply,
                                 const GrowthSearch& search, ProgressReporter& reporter);

}  // namespace cavity::gaussian
