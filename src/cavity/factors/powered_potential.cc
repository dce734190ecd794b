#include "cavity/factors/powered_potential.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"

namespace cavity::factors {

PoweredPotential::PoweredPotential(const PotentialView& potential)
    : base_(potential), values_(potential.values.size()) {
    if (potential.kind > PotentialKind::potts && !is_truncated(potential.kind))
        fail("strengths need a table, a Potts or a truncated potential, but got '{}'",
             name_of(potential.kind));
    for (const double value : potential.values)
        costs_.push_back(is_truncated(potential.kind) ? value : rescale(value, potential.scale, Scale::log));
}

PotentialView PoweredPotential::at(double strength) {
    if (!(strength >= 0 && std::isfinite(strength)))
        fail("a strength must be finite and not negative, but got {}", strength);
    std::ranges::transform(costs_, values_.begin(),
                           [&](double cost) { return std::isinf(cost) ? cost : strength * cost; });
    PotentialView power = base_;
    power.values = values_;
    if (!is_truncated(power.kind)) power.scale = Scale::log;
    return power;
}

}  // namespace cavity::factors
