#include "cavity/survey/decimation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cavity/survey/shortlist.h"
#include "cavity/survey/values.h"

namespace cavity::survey {

namespace {

/// The most sweeps before the first step, and before each later one. Where BP is wanted it seldom converges,
/// and guides well even so.
constexpr std::array<size_t, 2> kSurveySweeps = {200, 20};
constexpr std::array<size_t, 2> kBeliefSweeps = {200, 1};
/// Reweighted beliefs soon settle on a planted solution, or else are of no use.
constexpr std::array<size_t, 2> kReweightedSweeps = {120, 1};
/// Surveys are given up if they keep changing by more than this, at the start or for so many steps in a row.
constexpr double kRestlessChange = 1e-3;
constexpr size_t kRestlessSteps = 20;
/// Surveys are trivial when a smaller share of the free variables is frozen.
constexpr double kTrivialFrozen = 0.01;
/// A step of surveys stops early once its risks add up to this much for each variable that it may fix. Risky
/// choices, as among the equal colours at the start, need to hear of each other.
constexpr double kRiskPerVariable = 0.03;
/// A choice that fails may have propagated through the whole problem first, so a step ends after this many.
constexpr size_t kMostFailuresPerStep = 8;
constexpr size_t kSweepsPerSnapshot = 24;
/// The problem is rebuilt smaller each time this share of its variables has been fixed.
constexpr double kShrinkShare = 0.12;
/// A fixed variable is then settled for good if it costs less than this share of the last one chosen.
constexpr double kSettledCost = 0.1;

class Decimator {
  public:
    Decimator(std::unique_ptr<Decimable> problem, Budget& budget, Decimation& account)
        : problem_(std::move(problem)),
          budget_(budget),
          account_(account),
          plan_(account.plan),
          settled_(problem_->values()),
          names_(settled_.size()) {
        std::iota(names_.begin(), names_.end(), 0);
        account.variable_count = names_.size();
    }

    Values run() {
        std::optional<Ending> ending;
        while (!ending) ending = step();
        account_.ending = *ending;
        account_.fixed = settled_count_ + fixed_count_;
        copy_to_whole(problem_->values(), names_, settled_);
        return std::move(settled_);
    }

  private:
    bool uses_surveys() const { return plan_.rule == Rule::survey; }

    std::optional<Ending> step() {
        const bool is_calm = pass_messages() < std::max(plan_.tol, kRestlessChange);
        if (budget_.exhausted()) return Ending::out_of_time;
        const bool must_settle = uses_surveys() || (plan_.is_reweighted && account_.steps == 0);
        restless_steps_ = is_calm || !must_settle ? 0 : restless_steps_ + 1;
        rate();

        std::optional<Ending> ending;
        if (restless_steps_ > (account_.steps == 0 ? 0 : kRestlessSteps)) ending = Ending::unconverged;
        if (frozen_ < kTrivialFrozen) ending = Ending::trivial;
        if (ending || account_.steps == 0 ||
            account_.sweeps >= account_.history.back().sweeps + kSweepsPerSnapshot) {
            const double complexity = problem_->complexity();
            account_.history.push_back({account_.sweeps, settled_count_ + fixed_count_, complexity, frozen_});
            // The margin is for loose convergence, and for the loops of a small problem.
            if (!ending && uses_surveys() && is_calm && complexity < -5 - 2e-4 * names_.size())
                ending = Ending::no_clusters;
        }
        if (ending) return ending;

        ++account_.steps;
        const size_t chosen = fix_cheapest();
        if (chosen == 0) return Ending::contradiction;
        release_dearest(chosen);
        if (fixed_count_ >= carried_count_ + kShrinkShare * names_.size()) shrink();
        return std::nullopt;
    }

    /// Returns the last mean change.
    double pass_messages() {
        const auto& sweeps = uses_surveys()        ? kSurveySweeps
                             : plan_.is_reweighted ? kReweightedSweeps
                                                   : kBeliefSweeps;
        const size_t most = sweeps[account_.steps == 0 ? 0 : 1];
        double change = 1;
        for (size_t sweep = 0; sweep < most && change >= plan_.tol && budget_.spend(0); ++sweep) {
            change = problem_->sweep().mean;
            ++account_.sweeps;
        }
        return change;
    }

    float cost(const Rating& rating) const {
        return rating.risk + idle_weight_ * (1 - rating.frozen + rating.risk);
    }

    void rate() {
        const Values& values = problem_->values();
        const size_t free_count = values.size() - fixed_count_;
        const size_t count = std::max<size_t>(plan_.fraction * free_count, 1);
        cheapest_.restart(count);
        dearest_.restart(std::ceil(plan_.backtrack * count));
        ratings_.resize(values.size());
        problem_->rate(ratings_);
        // Each variable is offered to both lists, to one of them at a key that fails, which spares a branch.
        constexpr float kHandicaps[] = {0, std::numeric_limits<float>::infinity()};
        double frozen = 0;
        for (uint32_t v = 0; v < values.size(); ++v) {
            const bool is_free = values[v] == kUnset;
            const float key = cost(ratings_[v]);
            cheapest_.offer(kHandicaps[!is_free] + key, v);
            dearest_.offer(kHandicaps[is_free] - key, v);
            frozen += ratings_[v].frozen * static_cast<float>(is_free);
        }
        frozen_ = frozen / std::max<size_t>(free_count, 1);
    }

    /// Returns how many were chosen; more may have followed.
    size_t fix_cheapest() {
        const auto candidates = cheapest_.sorted();
        double risk_left = (uses_surveys() ? kRiskPerVariable : 1) * candidates.size();
        size_t chosen = 0, failures = 0;
        for (const auto [key, v] : candidates) {
            if (problem_->values()[v] != kUnset) continue;
            size_t added = problem_->fix(v, ratings_[v].value);
            // A later failure is blamed on a rating that this step has made stale, and waits for a new one.
            const size_t value_count = problem_->value_count();
            for (size_t other = 1; chosen == 0 && added == 0 && other < value_count; ++other)
                added = problem_->fix(v, (ratings_[v].value + other) % value_count);
            if (added == 0 && chosen == 0) return 0;
            fixed_count_ += added;
            chosen += added > 0;
            last_cost_ = key;
            risk_left -= ratings_[v].risk;
            failures += added == 0;
            if (risk_left < 0 || failures == kMostFailuresPerStep) break;
        }
        return chosen;
    }

    /// Fewer are released than chosen, so the decimation ends.
    void release_dearest(size_t chosen) {
        release_credit_ = std::fmod(release_credit_, 1) + plan_.backtrack * chosen;
        for (const auto [key, v] : dearest_.sorted()) {
            if (release_credit_ < 1 || -key <= last_cost_) break;
            problem_->release(v);
            --fixed_count_;
            --release_credit_;
            ++account_.released;
        }
    }

    void shrink() {
        const Values values = problem_->values();
        Values settled = values;
        for (size_t v = 0; plan_.backtrack > 0 && v < values.size(); ++v) {
            if (cost(ratings_[v]) > kSettledCost * last_cost_) settled[v] = kUnset;
        }
        copy_to_whole(settled, names_, settled_);
        settled_count_ += values.size() - std::ranges::count(settled, kUnset);
        auto [smaller, variables] = problem_->shrink(settled);
        problem_ = std::move(smaller);
        fixed_count_ = 0;
        for (uint32_t i = 0; i < variables.size(); ++i) {
            const uint32_t value = values[variables[i]];
            if (value != kUnset && problem_->values()[i] == kUnset) fixed_count_ += problem_->fix(i, value);
            variables[i] = names_[variables[i]];
        }
        carried_count_ = fixed_count_;
        names_ = std::move(variables);
    }

    std::unique_ptr<Decimable> problem_;
    Budget& budget_;
    Decimation& account_;
    const DecimationPlan plan_;
    const float idle_weight_ = problem_->idle_weight();

    Values settled_;               ///< In the first problem's numbering.
    std::vector<uint32_t> names_;  ///< The first problem's number for each variable of the present one.
    size_t settled_count_ = 0;
    size_t fixed_count_ = 0;    ///< In the present problem.
    size_t carried_count_ = 0;  ///< How many of those were fixed when it was built.

    std::vector<Rating> ratings_;
    Shortlist cheapest_, dearest_;
    double frozen_ = 0;
    float last_cost_ = 0;
    double release_credit_ = 0;
    size_t restless_steps_ = 0;
};

}  // namespace

Values decimate(std::unique_ptr<Decimable> problem, const DecimationPlan& plan, Budget& budget,
                std::vector<Decimation>& log) {
    return Decimator(std::move(problem), budget, log.emplace_back(Decimation{plan})).run();
}

}  // namespace cavity::survey
