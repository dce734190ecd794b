#pragma once

#include "cavity/graph/weighted_means.h"
#include "cavity/sampling/draw_batch.h"
#include "cavity/sampling/sampled_model.h"
#include "cavity/tables/scaled_tables.h"

namespace cavity::sampling {

/// One of the assignments that were offered, picked by weight.
struct WeightedPick {
    /// The largest of the logarithms plus Gumbel noise is such a pick.
    void offer(double log_weight, std::span<const State> offered, RandomStream& random) {
        const double noisy = log_weight - std::log(-std::log((random.bits32() + 0.5) * 0x1p-32));
        if (noisy > key) *this = {noisy, {offered.begin(), offered.end()}};
    }

    double key = kLogZero;
    std::vector<State> states;
};

/// Estimates from independent *populations* of weighted draws, which may have been resampled within each. A
/// population's mean weight and its weighted frequencies count as one sample. The model must outlive this.
class Populations {
  public:
    static constexpr size_t kPicks = 16;
    /// With fewer effective populations than this, the standard errors themselves cannot be trusted.
    static constexpr double kEnough = 40;

    /// Fills the batches of one population, on any thread.
    using Sampler = FunctionRef<void(RandomStream&, std::span<DrawBatch>)>;

    /// The part of Z that lies beyond the reach of the populations, and each state's share of it.
    struct Missed {
        double log_weight = kLogZero;
        std::vector<double> frequencies;
        /// The same share of Z with every witness counted alike. Hurried annealing still finds modes, but
        /// makes far too little of their weight.
        double share_of_witnesses = 0;
    };

    /// Each population has `batches` batches, and the next random stream from `first_stream` on.
    Populations(const SampledModel& model, size_t batches, uint64_t first_stream);
    /// What it keeps, and what it needs beside the batches of each population of a round.
    static double bytes(const SampledModel& model);
    static double bytes_in_a_round(const SampledModel& model);

    /// Draws so many side by side. The result does not depend on the threads.
    void add_round(size_t count, Sampler sampler);

    /// The missed weight joins the estimates as one more sample, so all of it counts in their errors.
    void set_missed(Missed missed) { missed_ = std::move(missed); }

    double effective() const { return with_missed().effective_draws(); }
    double log_mean() const { return means_.log_total() - std::log(means_.draws()); }
    double log_heaviest() const { return log_heaviest_; }
    /// Whether more is missed than one of `kEnough` equal populations would weigh.
    bool misses_much() const {
        return std::max(std::exp(missed_.log_weight - log_mean()), missed_.share_of_witnesses) > 1 / kEnough;
    }
    bool is_reliable() const { return effective() >= kEnough && !misses_much(); }
    double log_total_weight() const { return means_.log_total() + std::log(size()); }
    bool is_precise_enough() const;
    /// Up to `most` independent assignments, each picked by weight from its own share of the populations.
    std::vector<std::vector<State>> picks(size_t most = kPicks) const;
    /// Returns the candidate for a pick that is furthest from all of `others`. It stands for a mode that is
    /// too light to be among them. There must be at least one pick.
    const std::vector<State>& outlier(std::span<const std::vector<State>> others) const;
    /// Adds the estimates and a lower bound, and keeps log Z within the answer's bounds. Where no draw had
    /// positive weight there are none. `tables` must be logarithms.
    void write_estimates(const tables::ScaledTables& tables, Answer& answer) const;

    size_t size() const { return batches_ * DrawBatch::kCount; }

  private:
    struct Population {
        std::vector<DrawBatch> batches;
        std::vector<double> frequencies;
        double log_weight;
        std::vector<State> pick;  ///< One draw, picked by weight.
    };

    void summarise(Population& population, RandomStream& random) const;
    void add(const Population& population);
    graph::WeightedMeans with_missed() const;

    const SampledModel& model_;
    size_t batches_;
    uint64_t first_stream_;
    graph::WeightedMeans means_;
    Missed missed_;
    double log_heaviest_ = kLogZero;
    RandomStream random_;
    std::vector<WeightedPick> candidates_;
};

/// A difference of so many standard errors is not chance.
constexpr double kErrorsThatRefute = 4;

/// Compares two estimates from populations. One that found clearly less weight has missed some.
bool is_sounder(const Answer& a, const Answer& b);

}  // namespace cavity::sampling
