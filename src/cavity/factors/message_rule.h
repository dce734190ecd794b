#pragma once

#include "cavity/base/log_product.h"
#include "cavity/factors/potential.h"

namespace cavity::factors {

/// What the slope of a truncated cost multiplies, for two states that are `difference` apart.
inline double distance(PotentialKind kind, double difference) {
    return kind == PotentialKind::truncated_quadratic ? difference * difference : std::abs(difference);
}

/// What a message kernel needs to know of a potential, apart from its weights.
/// Factors with equal rules can be updated side by side, one in each lane of a vector.
struct MessageRule {
    PotentialKind kind = PotentialKind::table;
    std::span<const State> shape;
    std::span<const State> states;  ///< As in `PotentialView`.
    State window = 0;               ///< Truncated costs: differences below this cost less than the cap.

    MessageRule() = default;
    explicit MessageRule(const PotentialView& potential);

    bool is_two_by_two_table() const {
        return kind == PotentialKind::table && shape.size() == 2 && shape[0] == 2 && shape[1] == 2;
    }
    /// Whether the rule is a pass along a small automaton.
    bool is_trellis() const { return kind >= PotentialKind::parity && kind <= PotentialKind::exactly_one; }
    /// The numbers in all the messages that a factor receives, or sends.
    size_t message_size() const {
        size_t size = 0;
        for (const State count : shape) size += count;
        return size;
    }
    size_t scratch_size() const;
};

/// A weight in its original scale, linear or logarithmic, which saves a logarithm where many are multiplied.
struct Divisor {
    double value = 1;
    Scale scale = Scale::linear;

    void multiply_into(LogProduct& product) const {
        scale == Scale::log ? product.add_log(value) : product.multiply(value);
    }
};

size_t weight_count(const PotentialView& potential);

/// Writes the numbers that the kernel multiplies, divided so that the largest is at most 1, and returns the
/// divisor. They are the entries of a table; {e^-slope, e^-cap} for a truncated cost; and 1 - p, p for
/// each probability of a noisy-OR.
Divisor write_weights(const PotentialView& potential, Scale wanted, double* weights);

}  // namespace cavity::factors
