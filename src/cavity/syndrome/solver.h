#pragma once

#include <cmath>
#include <memory>
#include <utility>

#include "cavity/base/function_ref.h"
#include "cavity/parity/lanes.h"

namespace cavity::syndrome {

/// A syndrome to explain. No prior LLR is negative here, so each is the *weight* of choosing its variable,
/// and the lightest correction is the likeliest. An infinite weight forbids the variable.
struct Shot {
    Support syndrome;                          ///< It ascends.
    std::vector<parity::PriorChange> changes;  ///< At most one for each variable.
    /// Whether this is one of many tries at a shot, which gets a brief search and may be left invalid.
    bool is_challenge = false;
    /// Weight that a challenge adds to some variables, and to whatever stands for them in a basis.
    std::vector<parity::PriorChange> doubts;

    Support correction;  ///< In no particular order.
    bool valid = false;
    /// By how many nats the correction is lighter than the nearest that was seen in another logical class.
    double lead = INFINITY;
    bool has_orphans = false;  ///< Enough to matter; see `PartJoiner::orphans`.
    /// By how many nats its class is likelier than the next, seen or not. Only an appraiser sets this.
    double gap = 0;
    uint32_t iterations = 0;
    std::span<float> posteriors;  ///< Where to put soft output, if the whole batch wants it.

    /// Makes it blank, but keeps its memory.
    void clear() {
        syndrome.clear();
        changes.clear();
        correction.clear();
        valid = has_orphans = false;
        lead = INFINITY;
        iterations = 0;
        posteriors = {};
    }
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
    std::span<const float> of(const Shot& shot) { return with(shot.changes); }
    std::span<const float> with(std::span<const parity::PriorChange> changes) {
        for (const parity::PriorChange& change : applied_)
            weights_[change.variable] = shared_[change.variable];
        applied_.assign(changes.begin(), changes.end());
        for (const parity::PriorChange& change : applied_) weights_[change.variable] = change.llr;
        return weights_;
    }

    /// Moves a shot's doubts into its changes.
    void absorb_doubts(Shot& shot) {
        if (!shot.doubts.empty()) add_doubts(shot.doubts, shot.changes);
        shot.doubts.clear();
    }
    /// Makes some variables heavier in `changes`, by a share of their weights there.
    void doubt(std::span<const uint32_t> variables, float share, std::vector<parity::PriorChange>& changes) {
        with(changes);
        doubts_.clear();
        for (const uint32_t v : variables) doubts_.push_back({v, share * weights_[v]});
        add_doubts(doubts_, changes);
    }

  private:
    void add_doubts(std::span<const parity::PriorChange> doubts, std::vector<parity::PriorChange>& changes) {
        std::erase_if(changes, [&](const auto& change) { return change.llr == shared_[change.variable]; });
        with(changes);
        for (const auto [v, extra] : doubts) {
            const float before = std::exchange(weights_[v], weights_[v] + extra);
            if (before == shared_[v] && before != weights_[v]) changes.push_back({v, 0});
        }
        for (auto& [v, weight] : changes) weight = weights_[v];
        applied_ = changes;
    }

    std::span<const float> shared_;
    std::vector<float> weights_;
    std::vector<parity::PriorChange> applied_, doubts_;
};

inline double weight_of(std::span<const uint32_t> correction, std::span<const float> weights) {
    double sum = 0;
    for (const uint32_t variable : correction) sum += weights[variable];
    return sum;
}

/// Marks the class of a variable at a window's *open end*. The future is unknown there, so many corrections
/// tie, and none of them will be committed. No effort is spent on choosing among them.
constexpr uint64_t kOpenEnd = uint64_t{1} << 63;

/// A variable's *class* is a fingerprint of the observables that it flips, and a correction's is their XOR.
inline uint64_t class_of(std::span<const uint32_t> correction, std::span<const uint64_t> classes) {
    uint64_t sum = 0;
    for (const uint32_t variable : correction) sum ^= classes[variable];
    return sum & ~kOpenEnd;
}

}  // namespace cavity::syndrome
