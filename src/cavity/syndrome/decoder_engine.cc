#include "cavity/syndrome/decoder_engine.h"

#include <algorithm>

#include "cavity/base/limits.h"
#include "cavity/cuda/gpu.h"
#include "cavity/syndrome/windows/window_choice.h"

namespace cavity::syndrome {

namespace {

/// Loops that come to fewer errors and targets, or about a tenth of a second, are unrolled and compiled at
/// once. Longer ones wait until a whole shot needs them.
constexpr double kMostUnrolledAtOnce = 1 << 20;
/// A decoder keeps the windows of this many different kinds of stream.
constexpr size_t kKeptStreamPlans = 4;

}  // namespace

DecoderEngine::Whole::Whole(FoldedModel unrolled, const SyndromeOptions& options)
    : model(std::move(unrolled)), plans(model.unrolled(), options) {
    // Most of what a plan and a solver keep for each check, before any of it is allocated.
    require_memory(64.0 * model.detector_count(), "a decoder with this many checks");
    std::ranges::transform(model.unrolled().priors, std::back_inserter(weights), signed_weight);
    windows = plan_whole_shots(model, options);
}

const WindowPlan& DecoderEngine::Whole::closed_windows(const SyndromeOptions& options) const {
    return closed_windows_.get(
        [&] { return WindowPlan(windows->model(), windows->shape(), options, WindowEnd::closed); });
}

size_t DecoderEngine::Whole::edge_count(bool for_own_priors) const {
    return windows ? windows->edge_count(for_own_priors) : plans.plan(for_own_priors).edge_count();
}

DecoderEngine::DecoderEngine(FoldedModel folded, const SyndromeOptions& chosen)
    : model(std::move(folded)), options(chosen) {
    options.check();
    cuda::require_device(options.device);
    const FoldedContent& content = model.content();
    if (!model.has_loops() || content.unrolled_size + content.detector_count <= kMostUnrolledAtOnce)
        whole().edge_count(false);
}

const DecoderEngine::Whole& DecoderEngine::whole() const {
    return whole_.get([&] { return Whole(model.without_loops(), options); });
}

std::shared_ptr<const WindowPlan> DecoderEngine::stream_plan(const StreamOptions& stream) const {
    return stream_plans_.with([&](StreamPlans& plans) {
        const auto known = std::ranges::find(plans, stream, &StreamPlans::value_type::first);
        if (known != plans.end()) return known->second;
        plans.emplace_back(stream, plan_stream(model, stream, options));
        if (plans.size() > kKeptStreamPlans) plans.erase(plans.begin());
        return plans.back().second;
    });
}

}  // namespace cavity::syndrome
