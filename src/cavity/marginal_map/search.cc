#include "cavity/marginal_map/search.h"

#include "cavity/base/error.h"
#include "cavity/marginal_map/exact_values.h"
#include "cavity/marginal_map/relaxation.h"
#include "cavity/marginal_map/window_ascent.h"

namespace cavity::marginal_map {

namespace {

/// Each stage's share of what is left when it starts. A lossless relaxation is the problem itself, so its
/// likeliest assignment is worth more than a bound.
constexpr double kShareForTables = 0.25, kShareForLossless = 0.45, kShareForBound = 0.1, kShareForMap = 0.55,
                 kShareForFirstValue = 0.3, kShareForCompletion = 0.1, kShareForWholeSum = 0.1;
/// The share that exact values may take from the ascent, and the most that it stops for.
constexpr double kShareForChecks = 0.15, kMostChecks = 32;
/// Where no exact value is within the limits, the ascent leaves the rest for an estimate.
constexpr double kShareForUncheckedAscent = 0.5;

class MarginalMapSearch {
  public:
    MarginalMapSearch(const FactorGraph& model, const Evidence& evidence, std::span<const VariableId> query,
                      const SearchOptions& options, Oracle ask, Budget& budget)
        : model_(model),
          evidence_(evidence),
          query_(query),
          options_(options),
          ask_(ask),
          budget_(budget),
          values_(model, evidence, options) {}

    Answer run() && {
        attempt(kShareForTables,
                [&](Budget& share) { problem_.emplace(model_, evidence_, query_, options_, share); });
        if (problem_) attempt(1, [&](Budget&) { solve_relaxation(); });
        if (!is_proved()) improve(likeliest_of_all());
        best_.proved_optimal = is_proved();
        if (!best_.log_value_is_estimate) best_.converged = *best_.log_value > kLogZero;
        if (best_.proved_optimal) best_.log_value_upper = best_.log_value;
        if (best_.log_value_is_estimate && best_.log_value_upper)
            best_.log_value = std::min(*best_.log_value, *best_.log_value_upper);
        return std::move(best_);
    }

  private:
    /// A stage that does not fit the limits is passed over.
    void attempt(double share, FunctionRef<void(Budget&)> stage) {
        Budget part(budget_, share);
        try {
            stage(part);
        } catch (const LimitError&) {
            return;
        }
    }

    /// Whether the gap is within the rounding errors of a sum of a logarithm for each factor.
    bool is_proved() const {
        if (!best_.gap() || *best_.log_value == kLogZero) return false;
        return *best_.gap() <= 1e-12 * (std::abs(*best_.log_value) + model_.factor_count());
    }

    void lower_the_bound(std::optional<double> log_upper) {
        if (log_upper == kLogZero) evidence_.fail_as_impossible();
        if (log_upper) best_.log_value_upper = std::min(*log_upper, best_.log_value_upper.value_or(HUGE_VAL));
    }

    static std::optional<double> bound_of(const Answer& map) {
        return map.exact || map.proved_optimal ? map.log_value : map.log_value_upper;
    }

    void keep_if_better(const std::vector<State>& assignment, double log_value, std::string_view source) {
        if (best_.log_value && log_value <= *best_.log_value) return;
        best_.assignment = assignment;
        best_.log_value = log_value;
        best_.details = source;
    }

    /// Returns false if the exact value is beyond that share of the budget.
    bool offer(const std::vector<State>& assignment, double share, std::string_view source) {
        Budget part(budget_, share);
        const std::optional<double> log_value = values_.log_value(assignment, part);
        if (log_value) keep_if_better(assignment, *log_value, source);
        seconds_per_value_ = part.seconds_spent();
        return log_value.has_value();
    }

    void solve_relaxation() {
        const std::optional<Relaxation> relaxation = relax(*problem_, options_, budget_);
        if (!relaxation) return;
        Budget share(budget_, relaxation->is_lossless ? kShareForLossless : kShareForBound);
        Answer map;
        try {
            map = ask_(relaxation->model, {}, Task::map, share);
        } catch (const ImpossibleEvidence&) {
            evidence_.fail_as_impossible();
        }
        lower_the_bound(bound_of(map));
        std::vector<State> states(problem_->size());
        for (size_t place = 0; place < map.assignment.size(); ++place)
            states[problem_->queried[place]] = map.assignment[place];
        if (!relaxation->is_lossless) {
            relaxed_ = problem_->assignment(states);
            return;
        }
        keep_if_better(problem_->assignment(states), *map.log_value,
                       "summing out, then a search for the likeliest states");
        best_.exact = map.exact;
    }

    /// No sum is more than its number of terms times the largest, which gives another bound.
    Answer likeliest_of_all() {
        Budget share(budget_, kShareForMap);
        Answer map = ask_(model_, evidence_, Task::map, share);
        const std::vector<State> part = part_of(map.assignment);
        double log_terms = 0;
        for (VariableId variable = 0; variable < part.size(); ++variable)
            log_terms += part[variable] == kSummedOut ? std::log(model_.cardinality(variable)) : 0;
        if (bound_of(map)) lower_the_bound(*bound_of(map) + log_terms);
        return map;
    }

    /// No assignment has more weight than all of them together.
    void bound_by_the_whole_sum() {
        Budget share(budget_, kShareForWholeSum);
        lower_the_bound(ExactValues(model_, evidence_, options_).log_value({}, share));
    }

    std::vector<State> part_of(std::span<const State> full) const {
        std::vector<State> part(full.size(), kSummedOut);
        for (const VariableId variable : query_) part[variable] = full[variable];
        return part;
    }

    void improve(const Answer& map) {
        const std::vector<State> part = part_of(map.assignment);
        const bool has_exact_values = offer(part, kShareForFirstValue, kFromMap);
        if (has_exact_values && relaxed_ && *relaxed_ != part &&
            seconds_per_value_ < kShareForChecks * budget_.seconds_left())
            offer(*relaxed_, 1, "the likeliest assignment of mini-buckets");
        if (has_exact_values && !is_proved()) bound_by_the_whole_sum();
        std::optional<WindowAscent> ascent;
        if (problem_ && !is_proved()) attempt(1, [&](Budget&) { start(ascent, map.assignment); });
        if (has_exact_values) {
            if (ascent) ascend_with_checks(*ascent);
        } else if (ascent) {
            Budget share(budget_, kShareForUncheckedAscent);
            ascent->run(share, share.seconds_left());
            settle(problem_->assignment(ascent->states()), part,
                   problem_->tables.log_value(ascent->states()));
        } else {
            settle(part, part, *map.log_value);
        }
        if (ascent) best_.iterations = ascent->windows();
    }

    /// Starts from the best assignment so far. Unless that is part of `full`, the summed variables need new
    /// states.
    void start(std::optional<WindowAscent>& ascent, std::vector<State> full) {
        if (budget_.exhausted()) return;
        if (best_.log_value > kLogZero && best_.assignment != part_of(full)) {
            Budget share(budget_, kShareForCompletion);
            full = ask_(model_, with_observed(evidence_, best_.assignment), Task::map, share).assignment;
        }
        RandomStream random(options_.seed, 0);
        if (auto states = problem_->model.find_possible(full, random, budget_))
            ascent.emplace(*problem_, *std::move(states), options_, budget_);
    }

    void ascend_with_checks(WindowAscent& ascent) {
        const double affordable = kShareForChecks * budget_.seconds_left() / (seconds_per_value_ + 1e-9);
        std::vector<State> checked = best_.assignment;
        for (auto checks = static_cast<size_t>(std::clamp(affordable, 1.0, kMostChecks)); checks > 0;
             --checks) {
            // A value may take longer than the last one did, so twice that time is kept for it.
            const double seconds = budget_.seconds_left() - 2 * seconds_per_value_;
            if (seconds <= 0 || is_proved()) return;
            Budget share(budget_, seconds / budget_.seconds_left() / checks);
            ascent.run(share, seconds);
            std::vector<State> found = problem_->assignment(ascent.states());
            if (found != checked) offer(found, 1, kFromWindows);
            checked = std::move(found);
            if (ascent.has_ended()) return;
        }
    }

    /// Values the assignment that was `found` by the default for log Z, which may yet be exact, and then
    /// compares it with the `start`. `log_term` is one term of its sum.
    void settle(const std::vector<State>& found, const std::vector<State>& start, double log_term) {
        const Answer sum = sum_at(found, found == start ? 1 : 0.7);
        const std::string_view source = found == start ? kFromMap : kFromWindows;
        if (sum.exact) {
            keep_if_better(found, *sum.log_z, source);
            if (found == start) return;
            if (const Answer other = sum_at(start, 1); other.exact)
                keep_if_better(start, *other.log_z, kFromMap);
        } else if (best_.log_value.value_or(kLogZero) == kLogZero) {
            const double least = std::max(log_term, sum.log_z_lower.value_or(kLogZero));
            const bool is_plausible = sum.log_z >= least;
            keep_if_better(found, is_plausible ? *sum.log_z : least, source);
            best_.log_value_is_estimate = true;
            best_.converged = sum.converged && is_plausible;
        }
    }

    Answer sum_at(std::span<const State> assignment, double share) {
        Answer sum;
        try {
            attempt(share, [&](Budget& part) {
                sum = ask_(model_, with_observed(evidence_, assignment), Task::log_z, part);
            });
        } catch (const ImpossibleEvidence&) {
            return {.exact = true, .log_z = kLogZero};
        }
        return sum;
    }

    static constexpr std::string_view kFromMap = "the likeliest assignment of all the variables",
                                      kFromWindows = "a search of windows";

    const FactorGraph& model_;
    const Evidence& evidence_;
    std::span<const VariableId> query_;
    const SearchOptions& options_;
    Oracle ask_;
    Budget& budget_;
    ExactValues values_;
    std::optional<Problem> problem_;
    /// The likeliest assignment of a relaxation that is not lossless.
    std::optional<std::vector<State>> relaxed_;
    double seconds_per_value_ = 0;
    Answer best_{.method = Method::search};
};

}  // namespace

Answer search(const FactorGraph& model, const Evidence& evidence, std::span<const VariableId> query,
              const SearchOptions& options, Oracle ask, Budget& budget) {
    return MarginalMapSearch(model, evidence, query, options, ask, budget).run();
}

}  // namespace cavity::marginal_map
