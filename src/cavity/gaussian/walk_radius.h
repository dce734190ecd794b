#pragma once

#include "cavity/gaussian/certificate.h"

namespace cavity::gaussian {

/// Bounds on the spectral radius of |R|, where R is A scaled to a unit diagonal, without that diagonal.
struct WalkRadius {
    WalkRadius(const SymmetricMatrix& a, const CertificateOptions& options);

    SpectralBounds bounds;
    Buffer<double> witness;  ///< The vector that gave the upper bound.
};

inline bool straddles_one(const SpectralBounds& bounds) {
    return bounds.lower < 1 && bounds.upper >= 1;
}

}  // namespace cavity::gaussian
