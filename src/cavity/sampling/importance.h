#pragma once

#include "cavity/exact/weighted_means.h"
#include "cavity/sampling/bucket_draws.h"

namespace cavity {

/// Importance sampling from weighted mini-buckets. The model must outlive it.
///
/// Draws are made in independent *populations*, with resampling within each. A population's mean weight and
/// its weighted frequencies then count as one sample, from which come the estimates and their errors.
class ImportanceSampler {
  public:
    static constexpr size_t kResampled = 16;

    /// Builds the largest mini-buckets that the memory limit and `budget` allow, and tightens their bound.
    /// Throws `LimitError` if even the smallest do not fit, and `ImpossibleEvidence` if the bound is zero.
    ImportanceSampler(const SampledModel& model, Budget& budget);

    /// Adds draws, at least one population, until the budget is spent or they are precise enough.
    void run(Budget& budget);

    double effective_samples() const { return means_.effective_draws(); }
    bool is_precise_enough() const;
    /// Whether there are enough effective samples, and no *hidden mode*: the bound must leave no room for
    /// draws that would far outweigh all so far.
    bool is_reliable() const;
    /// Independent assignments of the free variables, each picked by weight from its own share of the draws.
    /// There are fewer than `kResampled` where a share had none of positive weight, and
    /// half as many where a mode may be hidden, so that other chains start elsewhere.
    std::vector<std::vector<State>> resampled() const;
    /// Where no draw had positive weight, it has the upper bound but no estimate.
    Answer answer() const;

  private:
    struct Pick {
        double key = kLogZero;
        std::vector<State> states;
    };

    struct Population {
        std::vector<BucketDraws> batches;
        std::vector<double> frequencies;
        double log_weight, work;
        std::vector<State> pick;  ///< One draw, picked by weight.
    };

    static WeightedBuckets fit(const SampledModel& model, ScaledTables& tables, Budget& budget);
    void draw(uint64_t index, Population& population) const;
    void add(const Population& population);
    bool may_hide_a_mode() const;

    const SampledModel& model_;
    ScaledTables tables_;
    WeightedBuckets buckets_;
    size_t batches_;  ///< In a population.
    WeightedMeans means_;
    RandomStream random_;
    std::array<Pick, kResampled> picks_;
};

/// Marginals or log Z. Throws `LimitError` if no draw had positive weight.
Answer importance_sampling(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                           Budget& budget);

}  // namespace cavity
