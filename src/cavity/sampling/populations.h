#pragma once

#include "cavity/exact/scaled_tables.h"
#include "cavity/exact/weighted_means.h"
#include "cavity/sampling/draw_batch.h"
#include "cavity/sampling/sampled_model.h"

namespace cavity {

/// Estimates from independent *populations* of weighted draws, which may have been resampled within each. A
/// population's mean weight and its weighted frequencies count as one sample. The model must outlive this.
class Populations {
  public:
    static constexpr size_t kPicks = 16;
    /// With fewer effective populations than this, the standard errors themselves cannot be trusted.
    static constexpr double kEnough = 40;

    /// Fills the batches of one population, on any thread.
    using Sampler = FunctionRef<void(RandomStream&, std::span<DrawBatch>)>;

    /// Each population has `batches` batches, and the next random stream from `first_stream` on.
    Populations(const SampledModel& model, size_t batches, uint64_t first_stream);
    /// What it keeps, and what it needs beside the batches of each population of a round.
    static double bytes(const SampledModel& model);
    static double bytes_in_a_round(const SampledModel& model);

    /// Draws so many side by side. The result does not depend on the threads.
    void add_round(size_t count, Sampler sampler);

    double effective() const { return means_.effective_draws(); }
    double log_total_weight() const { return means_.log_total() + std::log(size()); }
    bool is_precise_enough() const;
    /// Up to `most` independent assignments, each picked by weight from its own share of the populations.
    std::vector<std::vector<State>> picks(size_t most = kPicks) const;
    /// Adds the estimates and a lower bound, and keeps log Z within the answer's bounds. Where no draw had
    /// positive weight there are none. `tables` must be logarithms.
    void write_estimates(const ScaledTables& tables, Answer& answer) const;

    size_t size() const { return batches_ * DrawBatch::kCount; }

  private:
    struct Pick {
        double key = kLogZero;
        std::vector<State> states;
    };

    struct Population {
        std::vector<DrawBatch> batches;
        std::vector<double> frequencies;
        double log_weight;
        std::vector<State> pick;  ///< One draw, picked by weight.
    };

    void summarise(Population& population, RandomStream& random) const;
    void add(const Population& population);

    const SampledModel& model_;
    size_t batches_;
    uint64_t first_stream_;
    WeightedMeans means_;
    RandomStream random_;
    std::array<Pick, kPicks> picks_;
    std::vector<Population> round_;
};

}  // namespace cavity
