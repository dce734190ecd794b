#pragma once

#include <array>

#include "cavity/base/buffer.h"
#include "cavity/base/philox.h"
#include "cavity/factors/potential.h"

namespace cavity::sampling {

/// Weighted assignments of the free variables, made side by side.
struct DrawBatch {
    static constexpr size_t kCount = 64;

    Buffer<State> states;  ///< `kCount` for each free variable.
    alignas(64) std::array<double, kCount> log_weights;
    Buffer<double> scratch;

    void read(size_t draw, std::span<State> assignment) const {
        for (size_t variable = 0; variable < assignment.size(); ++variable)
            assignment[variable] = states[variable * kCount + draw];
    }
};

/// The logarithm of the mean weight of all their draws.
double log_mean_weight(std::span<const DrawBatch> batches);

/// Replaces light draws by copies of heavy ones. The variance of their weights then adds up over the steps of
/// a sampler rather than multiplying, and their mean is still unbiased, but the draws are no longer
/// independent.
class Resampler {
  public:
    explicit Resampler(std::span<DrawBatch> batches)
        : batches_(batches), weights_(batches.size() * DrawBatch::kCount) {}

    /// If the effective number of draws is below this share of them, evens their weights and returns the draw
    /// that each is to be a copy of. Otherwise, or if none has any weight, it returns none.
    std::span<uint16_t> pick_parents(RandomStream& random, double least_effective_share = 0.5);
    /// Gives each draw its source's state of one variable.
    void inherit(size_t variable, std::span<const uint16_t> sources);

  private:
    std::span<DrawBatch> batches_;
    Buffer<double> weights_;
    std::vector<uint16_t> parents_;
    std::vector<State> row_;
};

}  // namespace cavity::sampling
