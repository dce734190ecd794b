#include "cavity/survey/planting.h"

#include <array>
#include <cmath>

namespace cavity::survey {

namespace {

/// ln q. Clauses of one or two literals cannot be balanced, and get no weight.
float log_balancing_weight(size_t length) {
    if (length < 3) return 0;
    double q = 1;
    for (size_t step = 0; step < 40; ++step) q = 1 - std::pow(1 + q, 1.0 - length);
    return static_cast<float>(std::log(q));
}

}  // namespace

std::vector<float> quiet_planting_fields(const Formula& formula) {
    std::array<float, 32> by_length;  // Beyond these, q rounds to 1.
    for (size_t length = 0; length < by_length.size(); ++length)
        by_length[length] = log_balancing_weight(length);
    std::vector<float> fields(formula.variable_count);
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        const auto clause = formula.clauses[c];
        const float log_weight = clause.size() < by_length.size() ? by_length[clause.size()] : 0;
        for (const Literal literal : clause)
            fields[variable_of(literal)] += is_negated(literal) ? -log_weight : log_weight;
    }
    return fields;
}

}  // namespace cavity::survey
