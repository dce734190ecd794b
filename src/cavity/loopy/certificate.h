#pragma once

// Mooij and Kappen, "Sufficient conditions for convergence of the sum-product algorithm" (2007). A change of
// the message J → j moves the message I → i, for i and j in the factor I, by at most N(ψ_I, i, j) times as
// much:
//
//     N = max tanh(¼ ln(ψ(a, b, c) ψ(a', b', c') / (ψ(a', b, c) ψ(a, b', c')))),
//
// over states a ≠ a' of i, b ≠ b' of j, and any c and c' of the others. For an Ising pair it is tanh |J|.

#include "cavity/base/progress.h"
#include "cavity/graph/evidence.h"
#include "cavity/schedule/schedule.h"

namespace cavity {

struct BpCertificate {
    /// Bounds on the spectral radius of the matrix of the N, some of which may have been rounded up.
    SpectralBounds radius;

    /// If it holds, sum-product BP has one fixed point, and reaches it from any start. Otherwise nothing is
    /// known.
    bool holds() const { return radius.upper < 1; }
};

/// A certificate that holds does so under any further evidence too. Throws `ImpossibleEvidence`.
BpCertificate certify_bp(const FactorGraph& model, const Evidence& evidence = {},
                         const ProgressCallback& progress = {});

}  // namespace cavity
