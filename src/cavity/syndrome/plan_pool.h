#pragma once

#include "cavity/base/pool.h"
#include "cavity/syndrome/plan.h"

namespace cavity::syndrome {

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
        return plan_.get([&] { return SyndromePlan(model, options, keep_columns); });
    }
    SolverWorkspace take(const SyndromePlan& plan) {
        return idle_.take_or([&] { return SolverWorkspace{plan.make_solver()}; });
    }
    void give_back(SolverWorkspace workspace) { idle_.give_back(std::move(workspace)); }

  private:
    Lazy<SyndromePlan> plan_;
    Pool<SolverWorkspace> idle_;
};

}  // namespace cavity::syndrome
