#pragma once

// Sums out the variables that are not queried, and leaves a model of the query whose likeliest assignment
// bounds marginal MAP from above. Where a variable's tables φ_1 ... φ_k would have too large a product,
// Hölder's inequality lets each of these mini-buckets sum by itself (Liu and Ihler, 2011):
//
//     Σ_x Π_c φ_c(x)  ≤  Π_c (Σ_x φ_c(x)^k)^(1/k)
//
// That is tightest where the mini-buckets agree about x, so factors of x are first shifted among them.

#include "cavity/marginal_map/problem.h"

namespace cavity::marginal_map {

struct Relaxation {
    /// Its variables are those of `Problem::queried`. No assignment has less weight here than its sum in the
    /// problem.
    FactorGraph model;
    /// Whether no bucket was split, so that each assignment's weight is exactly that sum.
    bool is_lossless;
};

/// Makes tables as large as the memory and the budget allow, and leaves most of the budget for a search of
/// the result. Nothing if even the smallest are beyond the limits.
std::optional<Relaxation> relax(const Problem& problem, const SearchOptions& options, Budget& budget);

}  // namespace cavity::marginal_map
