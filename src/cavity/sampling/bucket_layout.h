#pragma once

#include "cavity/orders/mini_buckets.h"
#include "cavity/sampling/sampled_model.h"
#include "cavity/tables/contraction.h"

namespace cavity::sampling {

/// Where the tables of weighted mini-buckets lie in one array, each in its mini-bucket's order of axes.
struct BucketLayout {
    struct Input {
        enum class Kind : unsigned char { factor, message, shift } kind;
        uint32_t source;        ///< The model's table, or the mini-bucket that sends the message.
        tables::AxisMask axes;  ///< The first is always among them.
        size_t start, size;
    };

    BucketLayout(const tables::ReducedModel& model, std::span<const VariableId> order, double most_entries);

    /// For each of a few orders, the largest that need at most `bytes`, and `work` for a pass. Those with far
    /// more splits than the first are left out. If none is within both limits, there is only the smallest.
    static std::vector<BucketLayout> largest(const SampledModel& model, double bytes, double work,
                                             Budget& budget);

    size_t turns() const { return buckets.bucket_starts.size() - 1; }
    /// How many more mini-buckets there are than variables. With none, the bound is exact.
    size_t splits() const { return buckets.size() - turns(); }
    std::span<const State> shape(size_t bucket) const {
        return std::span(extents).subspan(buckets.variables.starts[bucket], buckets.variables[bucket].size());
    }
    size_t message_size(size_t bucket) const {
        return static_cast<size_t>(buckets.entries[bucket]) / shape(bucket)[0];
    }

    orders::MiniBuckets buckets;
    std::vector<State> extents;  ///< Beside `buckets.variables.items`.
    /// The tables that each mini-bucket multiplies. In a bucket that was split, the last is a shift on the
    /// variables that all its mini-buckets share.
    Lists<Input> inputs;
    std::vector<size_t> up_starts, down_starts;
    size_t size = 0;  ///< The length of the array.
    double bytes = 0;
    double pass_work = 0;  ///< The work of one pass up and down.
};

}  // namespace cavity::sampling
