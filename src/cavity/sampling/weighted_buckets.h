#pragma once

// Weighted mini-buckets (Liu and Ihler, 2011). By Hölder's inequality, for weights w_c > 0 that sum to 1,
//
//     Σ_x Π_c φ_c(x)  ≤  Π_c (Σ_x φ_c(x)^(1/w_c))^(w_c)
//
// so eliminating a variable from each of its mini-buckets in that way gives an upper bound U on Z. The bound
// is tightened by shifting factors between a bucket's mini-buckets until their beliefs agree, and by moving
// weight to those whose conditional entropy is least.
//
// Each mini-bucket defines a conditional q_c(x | the rest) ∝ φ_c^(1/w_c), and the model is U Π q_c^(w_c).

#include "cavity/sampling/bucket_layout.h"
#include "cavity/tables/clique_worker.h"
#include "cavity/tables/scaled_tables.h"

namespace cavity::sampling {

class WeightedBuckets {
  public:
    /// Logarithms of a table's entries below this, against its largest, are raised to it. Otherwise their
    /// rounding errors would swamp the rest. The bound holds all the more.
    static constexpr double kLogFloor = -1e6;

    /// Makes one pass, and more while the budget lasts and they gain. `tables` must be logarithms.
    WeightedBuckets(BucketLayout layout, const tables::ScaledTables& tables, size_t threads, Budget& budget,
                    size_t most_passes = 100);

    /// ln U of the present tables, and the least of any pass.
    double log_bound() const { return log_bound_; }
    double least_log_bound() const { return least_log_bound_; }
    double weight(size_t bucket) const { return weights_[bucket]; }
    /// An input's logarithms, divided by its mini-bucket's weight.
    const double* values(const BucketLayout::Input& input) const { return &values_[input.start]; }

    const BucketLayout layout;
    std::vector<uint32_t> floored_tables;

  private:
    using Input = BucketLayout::Input;

    std::span<double> padded(size_t start, size_t size) {
        return {&values_[start], round_up(size, tables::kTablePadding)};
    }
    /// What turns ln Σ φ^(1/w) into the message as it is stored.
    double message_factor(size_t bucket) const;
    void copy_factors(const tables::ScaledTables& tables);
    void load(tables::CliqueWorker& worker, size_t bucket, tables::AxisMask onto) const;
    void pass_up(tables::CliqueWorker& worker, double step, bool moves_weights, Budget& budget);
    void match_beliefs(tables::CliqueWorker& worker, size_t first, size_t end, double step);
    void move_weights(size_t first, size_t end, double step);
    void send_down(tables::CliqueWorker& worker, size_t bucket);

    Buffer<double> values_;
    std::vector<double> weights_, entropies_;
    double log_constant_, log_bound_ = 0, least_log_bound_ = HUGE_VAL;
};

}  // namespace cavity::sampling
