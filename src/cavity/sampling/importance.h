#pragma once

#include "cavity/sampling/bucket_draws.h"
#include "cavity/sampling/witnesses.h"

namespace cavity::sampling {

/// Importance sampling from weighted mini-buckets. The model must outlive it.
class ImportanceSampler {
  public:
    /// Builds the largest mini-buckets that the memory limit and `budget` allow, and tightens their bound.
    /// Throws `LimitError` if even the smallest do not fit, and `ImpossibleEvidence` if the bound is zero.
    ImportanceSampler(const SampledModel& model, Budget& budget);

    /// Whether the smallest mini-buckets and the first draws, which cannot be cut short, would leave most
    /// of `budget` for another method.
    static bool can_start(const SampledModel& model, const Budget& budget);

    /// Adds draws, at least one population, until the budget is spent or they are precise enough. A share of
    /// it goes to a search for weight that they have missed.
    void run(Budget& budget);

    double effective_samples() const { return populations_.effective(); }
    bool is_precise_enough() const { return is_reliable() && populations_.is_precise_enough(); }
    /// Whether witnesses show that much weight is missed, or the bound leaves room for draws that would far
    /// outweigh all so far.
    bool may_hide_a_mode() const;
    /// Whether there are enough effective samples, and no mode can be hidden.
    bool is_reliable() const { return would_be_reliable(1); }
    /// The same, if the effective samples were to grow by this factor.
    bool would_be_reliable(double growth) const;
    /// Whether the draws, though they may be too few to rely on, would show a mode that Gibbs chains lack.
    bool can_vouch_for_chains() const;
    /// Starts for chains: `Populations::picks` and their outlier. Unless the draws can vouch for the chains
    /// there are half as many, so that the others start elsewhere.
    std::vector<std::vector<State>> resampled() const;
    /// Where no draw had positive weight, it has the upper bound but no estimate.
    Answer answer() const;

  private:
    static WeightedBuckets fit(const SampledModel& model, tables::ScaledTables& tables, Budget& budget);
    void restore_floored_entries(DrawBatch& batch) const;
    void draw(RandomStream& random, std::span<DrawBatch> batches, std::span<const State> held,
              Budget& budget) const;
    void add_draws(Budget& budget);
    /// Whether more draws are needed, and the budget would pay for another round like the last.
    bool wants_a_round(const Budget& budget) const {
        return budget.seconds_left() > round_seconds_ && !is_precise_enough();
    }
    void search_for_missed(Budget& budget);
    /// The logarithm of the most that one draw could weigh, against all so far.
    double log_largest_share() const { return buckets_.log_bound() - populations_.log_total_weight(); }

    const SampledModel& model_;
    double most_work_;  ///< What one population may cost.
    tables::ScaledTables tables_;
    WeightedBuckets buckets_;
    double batch_work_;  ///< The work of drawing one batch.
    size_t batches_;     ///< The number of batches in a population.
    Populations populations_;
    Witnesses witnesses_;
    double round_seconds_ = 0;  ///< What the last round of populations took from its budget.
};

/// Marginals or log Z. Throws `LimitError` if no draw had positive weight.
Answer importance_sampling(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                           Budget& budget);

}  // namespace cavity::sampling
