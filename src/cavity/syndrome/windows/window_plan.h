#pragma once

#include <map>

#include "cavity/syndrome/plan_pool.h"
#include "cavity/syndrome/windows/timed_model.h"
#include "cavity/syndrome/windows/window.h"

namespace cavity::syndrome {

/// A window decodes `length` rounds and commits the first `commit`, where the next window starts. The last
/// window commits all that it holds.
struct WindowShape {
    uint64_t length;
    uint64_t commit;
};

/// A window with its decoder. Equal windows share one.
struct CompiledWindow {
    CompiledWindow(Window cut, const SyndromeOptions& options)
        : window(std::move(cut)), plans(window.model, options, window.first_open_check()) {}

    Window window;
    PlanPool plans;
};

/// A model cut into overlapping windows, which all threads share. Each window is cut when it is first needed.
class WindowPlan {
  public:
    /// What a window has in common with those that differ from it by whole turns of a loop.
    struct Stage {
        std::shared_ptr<const CompiledWindow> compiled;
        Lists<uint32_t, uint32_t> sources;
    };

    WindowPlan(TimedModel model, WindowShape shape, const SyndromeOptions& options,
               WindowEnd end = WindowEnd::open);

    const TimedModel& model() const { return model_; }
    WindowShape shape() const { return shape_; }

    /// At least one.
    uint64_t window_count() const { return window_count_; }
    DetectorRange range_of(uint64_t window) const;
    /// The number of rounds that the windows before this one commit.
    uint64_t rounds_before(uint64_t window) const;
    /// `signature` is scratch space.
    std::shared_ptr<const Stage> stage(uint64_t window, std::vector<uint64_t>& signature) const;

    /// Compiles the first window, and returns the number of edges in its graph.
    size_t edge_count(bool for_own_priors) const;
    /// How many distinct windows have been cut so far.
    size_t distinct_windows() const;

  private:
    struct Cache {
        std::map<std::vector<uint64_t>, std::shared_ptr<const Stage>> by_signature;
        std::multimap<uint64_t, std::shared_ptr<const CompiledWindow>> by_hash;
        uint64_t detectors = 0;  ///< In all the distinct windows.
    };

    std::shared_ptr<const CompiledWindow> share(Window window, Cache& cache) const;

    TimedModel model_;
    WindowShape shape_;
    SyndromeOptions options_;
    WindowEnd end_;
    uint64_t window_count_;
    mutable Guarded<Cache> cache_;
};

}  // namespace cavity::syndrome
