#include "cavity/syndrome/learning/walking_shots.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/syndrome/learning/posterior_walk.h"

namespace cavity::syndrome {

namespace {

/// A walk offers each cycle through the decoder's correction about this many times.
constexpr size_t kOffersPerCycle = 8;
/// A piece of the work has its own counts, which take about as long to add as this many shots take to walk.
constexpr size_t kShotsPerCount = 256;

}  // namespace

WalkingShots::WalkingShots(const BinaryMatrix& checks, size_t shots, std::span<const uint8_t> syndromes,
                           size_t threads)
    : cycles_(find_short_cycles(SearchGraph(checks))), syndromes_(syndromes), threads_(threads) {
    require_memory(64.0 * shots, "the corrections of this many shots");
    walkers_.resize(shots);
}

void WalkingShots::decode(const ErrorModel& model, const ProgressCallback& progress) {
    const Corrections found =
        SyndromeDecoder(model, {.effort = 0}).decode({walkers_.size(), syndromes_}, threads_, progress);
    for (size_t shot = 0; shot < walkers_.size(); ++shot) {
        Walker& walker = walkers_[shot];
        walker.correction.assign(found.columns_of(shot).begin(), found.columns_of(shot).end());
        walker.steps = found.valid[shot];
        for (const uint32_t j : walker.correction)
            walker.steps += found.valid[shot] * kOffersPerCycle * cycles_[j].size();
    }
}

ExpectedErrors WalkingShots::walk(std::span<const double> priors, uint64_t seed,
                                  const ProgressCallback& progress) {
    const WalkPlan plan(cycles_, priors);
    // The counts are whole numbers, so the order in which they are added does not matter.
    std::vector<int64_t> totals(priors.size());
    std::mutex mutex;
    std::atomic<size_t> done = 0;
    ProgressReporter reporter(progress);
    parallel_for(threads_, walkers_.size(), kShotsPerCount, [&](size_t begin, size_t end) {
        PosteriorWalk walk(plan);
        std::vector<int64_t> counts(priors.size());
        for (size_t shot = begin; shot < end; ++shot, ++done) {
            reporter.report({"shots", static_cast<double>(done), static_cast<double>(walkers_.size())});
            auto& [correction, steps] = walkers_[shot];
            if (steps > 0)
                walk.walk(correction, steps, parity::scramble(parity::scramble(seed) + shot), counts);
        }
        const std::scoped_lock lock(mutex);
        std::ranges::transform(totals, counts, totals.begin(), std::plus());
    });

    ExpectedErrors expected;
    expected.shots = std::ranges::count_if(walkers_, [](const Walker& walker) { return walker.steps > 0; });
    for (const int64_t total : totals)
        expected.counts.push_back(static_cast<double>(total) / PosteriorWalk::kWholeCount);
    for (const uint32_t j : plan.turned) expected.counts[j] = expected.shots - expected.counts[j];
    return expected;
}

}  // namespace cavity::syndrome
