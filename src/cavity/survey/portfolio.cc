#include "cavity/survey/portfolio.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"

namespace cavity::survey {

namespace {

/// What a problem is like, which decides who goes first and for how long.
enum class Kind : unsigned char {
    ordinary,      ///< Small or structured: the complete solver is likely to answer.
    random,        ///< Any engine may.
    large_random,  ///< Only decimation is likely to.
};

constexpr size_t kSmallVariables = 300;
constexpr size_t kLargeVariables = 5000;
/// The number of rounds for each `Kind`, when neither attempts nor a time limit is given.
constexpr std::array<size_t, 3> kDefaultRounds = {7, 5, 4};
/// Only attempts that fail at once, over and over, come to this before a time limit.
constexpr size_t kMostRounds = 1000;

/// The plan of decimation for each round. The last serves all later rounds.
constexpr std::array<DecimationPlan, 5> kSurveyPlans = {{{Rule::survey, 0.02, 0.5, 2e-3},
                                                         {Rule::survey, 0.0035, 0.9, 4e-4},
                                                         {Rule::survey, 0.001, 0.9, 2e-4},
                                                         {Rule::survey, 0.0004, 0.9, 1e-4},
                                                         {Rule::survey, 0.0001, 0.9, 4e-5}}};
constexpr std::array<DecimationPlan, 5> kBeliefPlans = {{{Rule::belief, 0.002, 0.7},
                                                         {Rule::belief, 0.0007, 0.7},
                                                         {Rule::belief, 0.0002, 0.7},
                                                         {Rule::belief, 0.0002, 0.9},
                                                         {Rule::belief, 0.0001, 0.9}}};

/// About one start in three leads reweighted beliefs to a quietly planted solution. They get some in each
/// round, and more once surveys have been given up.
constexpr size_t kReweightedStarts = 2, kLastReweightedStarts = 12;
constexpr double kReweightedTolerance = 5e-3;

constexpr uint64_t kFirstConflicts = 2000;

/// Local search and the complete solver get four times the work in each round.
double effort_of(size_t round) {
    return std::pow(4.0, std::min<size_t>(round, 10));
}

class Portfolio {
  public:
    Portfolio(const Problem& problem, Values guess, size_t violated, const SolveOptions& options,
              Budget& budget)
        : problem_(problem),
          options_(options),
          budget_(budget),
          random_(options.seed, 0),
          walker_(guess),
          fewest_violated_(violated) {
        solution_.values = std::move(guess);
        if (problem.variable_count() > kSmallVariables && problem.looks_random())
            kind_ = problem.variable_count() > kLargeVariables ? Kind::large_random : Kind::random;
    }

    Solution run() {
        if (fewest_violated_ == 0) return {Status::solved, {Engine::greedy}, std::move(walker_)};
        while (has_round(round_) && budget_.spend(0) && !run_round()) ++round_;
        return std::move(solution_);
    }

  private:
    bool has_round(size_t round) const {
        if (options_.attempts) return round < *options_.attempts;
        if (options_.time_limit) return round < kMostRounds;
        if (kind_ == Kind::large_random && surveys_failed_) return round <= *surveys_failed_;
        Kind kind = kind_;
        if (options_.method != Method::automatic)
            kind = options_.method == Method::complete ? Kind::ordinary : std::max(kind, Kind::random);
        return round < kDefaultRounds[static_cast<size_t>(kind)];
    }

    // Each of these tells whether the problem has been answered.

    bool run_round() {
        switch (options_.method) {
            case Method::sp:
            case Method::bsp:
                return try_decimation(plan_for(Rule::survey));
            case Method::bp:
                return try_decimation(plan_for(Rule::belief));
            case Method::local_search:
                return try_walk();
            case Method::complete:
                require_memory(problem_.complete_solver_bytes(), "the complete solver");
                return try_complete_solver();
            case Method::automatic:
                break;
        }
        if (kind_ == Kind::ordinary) {
            // Decimation comes late and once, in case the structure is only skin deep.
            const bool decimates = round_ == 1 && problem_.variable_count() > kSmallVariables;
            return try_walk() || try_complete_solver() || (decimates && try_messages());
        }
        if (try_messages()) return true;
        if (kind_ == Kind::random || surveys_failed_ || is_doubted_ || rules_.empty())
            return try_walk() || try_complete_solver();
        // One short run catches a small contradiction among many random constraints.
        const bool is_due = round_ == 1 || (round_ == 0 && !has_round(1));
        const bool answered = is_due && try_complete_solver();
        complete_solver_.reset();
        return answered;
    }

    bool try_messages() {
        return std::ranges::any_of(rules_, [&](Rule rule) {
            return !budget_.exhausted() &&
                   (rule == Rule::survey ? try_surveys() : try_decimation(plan_for(rule)));
        });
    }

    bool try_surveys() {
        if (surveys_failed_) return false;
        for (size_t i = 0; i < guesses_.size() && !budget_.exhausted();) {
            const size_t first = solution_.decimations.size();
            if (try_decimation(plan_for(Rule::survey), guesses_[i])) return true;
            if (!std::exchange(has_guessed_hubs_, true))
                std::ranges::move(problem_.hub_guesses(), std::back_inserter(guesses_));
            const Decimation& run = solution_.decimations[first];
            is_doubted_ |= run.steps == 0 && run.ending == Ending::trivial;
            // Surveys that fail before their first step would fail again.
            if (run.steps == 0 && run.ending != Ending::trivial) {
                guesses_.erase(guesses_.begin() + i);
            } else {
                ++i;
            }
        }
        if (guesses_.empty()) surveys_failed_ = round_;
        // Beliefs may yet find a planted solution.
        if (problem_.needs_reweighting() && !is_doubted_ && try_reweighted_beliefs()) return true;
        return surveys_failed_ && !beliefs_suit() && !budget_.exhausted() &&
               try_decimation(plan_for(Rule::belief));
    }

    bool try_reweighted_beliefs() {
        DecimationPlan plan = plan_for(Rule::belief);
        plan.is_reweighted = true;
        plan.tol = kReweightedTolerance;
        const size_t starts = surveys_failed_ ? kLastReweightedStarts : kReweightedStarts;
        for (size_t start = 0; start < starts && !budget_.exhausted(); ++start) {
            if (try_decimation(plan)) return true;
        }
        return false;
    }

    bool beliefs_suit() const { return std::ranges::find(rules_, Rule::belief) != rules_.end(); }

    DecimationPlan plan_for(Rule rule) const {
        const size_t care = std::min(round_, kSurveyPlans.size() - 1);
        DecimationPlan plan = rule == Rule::survey ? kSurveyPlans[care] : kBeliefPlans[care];
        plan.fraction = options_.fraction.value_or(plan.fraction);
        plan.backtrack = options_.method == Method::sp ? 0 : options_.backtrack.value_or(plan.backtrack);
        return plan;
    }

    bool try_decimation(const DecimationPlan& plan, Values guess = {}) {
        if (guess.empty())
            return decimate_and_finish(problem_, plan, guess) && answer(Status::solved, std::move(guess));
        const Problem::Rest rest = problem_.rest(guess);
        Values part;
        if (!decimate_and_finish(*rest.problem, plan, part)) return false;
        problem_.extend(rest, part, guess);
        return answer(Status::solved, std::move(guess));
    }

    /// These two leave a solution in `values`, and put their engines in front of the solution's.
    bool decimate_and_finish(const Problem& problem, const DecimationPlan& plan, Values& values) {
        values = decimate(problem.start_messages(plan, random_), plan, budget_, solution_.decimations);
        const Ending ending = solution_.decimations.back().ending;
        const bool has_fixed = solution_.decimations.back().steps > 0;
        if (ending != Ending::trivial && !(ending == Ending::unconverged && has_fixed)) return false;
        const Problem::Rest rest = problem.rest(values);
        Values part(rest.variables.size(), kUnset);
        if (!part.empty() &&
            !finish(*rest.problem, plan.rule == Rule::survey && ending == Ending::trivial, part))
            return false;
        problem.extend(rest, part, values);
        if (has_fixed || part.empty()) credit(plan.engine());
        return true;
    }

    bool finish(const Problem& rest, bool may_use_beliefs, Values& values) {
        if (may_use_beliefs && beliefs_suit() && decimate_and_finish(rest, plan_for(Rule::belief), values))
            return true;
        if (budget_.exhausted()) return false;
        const double patience = 100.0 * rest.edge_count() + 1e6;
        if (rest.walk(values, patience, 0, random_, budget_) == 0) return credit(Engine::local_search);
        if (rest.variable_count() <= kLargeVariables) {
            Values truth;
            const Status status =
                rest.start_complete_solver(options_.seed, budget_)->solve(kFirstConflicts, truth);
            // That a remainder has no solution proves nothing about the whole.
            if (status == Status::impossible) return false;
            if (status == Status::solved) {
                values = rest.decode(std::move(truth));
                return credit(Engine::cadical);
            }
        }
        // The longer the decimation took, the more its remainder is worth.
        const double longer = patience * std::min(effort_of(round_), 64.0);
        return round_ > 0 && rest.walk(values, longer, 0, random_, budget_) == 0 &&
               credit(Engine::local_search);
    }

    bool try_walk() {
        if (budget_.exhausted()) return false;
        const double edges = problem_.edge_count();
        const double patience = (edges + 4e6) * effort_of(round_) / (kind_ == Kind::ordinary ? 4 : 1);
        const size_t violated = problem_.walk(walker_, patience, round_, random_, budget_);
        if (violated == 0) return credit(Engine::local_search) && answer(Status::solved, std::move(walker_));
        if (violated < fewest_violated_) {
            fewest_violated_ = violated;
            solution_.values = walker_;
        }
        return false;
    }

    bool try_complete_solver() {
        if (budget_.exhausted() || problem_.complete_solver_bytes() > usable_memory()) return false;
        // A solver that could not be loaded in time would only take long to free.
        if (!complete_solver_ &&
            Costs::kLiteral * problem_.encoded_literals() > budget_.work_left() + Costs::kNegligible)
            return false;
        if (!complete_solver_) complete_solver_ = problem_.start_complete_solver(options_.seed, budget_);
        // The larger a random problem, the slower a conflict and the fainter the hope of a proof.
        const bool is_long_shot =
            kind_ != Kind::ordinary && options_.method == Method::automatic && !is_doubted_;
        const double share = is_long_shot ? 1.0 * kSmallVariables / problem_.variable_count() : 1;
        Values truth;
        const Status status =
            complete_solver_->solve(kFirstConflicts * std::max(share * effort_of(round_), 1.0), truth);
        if (status == Status::unknown) return false;
        credit(Engine::cadical);
        return answer(status,
                      status == Status::solved ? problem_.decode(std::move(truth)) : solution_.values);
    }

    bool credit(Engine engine) {
        solution_.engines.insert(solution_.engines.begin(), engine);
        return true;
    }
    bool answer(Status status, Values values) {
        solution_.status = status;
        solution_.values = std::move(values);
        return true;
    }

    const Problem& problem_;
    const SolveOptions& options_;
    Budget& budget_;
    RandomStream random_;
    const std::vector<Rule> rules_ = problem_.rules();
    Kind kind_ = Kind::ordinary;
    size_t round_ = 0;
    /// What surveys start from: at first no value at all, and once that has failed, values for the hubs too.
    /// A hub can keep them from settling, since each of its flips changes a large part of the problem.
    std::vector<Values> guesses_{Values()};
    bool has_guessed_hubs_ = false;
    std::optional<size_t> surveys_failed_;  ///< The round in which surveys were given up.
    /// Trivial surveys promised an easy problem that was not, so it may be less random than it looks.
    bool is_doubted_ = false;
    Values walker_;  ///< Local search goes on from where it stopped.
    size_t fewest_violated_;
    std::unique_ptr<CompleteSolver> complete_solver_;
    Solution solution_;
};

}  // namespace

Solution run_portfolio(const Problem& problem, Values guess, const SolveOptions& options, Budget& budget,
                       size_t violated) {
    return Portfolio(problem, std::move(guess), violated, options, budget).run();
}

}  // namespace cavity::survey
