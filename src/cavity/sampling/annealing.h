#pragma once

// Population annealing (Hukushima and Iba, 2003). Draws start uniform, and follow exp(β S) from β = 0 to 1.
// At each step their weights gain exp(Δβ S), they are resampled if need be, and each takes a sweep of a heat
// bath. Modes that no chain could cross at β = 1 are thus entered while they are joined, and then weighed.

#include "cavity/sampling/heat_bath.h"
#include "cavity/sampling/sampled_model.h"

namespace cavity::sampling {

/// A schedule of β, which is fixed beforehand so that the weights of the populations that follow it are
/// unbiased.
class Annealer {
  public:
    /// Finds the schedule by a pilot run. Throws `LimitError` if that is too slow for the budget, or ends
    /// with every draw on a hard zero. `tables` must be logarithms, and outlive this.
    Annealer(const tables::ScaledTables& tables, uint64_t seed, Budget& budget);
    static double batch_bytes(const SampledModel& model);

    /// Cools one population, on any thread, with each step of the pilot cut into `divisions`.
    void draw(size_t divisions, RandomStream& random, DrawBatch& batch, Budget& budget) const;
    /// The most divisions at which the budget still pays for this many populations.
    size_t divisions_for(double populations, const Budget& budget) const;

    size_t pilot_steps() const { return betas_.size() - 1; }
    double pilot_seconds() const { return pilot_seconds_; }

  private:
    HeatBath bath_;
    std::vector<double> betas_{0};
    double pilot_seconds_;
};

/// Marginals or log Z, under the label of importance sampling. It anneals as slowly as the budget allows.
///
/// A quick pilot run comes first. Throws `LimitError`, having spent little, if that is too slow for the
/// budget or ends with every draw on a hard zero.
Answer anneal_populations(const SampledModel& model, Budget& budget);

}  // namespace cavity::sampling
