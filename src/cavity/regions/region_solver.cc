#include "cavity/regions/region_solver.h"

#include <algorithm>

#include "cavity/loopy/oscillation_control.h"

namespace cavity::regions {

namespace {

/// A weight too small to matter may be growing until it does. It is watched for this many sweeps.
constexpr size_t kSweepsOfPatience = 50;
/// The default limit on sweeps. It binds only where they are so cheap that the budget would allow more.
constexpr size_t kMostRegionSweeps = 1'000'000;

/// On a tree, message passing goes on until only rounding is left, and is then exact.
constexpr double kRoundingResidualOfATree = 1e-11;
constexpr double kLeastInnerShare = 0.03;

class RegionIteration {
  public:
    RegionIteration(const RegionGraph& regions, RegionMessages& messages, const BpOptions& options,
                    Budget& budget)
        : regions_(regions), messages_(messages), options_(options), budget_(budget) {}

    /// Returns false if it gives up, which it does only if it `may_give_up`.
    bool pass_messages(bool may_give_up) {
        loopy::OscillationControl control;
        if (!regions_.is_bethe_like()) control.strengthen();
        while (sweep({is_tree_ ? 0 : options_.damping.value_or(control.remedy().damping)})) {
            if (is_tree_ || options_.tol == 0 || !control.has_stalled(last_.residual_sum)) continue;
            const bool has_time = budget_.seconds_left() > 2 * budget_.seconds_spent();
            if (may_give_up && has_time && (control.remedy().damping > 0 || options_.damping)) return false;
            if (!control.stronger()->double_loop) control.strengthen();
        }
        return true;
    }

    /// The inner loop ends at a share of the residual with which it began. The first bounds are minimised
    /// closely, as they decide which minimum is found. The share then grows while the outer loop gains and
    /// shrinks when it does not, and its limits fall at each stall, so that in the end each step must lower
    /// the free energy.
    void run_double_loop() {
        double share = kLeastInnerShare, most_share = 1, earlier_residual = HUGE_VAL;
        loopy::OscillationControl control;
        control.strengthen();
        while (true) {
            messages_.anchor();
            if (!sweep({.is_convex = true})) return;
            const double residual = last_.residual_sum;
            if (control.has_stalled(residual)) most_share /= 2;
            share *= residual < earlier_residual ? 1.1 : 0.5;
            share = std::clamp(share, kLeastInnerShare * most_share, most_share);
            earlier_residual = residual;
            while (last_.residual_sum > share * residual && last_.residual > options_.tol) {
                if (!sweep({.is_convex = true, .is_inner_loop = true})) return;
            }
        }
    }

    Answer answer{.method = Method::gbp};

  private:
    /// Returns whether to go on.
    bool sweep(const RegionMessages::Rule& rule) {
        last_ = messages_.sweep(rule);
        ++answer.iterations;
        answer.residuals.push_back(last_.residual);
        const bool ends_exact = is_tree_ && !rule.is_convex;
        if (!rule.is_inner_loop) {
            const bool is_quiet = ends_exact ? last_.residual <= kRoundingResidualOfATree && !last_.is_growing
                                             : last_.residual <= options_.tol;
            quiet_sweeps_ = is_quiet ? quiet_sweeps_ + 1 : 0;
            // It takes a sweep each way to refresh every message of a join graph, and no more to solve a
            // tree.
            answer.converged = quiet_sweeps_ > (last_.is_growing ? kSweepsOfPatience : 1) ||
                               (ends_exact && regions_.is_join_graph && answer.iterations >= 2);
        }
        answer.converged &= last_.is_complete;
        answer.exact = answer.converged && ends_exact;
        return !(answer.converged && options_.tol > 0) && last_.is_complete && !budget_.exhausted() &&
               answer.iterations < options_.max_iter.value_or(kMostRegionSweeps);
    }

    const RegionGraph& regions_;
    RegionMessages& messages_;
    const BpOptions& options_;
    Budget& budget_;
    bool is_tree_ = messages_.is_tree();
    RegionMessages::Sweep last_;
    size_t quiet_sweeps_ = 0;
};

}  // namespace

Answer solve_regions(const RegionGraph& regions, RegionMessages& messages, RegionSolver solver,
                     const BpOptions& options, Budget& budget) {
    RegionIteration iteration(regions, messages, options, budget);
    iteration.answer.details = "message passing";
    if (solver == RegionSolver::message_passing ||
        (solver == RegionSolver::automatic && regions.is_bethe_like())) {
        if (iteration.pass_messages(solver == RegionSolver::automatic)) return std::move(iteration.answer);
        messages.restart();  // From stalled messages the double loop settles sooner, but on a poorer minimum.
    }
    iteration.answer.details = "the double loop";
    iteration.run_double_loop();
    return std::move(iteration.answer);
}

}  // namespace cavity::regions
