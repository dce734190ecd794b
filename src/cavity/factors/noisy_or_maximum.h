#pragma once

#include "cavity/factors/potential.h"

// Maximising over the inputs of a noisy-OR whose output is on is a knapsack problem: each input that is
// switched on has a price and makes the output likelier. It is solved exactly by keeping the Pareto front of
// choices (Nemhauser and Ullmann, 1969), which is small unless the numbers are contrived.
//
// `probabilities` are the potential's values, and `in` holds the logarithms of the incoming messages.

namespace cavity::factors {

/// Writes the assignment that maximises ln ψ(x) + Σ_i in_i(x_i), and returns that maximum.
double best_noisy_or_assignment(std::span<const double> probabilities, std::span<const double> in,
                                std::span<State> best);

/// Writes the two entries of the max-sum message to the variable at `slot`.
void noisy_or_max_message(std::span<const double> probabilities, std::span<const double> in, size_t slot,
                          double* out);

}  // namespace cavity::factors
