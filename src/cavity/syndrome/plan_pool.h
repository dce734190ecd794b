#pragma once

#include <mutex>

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
        std::unique_lock lock(mutex_);
        if (idle_.empty()) {
            lock.unlock();
            return {plan_->make_solver()};
        }
        SolverWorkspace workspace = std::move(idle_.back());
        idle_.pop_back();
        return workspace;
    }
    void give_back(SolverWorkspace workspace) {
        const std::scoped_lock lock(mutex_);
        idle_.push_back(std::move(workspace));
    }

  private:
    std::mutex mutex_;
    std::optional<SyndromePlan> plan_;
    std::vector<SolverWorkspace> idle_;
};

}  // namespace cavity
