#pragma once

#include "cavity/infer/infer.h"
#include "cavity/loopy/loopy_run.h"

namespace cavity::inference {

/// A model compiled for runs of loopy BP that are charged to budgets. The arguments must outlive it.
class BudgetedBp {
  public:
    BudgetedBp(const FactorGraph& model, const InferOptions& options, Budget& budget);

    const loopy::LoopyPlan& plan() const { return plan_; }
    const loopy::Layout& layout() const { return plan_.layout(options_.schedule); }
    double sweep_work() const { return sweep_work_; }

    /// Calls `run.answer`, on a run of this plan. Unless the user has given a number of sweeps, `most_sweeps`
    /// is that number and counted work limits the run.
    Answer run(loopy::LoopyRun& run, const Evidence& evidence, std::optional<size_t> most_sweeps,
               Budget& budget, std::span<const State> start = {}) const;

  private:
    const InferOptions& options_;
    Stopwatch stopwatch_;
    loopy::LoopyPlan plan_;
    double sweep_work_, compiling_seconds_;
};

/// The `most_sweeps` with which counted work stops BP only if the user has set a limit.
std::optional<size_t> most_sweeps_of_bp_alone(const InferOptions& options);

/// Loopy BP, charged to the budget. The budget stops it only if the user has set a limit.
Answer budgeted_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget);

/// Compiles the model for one `BudgetedBp::run`.
Answer run_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
              std::optional<size_t> most_sweeps, Budget& budget);

}  // namespace cavity::inference
