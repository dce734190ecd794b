#pragma once

#include <mutex>

#include "cavity/base/pool.h"
#include "cavity/syndrome/plan.h"

namespace cavity {

/// A solver and its shots, kept between calls so that a single shot does not pay for their memory.
struct SolverWorkspace {
    std::unique_ptr<Solver> solver;
    std::vector<Shot> shots;
    std::vector<Shot*> solvable;
};

/// A plan that is compiled when first needed, and the workspaces that no thread is using.
class PlanPool {
  public:
    const SyndromePlan& plan(const ErrorModel& model, const SyndromeOptions& options, bool keep_columns) {
        const std::scoped_lock lock(mutex_);
        return plan_ ? *plan_ : plan_.emplace(model, options, keep_columns);
    }
    SolverWorkspace take() {
        return idle_.take_or([&] { return SolverWorkspace{plan_->make_solver()}; });
    }
    void give_back(SolverWorkspace workspace) { idle_.give_back(std::move(workspace)); }

  private:
    std::mutex mutex_;
    std::optional<SyndromePlan> plan_;
    Pool<SolverWorkspace> idle_;
};

}  // namespace cavity
