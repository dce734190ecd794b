#include "cavity/syndrome/learn_priors.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/syndrome/learning/prior_fitter.h"
#include "cavity/syndrome/plan_pool.h"

namespace cavity {

using namespace syndrome;

namespace {

/// A walk cannot undo all that poor priors did to a correction, so this many steps start from the decoder.
/// Later ones go on from the last, since a fresh start leans towards the lightest correction.
constexpr uint32_t kDecodedSteps = 4;
/// The last steps, one in this many, are averaged. That takes out the noise of the walks.
constexpr uint32_t kStepsPerAveragedOne = 4;

}  // namespace

void PriorLearningOptions::check() const {
    if (steps == 0) fail("steps must be at least 1");
    if (!(pooling >= 0 && pooling <= 1e9)) fail("pooling must be from 0 to 1e9, but got {}", pooling);
}

LearnedPriors learn_priors(const FoldedModel& model, size_t shots, std::span<const uint8_t> syndromes,
                           const PriorLearningOptions& options, size_t threads,
                           const ProgressCallback& progress) {
    options.check();
    if (shots == 0) fail("learning priors needs at least 1 shot");
    check_packed_syndromes(syndromes, shots, model.detector_count());
    const PriorFitter fitter(model.unrolled(), options.pooling);
    ErrorModel current = model.unrolled();
    WalkingShots walking(current.checks, shots, syndromes, threads);
    LearnedPriors learned{model};
    uint32_t step = 0;
    ProgressReporter reporter(progress);
    const ProgressCallback report = [&](const Progress&) {
        if (progress) progress({"steps", static_cast<double>(step), static_cast<double>(options.steps)});
    };
    const uint32_t first_averaged = options.steps - options.steps / kStepsPerAveragedOne;
    for (; step < options.steps; ++step) {
        reporter.report({"steps", static_cast<double>(step), static_cast<double>(options.steps)});
        if (step < kDecodedSteps) walking.decode(current, report);
        const ExpectedErrors expected =
            walking.walk(current.priors, parity::scramble(options.seed) + step, report);
        if (expected.shots == 0)
            fail("no correction explains any of the {} shots; are they of this model?", shots);
        learned.unexplained = shots - expected.shots;
        const double share = step < first_averaged ? 1 : 1.0 / (step - first_averaged + 2);
        learned.changes.push_back(fitter.fit(expected, share, current.priors));
    }
    learned.model = model.with_priors(std::move(current.priors));
    return learned;
}

}  // namespace cavity
