#include "cavity/syndrome/learning/posterior_walk.h"

#include <algorithm>
#include <utility>

namespace cavity::syndrome {

WalkPlan::WalkPlan(const Lists<CycleRest>& short_cycles, std::span<const double> priors)
    : cycles(short_cycles) {
    for (const double prior : priors) {
        if (prior > 0.5) turned.push_back(odds.size());
        odds.push_back(std::min(prior, 1 - prior) / std::max(prior, 1 - prior));
    }
}

PosteriorWalk::PosteriorWalk(const WalkPlan& plan) : plan_(plan), places_(plan.odds.size(), kOff) {}

void PosteriorWalk::walk(Support& correction, uint64_t steps, uint64_t seed, std::span<int64_t> counts) {
    for (const Support* variables : {&std::as_const(correction), &plan_.turned}) {
        for (const uint32_t v : *variables) flip(v, kWholeCount, counts);
    }
    for (uint64_t step = 0; step < steps && !on_.empty(); ++step) {
        const uint64_t bits = parity::scramble(seed + 2 * step);
        const uint32_t first = on_[(bits >> 32) * on_.size() >> 32];
        const std::span<const CycleRest> cycles = plan_.cycles[first];
        if (cycles.empty()) continue;
        const CycleRest& rest = cycles[(bits & UINT32_MAX) * cycles.size() >> 32];
        // The chance to offer this cycle sums 1 / degree over its variables that are on, divided by all that
        // are.
        double gained = 1, lost = plan_.odds[first], forth = 1.0 / cycles.size(), back = 0;
        double size = on_.size() - 1.0;
        for (const uint32_t v : rest.variables) {
            if (v == CycleRest::kNone) break;
            const bool is_on = places_[v] != kOff;
            (is_on ? lost : gained) *= plan_.odds[v];
            (is_on ? forth : back) += 1.0 / plan_.cycles[v].size();
            size += is_on ? -1 : 1;
        }
        const double uniform = static_cast<double>(parity::scramble(seed + 2 * step + 1)) * 0x1p-64;
        if (!(uniform * lost * forth * size < gained * back * on_.size())) continue;
        const auto time_left = static_cast<int64_t>(kWholeCount * (1 - (step + 1.0) / steps));
        flip(first, time_left, counts);
        for (const uint32_t v : rest.variables) {
            if (v != CycleRest::kNone) flip(v, time_left, counts);
        }
    }
    for (const uint32_t v : on_) places_[v] = kOff;
    correction.swap(on_);
    on_.clear();
    correction.insert(correction.end(), plan_.turned.begin(), plan_.turned.end());
    parity::cancel_pairs(correction);
}

void PosteriorWalk::flip(uint32_t variable, int64_t time_left, std::span<int64_t> counts) {
    if (places_[variable] == kOff) {
        counts[variable] += time_left;
        places_[variable] = on_.size();
        on_.push_back(variable);
        return;
    }
    counts[variable] -= time_left;
    places_[on_.back()] = places_[variable];
    on_[places_[variable]] = on_.back();
    on_.pop_back();
    places_[variable] = kOff;
}

}  // namespace cavity::syndrome
