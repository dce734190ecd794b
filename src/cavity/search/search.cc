#include "cavity/search/search.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"
#include "cavity/search/local_search.h"
#include "cavity/tables/table_model.h"

namespace cavity::search {

namespace {

/// The first turn lasts so many seconds, within these numbers of sweeps of the dual and a share of the
/// budget.
constexpr double kSecondsOfFirstTurn = 0.06, kFewestSweepsOfATurn = 40, kMostSweepsOfFirstTurn = 1000,
                 kMostShareOfFirstTurn = 0.1;
constexpr double kTurnGrowth = 2.5;
/// A proof gets as long as the local search, and this multiple if it may then end. It gets only a share of
/// that time after an attempt that covered next to nothing of its tree, unless a share of the gap has closed
/// since.
constexpr double kHopefulProofPerTurn = 8, kHopelessProofPerTurn = 0.08, kNextToNothing = 1e-7,
                 kGainThatRenewsHope = 0.1;
/// Unless it is tireless, the search ends once it has gone without a gain for this many seconds, and for this
/// multiple of the time before that.
constexpr double kLeastPatience = 1, kPatience = 2;
/// The copies of the tables that exist before the first branch.
constexpr double kCopiesOfTheTables = 5;

/// The search of one connected part.
class PartSearch {
  public:
    PartSearch(const Network& network, std::vector<State> start, const SearchOptions& options,
               double most_bytes, Budget& budget)
        : best{network.value(start), std::move(start)},
          network_(network),
          options_(options),
          budget_(budget),
          brancher_(most_bytes, budget),
          local_(network, best, brancher_, options.seed, budget) {}

    void run() {
        const double sweep = Dual(network_).sweep_work / Budget::kWorkPerSecond;
        double turn = std::min(
            std::clamp(kSecondsOfFirstTurn, kFewestSweepsOfATurn * sweep, kMostSweepsOfFirstTurn * sweep),
            kMostShareOfFirstTurn * budget_.seconds_left());
        prove(turn, turn);
        for (double last_gain = 0; !is_proved && !budget_.exhausted(); turn *= kTurnGrowth) {
            const double before = best.value,
                         patience = kLeastPatience + (1 + kPatience) * last_gain - budget_.seconds_spent();
            if (!options_.is_tireless && patience <= 0 && before > kLogZero) return;
            local_.run(options_.is_tireless || patience <= 0 ? turn : std::min(turn, patience));
            if (best.value > before + tolerance_at(before)) last_gain = budget_.seconds_spent();
            const bool is_hopeless = share_done_ < kNextToNothing && !local_.has_solved_all() &&
                                     best.value - before <= kGainThatRenewsHope * (bound - before);
            prove(is_hopeless ? kHopelessProofPerTurn * turn : turn, kHopefulProofPerTurn * turn);
        }
    }

    Solution best;
    double bound = 0;
    bool is_proved = false;

  private:
    /// It first asks for a value halfway to the bound. That rules out far more, above all where the best
    /// assignment so far breaks a soft constraint that a better one keeps.
    void prove(double seconds, double most_seconds) {
        if (is_halfway_open_ && bound < 0 && best.value > kLogZero)
            is_halfway_open_ = !search_above(std::midpoint(bound, best.value), seconds / 2, 0);
        if (!is_proved) search_above(best.value, seconds, most_seconds);
    }

    bool search_above(double threshold, double seconds, double most_seconds) {
        Brancher::Outcome outcome =
            brancher_.solve(network_, threshold, seconds, std::min(most_seconds, budget_.seconds_left()));
        if (outcome.better)
            best = {network_.value(outcome.better->states), std::move(outcome.better->states)};
        share_done_ = outcome.share_done;
        // A search that starts far below the best value rounds too coarsely to prove it.
        const double tolerance = tolerance_at(threshold);
        bound = std::min(bound, outcome.bound + tolerance);
        is_proved = outcome.is_complete && (outcome.better || threshold == best.value) &&
                    (best.value == 0 || tolerance <= 10 * tolerance_at(best.value));
        return outcome.is_complete;
    }

    const Network& network_;
    const SearchOptions& options_;
    Budget& budget_;
    Brancher brancher_;
    LocalSearch local_;
    double share_done_ = 0;  ///< The share of its tree that the last attempt at a proof searched.
    bool is_halfway_open_ = true;
};

/// An assignment of the model as one of its free variables. Those that splitting a gate has added are solved
/// for.
std::vector<State> free_states(const tables::TableModel& tables, const Network& network,
                               std::span<const State> assignment, Brancher& brancher, Budget& budget) {
    std::vector<State> states(network.size(), 0);
    std::vector<VariableId> added;
    for (VariableId free = 0; free < network.size(); ++free) {
        const VariableId variable = tables.original_variable(free);
        if (variable == kNoVariable) {
            added.push_back(free);
        } else if (const auto left = tables.states(variable);
                   std::ranges::binary_search(left, assignment[variable])) {
            states[free] = std::ranges::lower_bound(left, assignment[variable]) - left.begin();
        }
    }
    solve_within(network, added, Residue::kAny, 0, brancher, budget, states);
    return states;
}

}  // namespace

double set_up_work(const FactorGraph& model) {
    constexpr double kEntriesOfAGateInput = 1024;
    double work = 0;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        const bool is_split = potential.kind != PotentialKind::table &&
                              potential.kind != PotentialKind::noisy_or && potential.arity() > 3;
        const double entries =
            is_split
                ? std::min(potential.table_size(),
                           kEntriesOfAGateInput + 8.0 * potential.arity() * (1 + potential.values.size()))
                : potential.table_size();
        work += Costs::kTable + Costs::kEliminated + Costs::kNetworkEntry * entries;
    }
    return work;
}

void improve(const FactorGraph& model, const Evidence& evidence, const SearchOptions& options, Budget& budget,
             Answer& answer) {
    const tables::TableModel tables(model, evidence, Reduction::max, tables::TableModel::Scopes::merged,
                                    options.memory_limit, budget);
    double entries = 0;
    for (FactorId factor = 0; factor < tables.graph.factor_count(); ++factor)
        entries += tables.graph.potential(factor).values.size();
    const double own_bytes = kCopiesOfTheTables * entries * sizeof(double);
    require_memory(own_bytes, "a search", options.memory_limit);
    const double most_bytes =
        (options.memory_limit != 0 ? options.memory_limit : usable_memory()) - own_bytes;

    const Network whole = Network::of(tables.graph);
    Brancher brancher(most_bytes, budget);
    std::vector<State> states = free_states(tables, whole, answer.assignment, brancher, budget);
    Residue residue(whole, nullptr, Residue::kAny, brancher.contractor);
    if (residue.constant > kLogZero) residue.eliminate_where_it_shrinks();
    if (residue.constant == kLogZero) evidence.fail_as_impossible();
    const std::vector<Network> parts = residue.split();
    budget.spend(residue.work);

    double bound = residue.constant, variables_left = 0;
    for (const Network& part : parts) variables_left += part.size();
    bool is_proved = true;
    for (size_t part = 0; part < parts.size(); ++part) {
        Budget share(budget, parts[part].size() / variables_left);
        variables_left -= parts[part].size();
        PartSearch search(parts[part], residue.project(part, states), options, most_bytes, share);
        search.run();
        if (search.bound == kLogZero) evidence.fail_as_impossible();
        residue.set(part, search.best.states);
        bound += search.bound;
        is_proved &= search.is_proved;
    }
    residue.expand(states);

    std::vector<State> assignment = tables.expand_assignment(states);
    if (const double value = model.log_value(assignment) + evidence.log_value(assignment);
        value >= *answer.log_value) {
        answer.assignment = std::move(assignment);
        answer.log_value = value;
    }
    bound += tables.log_constant + tables.rounding_slack(bound);
    answer.log_value_upper =
        std::max(*answer.log_value, std::min(bound, answer.log_value_upper.value_or(HUGE_VAL)));
    answer.proved_optimal = is_proved;
}

}  // namespace cavity::search
