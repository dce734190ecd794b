#pragma once

#include "cavity/parity/binary_matrix.h"

namespace cavity {

/// Independent error mechanisms. Mechanism j happens with probability `priors[j]`, and then flips the checks
/// (detectors) and the logical observables in column j of the two matrices.
struct ErrorModel {
    BinaryMatrix checks;
    BinaryMatrix observables;  ///< May be left empty.
    std::vector<double> priors;

    /// Throws `InputError` unless the sizes agree and the priors are probabilities.
    void check() const;
};

/// The probability that exactly one of two independent events happens.
inline double either_but_not_both(double p, double q) {
    return p + q - 2 * p * q;
}

}  // namespace cavity
