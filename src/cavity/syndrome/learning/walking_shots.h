#pragma once

#include "cavity/syndrome/decoder.h"
#include "cavity/syndrome/learning/short_cycles.h"

namespace cavity::syndrome {

struct ExpectedErrors {
    std::vector<double> counts;  ///< How often each column is expected to have happened.
    size_t shots = 0;            ///< Those that have a correction, and were counted.
};

/// A correction for each of an experiment's shots, which goes on walking as the priors change.
class WalkingShots {
  public:
    /// The syndromes must outlive this.
    WalkingShots(const BinaryMatrix& checks, size_t shots, std::span<const uint8_t> syndromes,
                 size_t threads);

    /// Starts every shot again from the decoder's correction.
    void decode(const ErrorModel& model, const ProgressCallback& progress);
    /// The step of expectation. Each `seed` gives other walks.
    ExpectedErrors walk(std::span<const double> priors, uint64_t seed, const ProgressCallback& progress);

  private:
    struct Walker {
        Support correction;
        uint64_t steps = 0;  ///< In one walk. It is 0 for a shot that has no correction.
    };

    Lists<CycleRest> cycles_;
    std::span<const uint8_t> syndromes_;
    size_t threads_;
    std::vector<Walker> walkers_;
};

}  // namespace cavity::syndrome
