#pragma once

#include "cavity/factors/potential.h"

namespace cavity::factors {

/// The powers ψ^s of a potential, whose costs are s times its own. A hard zero stays one, even for s = 0.
class PoweredPotential {
  public:
    /// Throws `InputError` for a gate or a constraint, whose powers are not of its kind.
    explicit PoweredPotential(const PotentialView& potential);

    /// The view lasts until the next call. Throws `InputError` unless the strength is finite and not
    /// negative.
    PotentialView at(double strength);

  private:
    Potential base_;
    std::vector<double> costs_;  ///< What the strength multiplies: logarithms, or a slope and a cap.
    std::vector<double> values_;
};

}  // namespace cavity::factors
