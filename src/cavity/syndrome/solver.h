#pragma once

#include <memory>

#include "cavity/base/function_ref.h"
#include "cavity/parity/lanes.h"

namespace cavity::syndrome {

/// A syndrome to explain. No prior LLR is negative here, so each is the *weight* of choosing its variable,
/// and the lightest correction is the likeliest. An infinite weight forbids the variable.
struct Shot {
    Support syndrome;                          ///< It ascends.
    std::vector<parity::PriorChange> changes;  ///< At most one for each variable.

    Support correction;  ///< In no particular order.
    bool valid = false;
    uint32_t iterations = 0;
    std::span<float> posteriors;  ///< Where to put soft output, if the whole batch wants it.
};

/// Called often during long work. It cancels by throwing.
using Poll = FunctionRef<void()>;

/// One thread's decoder, with its working memory. What it shares with other threads is immutable.
class Solver {
  public:
    virtual ~Solver() = default;

    /// Sets each shot's correction and validity, and adds to its iterations. A solver that has thrown is
    /// spent.
    virtual void solve(std::span<Shot* const> shots, Poll poll) = 0;
};

/// The weights of one shot at a time, for the cost of its changes.
class ShotWeights {
  public:
    explicit ShotWeights(std::span<const float> shared)
        : shared_(shared), weights_(shared.begin(), shared.end()) {}

    /// Valid until the next call.
    std::span<const float> of(const Shot& shot) {
        for (const parity::PriorChange& change : applied_)
            weights_[change.variable] = shared_[change.variable];
        applied_ = shot.changes;
        for (const parity::PriorChange& change : applied_) weights_[change.variable] = change.llr;
        return weights_;
    }

  private:
    std::span<const float> shared_;
    std::vector<float> weights_;
    std::vector<parity::PriorChange> applied_;
};

inline double weight_of(std::span<const uint32_t> correction, std::span<const float> weights) {
    double sum = 0;
    for (const uint32_t variable : correction) sum += weights[variable];
    return sum;
}

}  // namespace cavity::syndrome
