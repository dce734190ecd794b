#pragma once

#include <optional>
#include <string>

#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"
#include "cavity/graph/structure.h"

namespace cavity::graph {

/// Divides a row by its sum, where that is positive, and returns the sum.
double normalise_row(std::span<double> row);

/// Whether rounding explains a row's sum: 0.33 three times passes.
constexpr bool is_nearly_one(double sum) {
    return sum >= 0.98 && sum <= 1.02;
}

/// Whether the factor sums to 1, to float64 rounding plus `slack`, over its last variable in every row.
bool is_normalised(const PotentialView& potential, double slack = 0);

/// A variable that is its own ancestor through the conditional factors, if there is one.
std::optional<VariableId> find_directed_cycle(const FactorGraph& model);

/// Whether an exact log Z with no evidence is a Bayesian network's, which is 0, but for rounding.
bool is_rounded_zero(const FactorGraph& model, double log_z);
/// Makes an answer's log Z exactly 0 where that is so.
void snap_log_z(const FactorGraph& model, const Evidence& evidence, Answer& answer);

}  // namespace cavity::graph
