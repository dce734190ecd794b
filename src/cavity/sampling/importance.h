#pragma once

#include "cavity/exact/weighted_means.h"
#include "cavity/sampling/bucket_draws.h"

namespace cavity {

/// Importance sampling from weighted mini-buckets. The model must outlive it.
class ImportanceSampler {
  public:
    static constexpr size_t kResampled = 16;

    /// Builds the largest mini-buckets that the memory limit and `budget` allow, and tightens their bound.
    /// Throws `LimitError` if even the smallest do not fit, and `ImpossibleEvidence` if the bound is zero.
    ImportanceSampler(const SampledModel& model, Budget& budget);

    /// Adds draws, at least one batch, until the budget is spent or they are precise enough.
    void run(Budget& budget);

    double effective_samples() const { return means_.effective_draws(); }
    bool is_precise_enough() const;
    /// Independent assignments of the free variables, each picked by weight from its own share of the draws.
    /// There are fewer than `kResampled` where a share had none of positive weight.
    std::vector<std::vector<State>> resampled() const;
    /// It has `converged` if there are enough effective samples, and the bound leaves no room for a draw that
    /// would far outweigh them all.
    /// Where no draw had positive weight, it has the upper bound but no estimate.
    Answer answer() const;

  private:
    struct Pick {
        double key = kLogZero;
        std::vector<State> states;
    };

    static WeightedBuckets fit(const SampledModel& model, ScaledTables& tables, Budget& budget);
    void add(BucketDraws& draws);
    bool is_reliable() const;

    const SampledModel& model_;
    ScaledTables tables_;
    WeightedBuckets buckets_;
    WeightedMeans means_;
    RandomStream random_;
    std::array<Pick, kResampled> picks_;
};

/// Marginals or log Z. Throws `LimitError` if no draw had positive weight.
Answer importance_sampling(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                           Budget& budget);

}  // namespace cavity
