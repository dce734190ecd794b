#pragma once

// Population annealing (Hukushima and Iba, 2003). Draws start uniform, and follow exp(β S) from β = 0 to 1.
// At each step their weights gain exp(Δβ S), they are resampled if need be, and each takes a sweep of a heat
// bath. Modes that no chain could cross at β = 1 are thus entered while they are joined, and then weighed.

#include "cavity/sampling/sampled_model.h"

namespace cavity {

/// Marginals or log Z, under the label of importance sampling. It anneals as slowly as the budget allows.
///
/// A quick pilot run comes first. Throws `LimitError`, having spent little, if that is too slow for the
/// budget or ends with every draw on a hard zero.
Answer anneal_populations(const SampledModel& model, Budget& budget);

}  // namespace cavity
