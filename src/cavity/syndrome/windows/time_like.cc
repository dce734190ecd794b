#include "cavity/syndrome/windows/time_like.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace cavity::syndrome {

namespace {

/// A chain of n errors of prior p is misread with a probability below (4 p (1 - p))^(n / 2). The overlap
/// makes that exp(-`kNatsInTime`), within these limits. The least allows for the many chains that a code has.
constexpr double kNatsInTime = 30;
constexpr double kLeastRoundsInTime = 32, kMostRoundsInTime = 4096;

/// The mechanisms that flip one observable, at the first turn of any loop.
struct ObservableLife {
    uint64_t first_round = UINT64_MAX, last_round = 0;
    double most_variance = 0;  ///< The largest p (1 - p) among their priors p.
};

bool is_flipped_in(const TimedModel& model, uint32_t observable, uint64_t first_round, uint64_t end_round) {
    bool is_flipped = false;
    const DetectorRange range{model.rounds().start(first_round), model.rounds().start(end_round)};
    model.timeline().for_each_starting_in(range, [&](const Mechanism& mechanism) {
        is_flipped |= std::ranges::count(mechanism.observables(), observable) > 0;
    });
    return is_flipped;
}

}  // namespace

uint64_t overlap_for_time_like_observables(const TimedModel& model) {
    const uint64_t moment = model.span() + 1;
    if (model.rounds().count() <= 2 * moment) return 0;
    std::map<uint32_t, ObservableLife> lives;
    model.timeline().for_each_written([&](const Mechanism& mechanism) {
        for (const uint32_t observable : mechanism.observables()) {
            const uint64_t round = model.rounds().round_of(mechanism.first());
            auto& [first, last, variance] = lives[observable];
            first = std::min(first, round);
            last = std::max(last, round);
            variance = std::max(variance, mechanism.prior() * (1 - mechanism.prior()));
        }
    });
    double overlap = 0;
    for (const auto& [observable, life] : lives) {
        const double needed = std::clamp(2 * kNatsInTime / std::abs(std::log(4 * life.most_variance)),
                                         kLeastRoundsInTime, kMostRoundsInTime);
        if (life.last_round - life.first_round > moment || needed <= overlap) continue;
        // One that a loop flips is flipped again at the loop's next turns.
        const uint64_t after = life.first_round + moment + 1;
        if (!model.timeline().model().has_loops() || !is_flipped_in(model, observable, after, after + moment))
            overlap = needed;
    }
    return static_cast<uint64_t>(overlap);
}

}  // namespace cavity::syndrome
