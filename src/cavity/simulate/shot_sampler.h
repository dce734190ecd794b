#pragma once

#include "cavity/base/philox.h"
#include "cavity/syndrome/error_model.h"

namespace cavity {

/// Draws shots from an error model in time proportional to the errors that happen.
///
/// Mechanism j owns a stretch of length -ln(1 - p_j) on a line, and happens if a Poisson process of unit rate
/// puts a point there, which it does with probability p_j.
class ShotSampler {
  public:
    /// The model must outlive the sampler.
    explicit ShotSampler(const ErrorModel& model);

    /// Overwrites one packed row of each kind.
    void sample(RandomStream& random, std::span<uint8_t> detectors, std::span<uint8_t> observables) const;

  private:
    void apply(size_t mechanism, std::span<uint8_t> detectors, std::span<uint8_t> observables) const;

    const ErrorModel& model_;
    std::vector<double> ends_;
    /// The effect of all mechanisms with p > 1/2, each of which is then undone with probability 1 - p.
    std::vector<uint8_t> usual_detectors_, usual_observables_;
};

}  // namespace cavity
