#pragma once

// Blocked Gibbs sampling (Jensen, Kjærulff and Kong, 1995). A step draws a whole block exactly, given the
// other variables, and its exact marginals are averaged rather than its states. Chains run side by side in
// the lanes of one junction tree. They start where the weight is positive, and no step leaves it.

#include "cavity/sampling/sampled_model.h"

namespace cavity::sampling {

/// Chains with a larger R-hat disagree.
constexpr double kLargestAgreeingRHat = 1.05;

/// Marginals, with their standard errors and R-hat. While the chains disagree, their earlier samples are
/// dropped and the blocks grow.
///
/// The first chains begin at `starts`, independent assignments of the free variables with positive weight;
/// starts for the others are searched for. Throws `LimitError` if there is none, or if the smallest blocks do
/// not fit.
Answer run_gibbs_chains(const SampledModel& model, std::vector<std::vector<State>> starts, Budget& budget);

/// Chains that hardly move have only climbed to the same peak, which says nothing of the others. Where
/// importance sampling cannot vouch for them, this marks them as not converged.
void distrust_if_frozen(const SampledModel& model, Answer& chains);

/// Runs chains from the draws of a short run of importance sampling, if that fits. It also bounds log Z, and
/// checks the marginals.
Answer gibbs_sampling(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                      Budget& budget);

}  // namespace cavity::sampling
