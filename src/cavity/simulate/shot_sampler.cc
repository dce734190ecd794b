#include "cavity/simulate/shot_sampler.h"

#include <algorithm>
#include <cmath>

namespace cavity {

ShotSampler::ShotSampler(const ErrorModel& model)
    : model_(model),
      usual_detectors_(packed_size(model.checks.row_count())),
      usual_observables_(packed_size(model.observables.row_count())) {
    double end = 0;
    for (const double p : model.priors) {
        if (p > 0.5) apply(ends_.size(), usual_detectors_, usual_observables_);
        ends_.push_back(end -= std::log1p(-std::min(p, 1 - p)));
    }
}

void ShotSampler::apply(size_t mechanism, std::span<uint8_t> detectors,
                        std::span<uint8_t> observables) const {
    for (const uint32_t detector : model_.checks.column(mechanism)) flip_bit(detectors, detector);
    for (const uint32_t observable : model_.observables.column(mechanism)) flip_bit(observables, observable);
}

void ShotSampler::sample(RandomStream& random, std::span<uint8_t> detectors,
                         std::span<uint8_t> observables) const {
    std::ranges::copy(usual_detectors_, detectors.begin());
    std::ranges::copy(usual_observables_, observables.begin());
    double place = 0;
    for (auto next = ends_.begin();; place = *next++) {
        next = std::upper_bound(next, ends_.end(), place - std::log(1 - random.uniform()));
        if (next == ends_.end()) return;
        apply(next - ends_.begin(), detectors, observables);
    }
}

}  // namespace cavity
