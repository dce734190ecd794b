#include "cavity/simulate/dem_experiment.h"

#include <algorithm>
#include <bit>

#include "cavity/base/fail.h"
#include "cavity/base/pool.h"
#include "cavity/simulate/fingerprint.h"
#include "cavity/simulate/shot_sampler.h"

namespace cavity {

using namespace simulate;

namespace {

std::string fingerprint_of(const ErrorModel& model) {
    Fingerprint fingerprint;
    for (const BinaryMatrix* matrix : {&model.checks, &model.observables}) {
        for (const uint32_t start : matrix->starts()) fingerprint.add(start);
        for (const uint32_t row : matrix->rows()) fingerprint.add(row);
    }
    for (const double p : model.priors) fingerprint.add(std::bit_cast<uint32_t>(static_cast<float>(p)));
    return fingerprint.text();
}

/// The method, and every option that was set.
std::string description_of(SyndromeOptions options) {
    std::string text(name_of(options.method));
    options.describe([&](const char* name, const auto& field, const char*) {
        if constexpr (requires { name_of(*field); }) {
            if (field) text += fmt::format(", {}={}", name, name_of(*field));
        } else if constexpr (requires { *field; }) {
            if (field) text += fmt::format(", {}={}", name, *field);
        }
    });
    return options.seed == 0 ? text : fmt::format("{}, seed={}", text, options.seed);
}

}  // namespace

struct DemExperiment::ShotSources {
    explicit ShotSources(const ErrorModel& model) : sampler(model) {}

    ShotSampler sampler;
    Pool<std::unique_ptr<ShotSource>> idle;
};

DemExperiment::DemExperiment(std::string name, SyndromeDecoder decoder, uint64_t seed, bool confidence)
    : decoder_(std::move(decoder)), sources_(std::make_shared<ShotSources>(decoder_.model())) {
    if (decoder_.model().observables.row_count() == 0)
        fail("the error model has no observables, so there are no logical errors to count");
    device_ = decoder_.options().device;
    setting_ = {.name = std::move(name),
                .fingerprint = fingerprint_of(decoder_.model()),
                .k = decoder_.model().observables.row_count(),
                .n = decoder_.model().checks.row_count(),
                .channel = confidence ? kPostSelectedChannel : "dem",
                .decoder = description_of(decoder_.options()),
                .seed = seed};
}

void DemExperiment::check_level(double level) const {
    if (level != 0) fail("an error model brings its own noise, and takes no level such as {}", level);
}

Trace DemExperiment::run(const FrameRange& range, const ProgressCallback& poll) const {
    constexpr uint64_t kShotsAtOnce = 4096;
    const size_t observable_bytes = packed_size(setting_.k);
    std::unique_ptr<ShotSource> source =
        sources_->idle.take_or([&] { return make_shot_source(device_, sources_->sampler); });
    Trace trace;
    while (trace.total.frames < range.count) {
        const size_t shots = std::min(kShotsAtOnce, range.count - trace.total.frames);
        if (poll) poll({"shots", static_cast<double>(trace.total.frames), static_cast<double>(range.count)});
        const auto [detectors, flips] = source->draw(key_of(0), range.first + trace.total.frames, shots);
        const Corrections found = decoder_.decode(
            {.shots = shots, .syndromes = detectors, .confidence = setting_.has_gaps()}, 1, poll);
        for (size_t i = 0; i < shots; ++i) {
            size_t wrong = 0;
            for (size_t byte = i * observable_bytes; byte < (i + 1) * observable_bytes; ++byte)
                wrong += std::popcount<uint8_t>(flips[byte] ^ found.observables[byte]);
            if (found.gaps.empty()) {
                trace.add_frame(wrong > 0, wrong, found.valid[i] != 0, found.iterations[i]);
            } else {
                trace.add_frame(wrong > 0, wrong, found.valid[i] != 0, found.iterations[i], found.gaps[i]);
            }
        }
    }
    sources_->idle.give_back(std::move(source));
    return trace;
}

}  // namespace cavity
