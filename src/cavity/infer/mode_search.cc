#include "cavity/infer/mode_search.h"

#include <fmt/format.h>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/exact/conditioning.h"
#include "cavity/infer/attempt.h"
#include "cavity/loopy/modes/coherent_starts.h"

namespace cavity::inference {

namespace {

using loopy::FixedPoint;

/// Starts that find no rival may take this multiple of the first run's time, or else so many sweeps or
/// seconds.
constexpr double kSearchPerFirstRun = 1, kLeastSearchSweeps = 100, kLeastSearchSeconds = 0.25;
/// Where the user has set a limit and the first run has converged, they may also take this share.
constexpr double kShareInVainUnderALimit = 0.5;
/// A budget that pays for fewer sweeps is left to the first run.
constexpr double kFewestSweepsToSearch = 60;
constexpr size_t kMostSweepsOfAStart = 2000;
/// A run that has converged goes before one that is heavier by fewer nats than this, and may be the same.
constexpr double kLeadOfConverged = 0.1;
/// Each stage's share of what is left when it starts. Weighing gets the rest.
constexpr double kShareForStarts = 0.6, kShareForPatching = 0.5, kShareForCoarseModel = 0.5,
                 kShareForOneRun = 0.5;
/// A coarse model is solved exactly if that takes at most so many seconds.
constexpr double kMostSecondsForExactWeights = 0.05;
/// A part of the model whose walls would cost more nats than this is weighed together with its neighbours.
constexpr float kMostNatsToTurn = 30;
/// Patched starts are tried if they could gain so many nats. A wall between patches is sharp and lies at no
/// good place, and relaxing it takes away up to half of its cost. So each round counts a share of that cost.
constexpr double kLeastGainOfPatching = 3;
constexpr std::array kSharesOfWalls = {0.5, 0.75, 1.0};
/// Under frustration, patched and relabelled starts take turns for at most so many rounds.
constexpr size_t kMostRounds = 4;
/// With a larger residual a run is not near a fixed point, and its Bethe estimate may be anything.
constexpr double kMostResidualToWeigh = 0.05;
/// A fixed point is new if it differs from each known one by this much in some belief.
constexpr double kVariationOfANewPoint = 0.1;
/// A rival differs that much from the heaviest on this share of the variables, and is at most so many nats
/// lighter.
constexpr double kLeastShareOfARival = 0.01, kMostNatsBehindOfARival = 20;
/// A mode of less weight need not have converged.
constexpr double kNegligibleWeight = 1e-3;
/// Leaning towards a start and measuring its end cost as much as so many sweeps.
constexpr double kSweepsAroundARun = 3;

/// The share of what is left of a budget that lasts at most so long.
double share_for(double seconds, const Budget& budget) {
    return budget.seconds_left() > seconds ? seconds / budget.seconds_left() : 1;
}

bool can_be_weighed(const Answer& answer) {
    return answer.converged || answer.residuals.back() < kMostResidualToWeigh;
}

double share_that_differs(const FixedPoint& a, const FixedPoint& b, Budget& budget) {
    budget.spend(Costs::kVariedState * a.answer.marginals.values.size());
    size_t count = 0;
    for (VariableId variable = 0; variable < a.answer.marginals.size(); ++variable)
        count += loopy::variation(a.belief(variable), b.belief(variable)) >= kVariationOfANewPoint;
    return 1.0 * count / a.answer.marginals.size();
}

/// All states, from the one that the beliefs favour most.
std::vector<State> states_by_belief(const RaggedArray& marginals) {
    std::vector<double> totals;
    for (VariableId variable = 0; variable < marginals.size(); ++variable) {
        totals.resize(std::max(totals.size(), marginals[variable].size()));
        std::ranges::transform(marginals[variable], totals, totals.begin(), std::plus());
    }
    std::vector<State> states(totals.size());
    std::iota(states.begin(), states.end(), 0);
    std::ranges::stable_sort(states, std::greater(), [&](State state) { return totals[state]; });
    return states;
}

/// The coarse model with the cost of each wall between patches multiplied by `share`.
FactorGraph with_cheaper_walls(const FactorGraph& coarse, double share) {
    FactorGraph cheaper;
    cheaper.add_variables(coarse.cardinalities());
    for (FactorId factor = 0; factor < coarse.factor_count(); ++factor) {
        std::vector<double> logs = coarse.potential(factor).to_table(Scale::log);
        for (double& entry : logs) entry *= coarse.scope(factor).size() > 1 ? share : 1;
        cheaper.add_table(coarse.scope(factor), logs, Scale::log);
    }
    return cheaper;
}

/// No choice of modes gains more nats than this over the first.
double most_gain(const FactorGraph& coarse) {
    double gain = 0;
    for (FactorId factor = 0; factor < coarse.factor_count(); ++factor)
        gain += std::ranges::max(coarse.potential(factor).values);
    return gain;
}

}  // namespace

ModeSearch::ModeSearch(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                       std::optional<size_t> most_sweeps, Budget& budget)
    : evidence_(evidence),
      options_(options),
      most_sweeps_(most_sweeps),
      seconds_before_(budget.seconds_spent()),
      bp_(model, options, budget),
      first_run_(bp_.plan(), Task::marginals, options) {
    points_.push_back({bp_.run(first_run_, evidence, most_sweeps, budget)});
    first_seconds_ = budget.seconds_spent() - seconds_before_;
}

bool ModeSearch::is_rival(const Point& point, Budget& budget) const {
    const std::vector<const Point*> known = by_weight();
    return known.empty() || (*point.answer.log_z > *known[0]->answer.log_z - kMostNatsBehindOfARival &&
                             share_that_differs(point, *known[0], budget) >= kLeastShareOfARival);
}

bool ModeSearch::try_start(std::span<const State> start, double seconds, Budget& budget) {
    const size_t states = points_[0].answer.marginals.values.size();
    const size_t numbers =
        states + bp_.layout().to_factors_size + points_[0].answer.factor_beliefs.values.size();
    require_memory(sizeof(double) * (points_.size() + 2.0) * numbers, "the fixed points of BP",
                   usable_memory() / 2);
    budget.spend(Costs::kStartedState * states + kSweepsAroundARun * bp_.sweep_work());
    loopy::LoopyRun run(bp_.plan(), Task::marginals, options_);
    Budget trial(budget, share_for(seconds, budget));
    Point found{bp_.run(run, evidence_, kMostSweepsOfAStart, trial, start)};
    if (!can_be_weighed(found.answer)) return false;
    const bool rivals = is_rival(found, budget);
    if (rivals && !found.answer.converged && !options_.max_iter) {
        Budget longer(budget, kShareForOneRun);
        go_on(run, found.answer, kMostSweepsOfAStart, longer);
    }
    const auto is_the_same = [&](const Point* point) {
        return (point->answer.converged || !found.answer.converged) &&
               share_that_differs(*point, found, budget) == 0;
    };
    if (!can_be_weighed(found.answer) || std::ranges::any_of(by_weight(), is_the_same)) return false;
    if (points_.size() == 1) points_[0].to_factors = first_run_.messages().to_factors();
    found.to_factors = run.messages().to_factors();
    points_.push_back(std::move(found));
    return rivals;
}

void ModeSearch::go_on(loopy::LoopyRun& run, Answer& answer, std::optional<size_t> most_sweeps,
                       Budget& budget) const {
    Answer later = bp_.run(run, evidence_, most_sweeps, budget);
    later.iterations += answer.iterations;
    later.residuals.insert(later.residuals.begin(), answer.residuals.begin(), answer.residuals.end());
    answer = std::move(later);
}

void ModeSearch::try_starts(size_t count, FunctionRef<std::vector<State>(size_t)> start_of, Budget& budget) {
    double patience = kLeastSearchSweeps * bp_.sweep_work() / Budget::kWorkPerSecond;
    if (can_be_weighed(points_[0].answer))
        patience = std::max({patience, kSearchPerFirstRun * first_seconds_, kLeastSearchSeconds});
    if (points_[0].answer.converged && options_.has_limit())
        patience = std::max(patience, kShareInVainUnderALimit * budget.seconds_left());
    double seconds_in_vain = 0;
    bool has_rival = false;
    for (size_t i = 0; i < count && seconds_in_vain < patience; ++i) {
        if (budget.exhausted()) {
            was_cut_short_ |= has_rival;
            return;
        }
        const double started = budget.seconds_spent();
        const std::vector<State> start = start_of(i);
        const bool rivals = !start.empty() && try_start(start, patience - seconds_in_vain, budget);
        has_rival |= rivals;
        seconds_in_vain = rivals ? 0 : seconds_in_vain + budget.seconds_spent() - started;
    }
}

void ModeSearch::try_coherent_starts(Budget& budget) {
    loopy::CoherentStarts starts(bp_.plan().model(), budget);
    const std::vector<State> states = states_by_belief(points_[0].answer.marginals);
    const size_t grown = starts.can_grow() ? states.size() : 0;
    const auto start_of = [&](size_t i) {
        return i < grown ? starts.grown(states[i], budget) : starts.constant(states[i - grown]);
    };
    try_starts(grown + states.size(), start_of, budget);
    may_be_frustrated_ = starts.may_be_frustrated();
}

// Under frustration no coherent start need lead to the heaviest mode, and so none to its mirror images. Those
// are reached by shifting all of its states.
void ModeSearch::try_relabelled_starts(Budget& budget) {
    const auto cardinalities = bp_.plan().model().cardinalities();
    const std::vector<State> heaviest = by_weight()[0]->likeliest();
    const auto start_of = [&](size_t i) {
        std::vector<State> start(heaviest.size());
        std::ranges::transform(heaviest, cardinalities, start.begin(),
                               [&](State state, State states) { return (state + 1 + i) % states; });
        budget.spend(Costs::kVariedState * points_.size() * points_[0].answer.marginals.values.size());
        const auto is_there = [&](const Point* point) { return point->likeliest() == start; };
        return std::ranges::any_of(by_weight(), is_there) ? std::vector<State>() : start;
    };
    try_starts(std::ranges::max(cardinalities) - 1, start_of, budget);
}

std::vector<const FixedPoint*> ModeSearch::by_weight() const {
    std::vector<const Point*> points;
    for (const Point& point : points_) {
        if (can_be_weighed(point.answer)) points.push_back(&point);
    }
    std::ranges::stable_sort(points, std::greater(), [](const Point* point) {
        return *point->answer.log_z + (point->answer.converged ? kLeadOfConverged : 0);
    });
    return points;
}

// A coarse model is far smaller than the one whose modes it weighs, but may have modes of its own.
Answer ModeSearch::solve(const FactorGraph& coarse, Budget& budget) const {
    InferOptions options;
    options.memory_limit = options_.memory_limit;
    options.threads = options_.threads;
    Budget share(budget, kShareForCoarseModel);
    std::optional<Answer> weights;
    attempt(share, share_for(kMostSecondsForExactWeights, share), [&](Budget& brief) {
        weights = conditioned_answer(coarse, {}, options.as_query(), options.exact_options(), brief);
    });
    if (weights) return *std::move(weights);
    const Evidence none;
    Budget first(share, kShareForOneRun);
    ModeSearch search(coarse, none, options, kMostSweepsOfAStart, first);
    return search.mixture(share).value_or(search.first_answer());
}

// In random fields the heaviest mode has domains, which no coherent start has and the first run makes too
// small. The smallest patches choose among the fixed points so far, and BP then moves the walls into place.
void ModeSearch::try_patched_starts(Budget& budget) {
    std::optional<loopy::Patchwork> patchwork;
    for (const double share_of_walls : kSharesOfWalls) {
        if (!patchwork)
            patchwork.emplace(bp_.plan(), bp_.layout(), evidence_, by_weight(), HUGE_VALF, budget);
        const FactorGraph& coarse = patchwork->coarse();
        if (coarse.variable_count() < 2 || most_gain(coarse) < kLeastGainOfPatching) return;
        const Answer weights = solve(with_cheaper_walls(coarse, share_of_walls), budget);
        const Point mixed{patchwork->mix(weights)};
        if (share_that_differs(mixed, *by_weight()[0], budget) == 0) continue;
        const size_t known = points_.size();
        try_start(mixed.likeliest(), kShareForOneRun * budget.seconds_left(), budget);
        if (points_.size() > known) patchwork.reset();
    }
}

void ModeSearch::improve_on_starts(Budget& budget) {
    const Point* relabelled = nullptr;
    for (size_t round = 0; round < kMostRounds && !by_weight().empty(); ++round) {
        if (points_.size() > 1)
            attempt(budget, kShareForPatching, [&](Budget& share) { try_patched_starts(share); });
        if (!may_be_frustrated_ || by_weight()[0] == std::exchange(relabelled, by_weight()[0])) return;
        const size_t known = points_.size();
        attempt(budget, kShareForPatching, [&](Budget& share) { try_relabelled_starts(share); });
        if (points_.size() == known) return;
    }
}

Answer ModeSearch::weigh(Budget& budget) const {
    const std::vector<const Point*> points = by_weight();
    const loopy::Patchwork patchwork(bp_.plan(), bp_.layout(), evidence_, points, kMostNatsToTurn, budget);
    const FactorGraph& coarse = patchwork.coarse();
    if (coarse.variable_count() == 0) return points[0]->answer;
    const Answer weights = solve(coarse, budget);
    Answer answer = patchwork.mix(weights);
    answer.converged = answer.converged && weights.converged;
    size_t patches = 0;
    for (VariableId patch = 0; patch < coarse.variable_count(); ++patch) {
        patches += weights.marginals[patch][0] < 1 - kNegligibleWeight;
        for (State mode = 0; mode < coarse.cardinality(patch); ++mode) {
            if (weights.marginals[patch][mode] > kNegligibleWeight &&
                !patchwork.point_of(patch, mode).answer.converged)
                answer.converged = false;
        }
    }
    if (patches > 0) {
        answer.details = fmt::format("{} fixed points, weighed in {} part{} of the model", points.size(),
                                     patches, patches == 1 ? "" : "s");
    }
    return answer;
}

std::optional<Answer> ModeSearch::mixture(Budget& budget) {
    if (budget.work_left() < kFewestSweepsToSearch * bp_.sweep_work()) return std::nullopt;
    attempt(budget, kShareForStarts, [&](Budget& share) { try_coherent_starts(share); });
    // Weighing comes before improving, which could leave no time for it.
    std::optional<Answer> answer;
    const size_t weighed = points_.size();
    if (weighed > 1) attempt(budget, 1, [&](Budget& rest) { answer = weigh(rest); });
    improve_on_starts(budget);
    if (points_.size() == 1) return std::nullopt;
    if (points_.size() > weighed) {
        answer.reset();
        attempt(budget, 1, [&](Budget& rest) { answer = weigh(rest); });
    }
    if (!answer || was_cut_short_) {
        if (!answer) answer = by_weight()[0]->answer;
        answer->converged = false;
        answer->details = "some of several fixed points, as the limits allowed";
    }
    if (answer->details.empty())
        answer->details = fmt::format("the heaviest of {} fixed points", points_.size());
    return answer;
}

Answer ModeSearch::finish_first_run(Budget& budget) && {
    Answer& first = points_[0].answer;
    if (!first.converged && options_.has_limit() && !options_.max_iter && !budget.exhausted())
        go_on(first_run_, first, most_sweeps_, budget);
    return std::move(first);
}

}  // namespace cavity::inference
