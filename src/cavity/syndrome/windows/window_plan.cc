#include "cavity/syndrome/windows/window_plan.h"

#include <algorithm>

namespace cavity::syndrome {

WindowPlan::WindowPlan(TimedModel model, WindowShape shape, const SyndromeOptions& options, WindowEnd end)
    : model_(std::move(model)), shape_(shape), options_(options), end_(end) {
    const uint64_t beyond_first = model_.rounds().count() - std::min(model_.rounds().count(), shape.length);
    window_count_ = 1 + (beyond_first + shape.commit - 1) / shape.commit;
}

uint64_t WindowPlan::rounds_before(uint64_t window) const {
    return window < window_count_ ? window * shape_.commit : model_.rounds().count();
}

DetectorRange WindowPlan::range_of(uint64_t window) const {
    const uint64_t first = rounds_before(window);
    return {model_.rounds().start(first), model_.rounds().start(first + shape_.length)};
}

std::shared_ptr<const WindowPlan::Stage> WindowPlan::stage(uint64_t window,
                                                           std::vector<uint64_t>& signature) const {
    const DetectorRange range = range_of(window);
    const uint64_t commit_end =
        end_ == WindowEnd::closed ? range.end : model_.rounds().start(rounds_before(window + 1));
    signature.assign({range.size(), commit_end - range.begin, window == 0});
    model_.timeline().append_signature(range, signature);
    return cache_.with([&](Cache& cache) {
        if (const auto known = cache.by_signature.find(signature); known != cache.by_signature.end())
            return known->second;
        WindowCut cut = cut_window(model_.timeline(), range, commit_end, end_);
        auto made =
            std::make_shared<const Stage>(Stage{share(std::move(cut.window), cache), std::move(cut.sources)});
        cache.by_signature.emplace(signature, made);
        return made;
    });
}

std::shared_ptr<const CompiledWindow> WindowPlan::share(Window window, Cache& cache) const {
    const uint64_t hash = window.hash();
    for (auto [same, end] = cache.by_hash.equal_range(hash); same != end; ++same) {
        if (same->second->window == window) return same->second;
    }
    const uint64_t detectors = cache.detectors + window.model.checks.row_count();
    model_.timeline().require_room_for(detectors);
    cache.detectors = detectors;
    auto compiled = std::make_shared<const CompiledWindow>(std::move(window), options_);
    cache.by_hash.emplace(hash, compiled);
    return compiled;
}

size_t WindowPlan::edge_count(bool for_own_priors) const {
    std::vector<uint64_t> signature;
    return stage(0, signature)->compiled->plans.plan(for_own_priors).edge_count();
}

size_t WindowPlan::distinct_windows() const {
    return cache_.with([](const Cache& cache) { return cache.by_hash.size(); });
}

}  // namespace cavity::syndrome
