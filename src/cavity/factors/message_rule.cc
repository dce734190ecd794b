#include "cavity/factors/message_rule.h"

#include <algorithm>

namespace cavity::factors {

MessageRule::MessageRule(const PotentialView& potential)
    : kind(potential.kind), shape(potential.shape), states(potential.states) {
    if (!is_truncated(kind)) return;
    const double slope = potential.values[0];
    const double cap = potential.values[1];
    const double reach = kind == PotentialKind::truncated_linear ? cap / slope : std::sqrt(cap / slope);
    window = slope * distance(kind, shape[0]) <= cap ? shape[0] : std::max(1.0, std::ceil(reach));
}

size_t MessageRule::scratch_size() const {
    if (is_trellis()) return (shape.size() + 3) * shape[0];
    if (is_truncated(kind)) return shape[0];
    return kind == PotentialKind::sparse ? shape.size() : 0;
}

size_t weight_count(const PotentialView& potential) {
    return potential.values.size() * (potential.kind == PotentialKind::noisy_or ? 2 : 1);
}

Divisor write_weights(const PotentialView& potential, Scale wanted, double* weights) {
    const std::span<const double> values = potential.values;
    if (is_truncated(potential.kind)) {
        for (const double cost : values) *weights++ = rescale(-cost, Scale::log, wanted);
        return {};
    }
    if (potential.kind == PotentialKind::noisy_or) {
        for (const double p : values) {
            *weights++ = wanted == Scale::log ? std::log1p(-p) : 1 - p;
            *weights++ = rescale(p, Scale::linear, wanted);
        }
        return {};
    }
    double largest = zero_of(potential.scale);
    for (const double value : values) largest = std::max(largest, value);
    if (largest == zero_of(potential.scale)) largest = 1;
    if (potential.scale == Scale::linear && wanted == Scale::linear) {
        for (const double value : values) *weights++ = value / largest;
    } else {
        const double log_largest = rescale(largest, potential.scale, Scale::log);
        for (const double value : values) {
            *weights++ =
                rescale(rescale(value, potential.scale, Scale::log) - log_largest, Scale::log, wanted);
        }
    }
    return {largest, potential.scale};
}

}  // namespace cavity::factors
