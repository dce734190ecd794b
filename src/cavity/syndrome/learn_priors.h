#pragma once

#include "cavity/syndrome/decoder.h"

namespace cavity {

struct PriorLearningOptions {
    uint32_t steps = 30;
    double pooling = 100;
    uint64_t seed = 0;

    template <typename Visit>
    void describe(Visit&& visit) {
        visit("steps", steps, "Steps of expectation maximisation");
        visit("pooling", pooling,
              "The most errors that the rate of a mechanism's copies in other rounds counts for; 0 fits each "
              "alone");
        visit("seed", seed, "Seed of the sampled corrections");
    }
    void check() const;
};

struct LearnedPriors {
    FoldedModel model;  ///< Unrolled, with the learned priors.
    /// For each step, the root mean square of the priors' moves, in units of their standard errors.
    std::vector<double> changes;
    /// The shots that no correction explains, which were left out.
    size_t unexplained = 0;
};

/// Fits a model's priors to an experiment's detection events, by expectation maximisation from the priors
/// that it has. It needs no observables. `syndromes` holds packed rows, as in a `SyndromeBatch`. Columns of
/// prior 0 or 1, and those that flip no detector, keep their priors. The result does not depend on `threads`,
/// of which 0 uses all.
LearnedPriors learn_priors(const FoldedModel& model, size_t shots, std::span<const uint8_t> syndromes,
                           const PriorLearningOptions& options = {}, size_t threads = 1,
                           const ProgressCallback& progress = {});

}  // namespace cavity
