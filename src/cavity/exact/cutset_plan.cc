#include "cavity/exact/cutset_plan.h"

#include "cavity/base/costs.h"
#include "cavity/orders/contraction_tree.h"

namespace cavity::exact {

namespace {

/// Islands seldom cut the memory by more than this factor, so they are not tried where more is needed.
constexpr double kMostGainFromIslands = 64;
/// No tree is smaller, however many variables are held.
constexpr double kLeastBytesPerTable = 64;

/// The search lasts for at most this share of its best plan's time.
constexpr double kShareOfRun = 0.08;
/// It also lasts for at most this share of the budget, and for less where its best plan takes more than
/// `kNearlyAffordable` times the budget.
constexpr double kShareOfBudget = 0.2;
constexpr double kNearlyAffordable = 4;
/// An attempt is abandoned once it is this many times beyond the budget.
constexpr double kHopeless = 1000;

constexpr size_t kFirstSweeps = 16;
constexpr size_t kExchanges = 6;

class CutsetSearch {
  public:
    CutsetSearch(const ExactPlan& plain, Scale scale, double bytes, uint64_t seed, Budget& budget)
        : plain_(plain),
          maker_(plain.reduced),
          scale_(plain.reduction == Reduction::max ? Scale::linear : scale),
          bytes_(bytes),
          random_(seed, ~uint64_t{0} >> 1),
          allowed_seconds_(budget.seconds_left()),
          budget_(budget, kShareOfBudget) {}

    std::optional<CutsetPlan> run() {
        const junction::CliqueTree& first = *plain_.tree;
        std::vector<VariableId> order;
        for (size_t clique = 0; clique < first.size(); ++clique) {
            const auto own = first.variables[clique].first(first.cliques[clique].own);
            order.insert(order.end(), own.begin(), own.end());
        }
        consider(order, {});
        const double first_work = 8.0 * kFirstSweeps * Costs::kRotation * plain_.reduced.scopes.size();
        if (order.size() >= orders::ContractionTree::kMostVariables || first_work > budget_.work_left())
            return std::move(best_);

        const orders::ContractionTree start(plain_.reduced.cardinalities, plain_.reduced.scopes, order);
        for (size_t sweeps = kFirstSweeps; worth_more(); sweeps += sweeps / 2) attempt(start, sweeps);
        return std::move(best_);
    }

  private:
    bool worth_more() const {
        if (budget_.exhausted()) return false;
        if (least_seconds_ == HUGE_VAL) return attempts_ < 2;
        const double spent = budget_.seconds_spent();
        const double hope =
            std::min(1.0, std::pow(kNearlyAffordable * allowed_seconds_ / least_seconds_, 0.75));
        const double patience = 2.5 * seconds_at_last_gain_ + 0.03 * allowed_seconds_;
        return spent <
               std::min({kShareOfRun * least_seconds_, kShareOfBudget * hope * allowed_seconds_, patience});
    }

    /// Anneals, holds variables until the tree fits, and then tries to exchange them for better ones.
    void attempt(orders::ContractionTree tree, size_t sweeps) {
        tree.cool(8 * sweeps, orders::ContractionTree::kHotBeta, random_, budget_);
        double seconds = make_fit(tree, sweeps);
        ++attempts_;
        for (size_t i = 0;
             i < kExchanges && seconds < 4 * least_seconds_ && !tree.held().empty() && worth_more(); ++i) {
            orders::ContractionTree other = tree;
            other.release_worst(random_);
            if (!other.held().empty()) other.release_worst(random_);
            other.cool(sweeps, orders::ContractionTree::kWarmBeta, random_, budget_);
            const double other_seconds = make_fit(other, sweeps);
            if (other_seconds < seconds) std::tie(tree, seconds) = std::pair(std::move(other), other_seconds);
        }
    }

    double slices_of(std::span<const VariableId> held) const {
        double slices = 1;
        for (const VariableId variable : held) slices *= plain_.reduced.cardinalities[variable];
        return slices;
    }

    /// Returns the seconds of the plan that fits; infinity if it gave up.
    double make_fit(orders::ContractionTree& tree, size_t sweeps) {
        while (true) {
            const double at_least = slices_of(tree.held()) * tree.cost() / ExactCost::kOperationsPerSecond;
            if (at_least > kHopeless * allowed_seconds_) {
                note(at_least);
                return HUGE_VAL;
            }
            if (const auto seconds = consider(tree.order(), tree.held())) return *seconds;
            if (budget_.exhausted() || !tree.hold_best(random_)) return HUGE_VAL;
            tree.cool(sweeps, orders::ContractionTree::kWarmBeta, random_, budget_);
        }
    }

    void note(double seconds) {
        if (seconds < 0.85 * least_seconds_) seconds_at_last_gain_ = budget_.seconds_spent();
        least_seconds_ = std::min(least_seconds_, seconds);
    }

    /// Returns the seconds that the plan would take, if it fits.
    std::optional<double> consider(std::vector<VariableId> order, const std::vector<VariableId>& held) {
        budget_.spend(Costs::kPlannedVariable * order.size());
        CutsetPlan plan{held, maker_.make(std::move(order), plain_.reduction == Reduction::sum)};
        const junction::CliqueTree& tree = plan.part.tree;
        for (const VariableId variable : plan.part.variables) plan.wanted.push_back(plain_.wanted[variable]);
        plan.reach = junction::Propagation::cliques_to_reach(tree, plan.wanted);
        plan.bytes = plan.part.bytes() + junction::PartTables::bytes(plan.part, plain_.reduced, 1) +
                     junction::Propagation::bytes(plan.part.model, tree, 1, scale_, plan.reach);
        if (plan.bytes > kMostGainFromIslands * bytes_ * (1 + tree.size() / 1024.0)) return std::nullopt;
        if (plan.bytes > bytes_) {
            plan.islands.emplace(tree, (plan.bytes - bytes_) / sizeof(double));
            plan.bytes -= plan.islands->saved_entries * sizeof(double);
            if (plan.bytes > bytes_) return std::nullopt;
        }

        for (size_t clique = 0; clique < tree.size(); ++clique) {
            const double work = tree.cliques[clique].work +
                                Costs::kOperationsPerMessageEntry * tree.cliques[clique].separator_size;
            plan.slice_operations += work * (plan.reach[clique] ? 1 + Costs::kDownwardPerUpward : 1);
        }
        if (plan.islands && plain_.query.task == Task::marginals)
            plan.slice_operations += plan.islands->repeated_work;
        if (scale_ == Scale::log) plan.slice_operations *= Costs::kLogPerLinear;
        plan.slices = slices_of(held);
        const double seconds = plan.seconds();
        note(seconds);
        if (!best_ || seconds < best_->seconds()) best_ = std::move(plan);
        return seconds;
    }

    const ExactPlan& plain_;
    junction::PartMaker maker_;
    Scale scale_;  ///< A maximum of logarithms costs what a sum of linear numbers does.
    double bytes_;
    RandomStream random_;
    double allowed_seconds_;
    Budget budget_;
    std::optional<CutsetPlan> best_;
    /// The time of the best plan so far, or a lower bound on it from an attempt that was abandoned.
    double least_seconds_ = HUGE_VAL;
    double seconds_at_last_gain_ = 0;
    size_t attempts_ = 0;
};

}  // namespace

std::optional<CutsetPlan> plan_cutset(const ExactPlan& plain, Scale scale, double bytes, uint64_t seed,
                                      Budget& budget) {
    if (bytes < kLeastBytesPerTable * plain.reduced.tables.size()) return std::nullopt;
    return CutsetSearch(plain, scale, bytes, seed, budget).run();
}

}  // namespace cavity::exact
