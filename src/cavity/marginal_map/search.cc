#include "cavity/marginal_map/search.h"

#include "cavity/base/error.h"
#include "cavity/marginal_map/exact_values.h"
#include "cavity/marginal_map/incumbent.h"
#include "cavity/marginal_map/relaxation.h"
#include "cavity/marginal_map/window_ascent.h"

namespace cavity::marginal_map {

namespace {

/// Each stage's share of what is left when it starts. A lossless relaxation is the problem itself, so its
/// likeliest assignment is worth more than a bound.
constexpr double kShareForTables = 0.25, kShareForLossless = 0.45, kShareForBound = 0.06,
                 kShareForFirstMap = 0.45, kShareForLaterMap = 0.7, kShareForFirstValue = 0.3,
                 kShareForCompletion = 0.1, kShareForWholeSum = 0.1;
/// The share that exact values may take from an ascent, and the most that it stops for.
constexpr double kShareForChecks = 0.15, kMostChecks = 32;
/// An ascent makes way for a new start once it has not gained for this share of the whole budget.
constexpr double kPatienceOfAnAscent = 0.08;
/// Where no exact value is within the limits, the ascent leaves the rest for an estimate.
constexpr double kShareForUncheckedAscent = 0.5, kShareForEstimate = 0.7;

constexpr std::string_view kFromLossless = "summing out, then a search for the likeliest states",
                           kFromRelaxation = "the likeliest assignment of mini-buckets",
                           kFromMap = "the likeliest assignment of all the variables",
                           kFromWindows = "a search of windows";

std::optional<double> bound_of(const Answer& map) {
    return map.exact || map.proved_optimal ? map.log_value : map.log_value_upper;
}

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
          patience_(kPatienceOfAnAscent * budget.seconds_left()),
          values_(model, evidence, options),
          best_(model, evidence) {}

    Answer run() {
        attempt(kShareForTables,
                [&](Budget& share) { problem_.emplace(model_, evidence_, query_, options_, share); });
        if (problem_) attempt(1, [&](Budget&) { solve_relaxation(); });
        if (!best_.is_proved()) {
            const Answer map = likeliest_of_all(kShareForFirstMap);
            const bool has_exact_values = offer(part_of(map), kShareForFirstValue, kFromMap);
            has_exact_values ? improve_by_exact_values(map) : improve_unchecked(map);
        }
        Answer answer = best_.answer();
        answer.exact = is_exact_;
        answer.iterations = windows_;
        return answer;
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

    /// Returns false if the exact value is beyond that share of the budget.
    bool offer(const std::vector<State>& assignment, double share, std::string_view source) {
        Budget part(budget_, share);
        const std::optional<double> log_value = values_.log_value(assignment, part);
        if (log_value) best_.offer(assignment, *log_value, source);
        seconds_per_value_ = part.seconds_spent();
        return log_value.has_value();
    }

    std::vector<State> part_of(const Answer& map) const {
        std::vector<State> part(model_.variable_count(), kSummedOut);
        for (const VariableId variable : query_) part[variable] = map.assignment[variable];
        return part;
    }

    void solve_relaxation() {
        const std::optional<Relaxation> relaxation = relax(*problem_, options_, budget_);
        if (!relaxation) return;
        Budget share(budget_, relaxation->is_lossless ? kShareForLossless : kShareForBound);
        Answer map;
        try {
            map = ask_(relaxation->model, {}, Task::map, options_.seed, share);
        } catch (const ImpossibleEvidence&) {
            evidence_.fail_as_impossible();
        }
        best_.bound_by(bound_of(map));
        std::vector<State> states(problem_->size());
        for (size_t place = 0; place < map.assignment.size(); ++place)
            states[problem_->queried[place]] = map.assignment[place];
        if (relaxation->is_lossless) {
            best_.offer(problem_->assignment(states), *map.log_value, kFromLossless);
            is_exact_ = map.exact;
        } else {
            relaxed_ = problem_->assignment(states);
        }
    }

    /// No sum is more than its number of terms times the largest, so this gives a bound too.
    Answer likeliest_of_all(double share) {
        Budget part(budget_, share);
        Answer map = ask_(model_, evidence_, Task::map, options_.seed + starts_++, part);
        const std::vector<State> states = part_of(map);
        double log_terms = 0;
        for (VariableId variable = 0; variable < states.size(); ++variable)
            log_terms += states[variable] == kSummedOut ? std::log(model_.cardinality(variable)) : 0;
        if (bound_of(map)) best_.bound_by(*bound_of(map) + log_terms);
        return map;
    }

    /// The best assignment so far with states for the summed variables, which `map` has if it agrees.
    std::vector<State> completed_best(const Answer& map) {
        if (!best_.has_weight() || best_.assignment() == part_of(map)) return map.assignment;
        Budget share(budget_, kShareForCompletion);
        return ask_(model_, with_observed(evidence_, best_.assignment()), Task::map, options_.seed, share)
            .assignment;
    }

    /// Null where there is no time, no room, or no assignment of positive weight near `full`.
    std::unique_ptr<WindowAscent> ascent_from(std::span<const State> full) {
        std::unique_ptr<WindowAscent> ascent;
        if (!problem_ || budget_.exhausted()) return ascent;
        attempt(1, [&](Budget& all) {
            RandomStream random(options_.seed, 0);
            if (auto states = problem_->model.find_possible(full, random, all))
                ascent = std::make_unique<WindowAscent>(*problem_, *std::move(states), options_, all);
        });
        return ascent;
    }

    void improve_by_exact_values(const Answer& first_map) {
        if (relaxed_ && seconds_per_value_ < kShareForChecks * budget_.seconds_left())
            offer(*relaxed_, 1, kFromRelaxation);
        if (best_.is_proved()) return;
        // No assignment has more weight than all of them together.
        Budget share(budget_, kShareForWholeSum);
        best_.bound_by(ExactValues(model_, evidence_, options_).log_value({}, share));
        if (best_.is_proved()) return;

        // A MAP assignment that is not proved may lie in the wrong basin, which no window is large enough to
        // leave.
        const auto is_worth_redoing = [&](const Answer& map) {
            return options_.tireless && !map.exact && !map.proved_optimal;
        };
        bool restarts = is_worth_redoing(first_map);
        ascend(completed_best(first_map), restarts);
        while (restarts && !best_.is_proved() && seconds_for_ascent() > patience_) {
            const Answer map = likeliest_of_all(kShareForLaterMap);
            restarts = is_worth_redoing(map);
            if (!offer(part_of(map), 1, kFromMap)) return;
            ascend(map.assignment, restarts);
        }
    }

    /// A value may take longer than the last one did, so twice that time is kept for it.
    double seconds_for_ascent() const { return budget_.seconds_left() - 2 * seconds_per_value_; }

    /// Stops now and then to offer what it has found. It `yields` the rest of the budget when it ceases to
    /// gain.
    void ascend(std::span<const State> start, bool yields) {
        const std::unique_ptr<WindowAscent> ascent = ascent_from(start);
        if (!ascent) return;
        const double affordable = kShareForChecks * budget_.seconds_left() / (seconds_per_value_ + 1e-9);
        std::vector<State> checked;
        double last_move = budget_.seconds_spent();
        for (auto checks = static_cast<size_t>(std::clamp(affordable, 1.0, kMostChecks)); checks > 0;
             --checks) {
            const double seconds = seconds_for_ascent();
            if (seconds <= 0 || best_.is_proved() || ascent->has_ended()) break;
            if (yields && budget_.seconds_spent() - last_move > patience_) break;
            Budget share(budget_, seconds / budget_.seconds_left() / checks);
            ascent->run(share, seconds);
            std::vector<State> found = problem_->assignment(ascent->states());
            if (found == checked) continue;
            if (found != best_.assignment()) offer(found, 1, kFromWindows);
            checked = std::move(found);
            last_move = budget_.seconds_spent();
        }
        windows_ += ascent->windows();
    }

    /// The default for log Z values the last assignment. If that is exact after all, the start is valued too.
    void improve_unchecked(const Answer& map) {
        const std::vector<State> start = part_of(map);
        std::vector<State> found = start;
        double log_term = *map.log_value;
        if (const std::unique_ptr<WindowAscent> ascent = ascent_from(map.assignment)) {
            Budget share(budget_, kShareForUncheckedAscent);
            ascent->run(share, share.seconds_left());
            found = problem_->assignment(ascent->states());
            log_term = problem_->tables.log_value(ascent->states());
            windows_ = ascent->windows();
        }
        const bool has_moved = found != start;
        const Answer sum = sum_at(found, has_moved ? kShareForEstimate : 1);
        const std::string_view source = has_moved ? kFromWindows : kFromMap;
        if (!sum.exact) return best_.offer_estimate(found, sum, log_term, source);
        best_.offer(found, *sum.log_z, source);
        if (!has_moved) return;
        if (const Answer other = sum_at(start, 1); other.exact) best_.offer(start, *other.log_z, kFromMap);
    }

    Answer sum_at(std::span<const State> assignment, double share) {
        Answer sum;
        try {
            attempt(share, [&](Budget& part) {
                sum = ask_(model_, with_observed(evidence_, assignment), Task::log_z, options_.seed, part);
            });
        } catch (const ImpossibleEvidence&) {
            return {.exact = true, .log_z = kLogZero};
        }
        return sum;
    }

    const FactorGraph& model_;
    const Evidence& evidence_;
    std::span<const VariableId> query_;
    const SearchOptions& options_;
    Oracle ask_;
    Budget& budget_;
    double patience_, seconds_per_value_ = 0;
    ExactValues values_;
    Incumbent best_;
    std::optional<Problem> problem_;
    /// The likeliest assignment of a relaxation that is not lossless.
    std::optional<std::vector<State>> relaxed_;
    size_t starts_ = 0, windows_ = 0;
    bool is_exact_ = false;
};

}  // namespace

Answer search(const FactorGraph& model, const Evidence& evidence, std::span<const VariableId> query,
              const SearchOptions& options, Oracle ask, Budget& budget) {
    return MarginalMapSearch(model, evidence, query, options, ask, budget).run();
}

}  // namespace cavity::marginal_map
