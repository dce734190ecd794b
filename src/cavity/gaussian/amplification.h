#pragma once

// A small residual implies a small error only given a bound on the inverse of A. Scale A to a unit diagonal;
// the *amplification* is then a bound on 1 / (its least eigenvalue). An iteration cannot learn that from the
// user's b, which may be orthogonal to that eigenvector. So it comes from the solution y of A y = z for a
// *probe* z:
//
// - If no entry off the diagonal is positive, z = 1. Where A y >= 1/2 in every row, 2 max y is a proved
//   bound.
// - Otherwise z is random, so that its part along the eigenvector is about 1, and the estimate is |y|. A run
//   that leaves a residual of 1e-4 has missed that direction with a probability of about 1e-4.

#include "cavity/gaussian/conjugate_gradients.h"
#include "cavity/gaussian/elimination/factor.h"

namespace cavity::gaussian {

/// Whether the bound also holds with each row divided by its diagonal entry instead. That bounds the unscaled
/// x far more tightly when those entries differ widely. The probe is then 1 in that scaling.
bool is_bounded_by_rows(const SymmetricMatrix& a);

/// The bound that diagonal dominance gives, unless a probe would be much tighter.
std::optional<double> amplification_by_dominance(const SymmetricMatrix& a);

/// Solves for the probe by conjugate gradients. Returns nothing if they fail, or `supervisor` ends the run.
std::optional<double> amplification_by_iteration(const SweepPreconditioner& preconditioner,
                                                 Supervisor supervisor);

double amplification_by_elimination(const SymmetricMatrix& a, const Factor& factor);

/// Returns random numbers of mean 0 and variance 1, the same in every call.
Buffer<double> random_probe(size_t size);

}  // namespace cavity::gaussian
