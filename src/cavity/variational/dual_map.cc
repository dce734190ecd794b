#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/philox.h"
#include "cavity/graph/gap.h"
#include "cavity/variational/dual_descent.h"

namespace cavity::variational {

namespace {

constexpr size_t kMostDualSweeps = 100'000;
/// The bound has stopped falling when it gains less than the tolerance a sweep over this many.
constexpr size_t kSweepsOfDualWindow = 20;
/// After the bound has stopped, this many more searches may try for an assignment of positive weight.
constexpr size_t kMostSearchesForWeight = 200;

/// If a gap is left, random parts of the model are solved again with the rest held. That may take twice the
/// sweeps that the bound did, and some work that is too little to notice.
constexpr size_t kSweepsOnAPart = 8;
constexpr size_t kPartsWithoutGain = 150;
constexpr double kFreeWorkOnParts = 3e8;

}  // namespace

Answer dual_map(const FactorGraph& model, const Evidence& evidence, const VariationalOptions& options,
                Budget& budget) {
    const Stopwatch stopwatch;
    const NodeModel nodes(model, evidence, Reduction::max, options, budget);
    const double scoring_work = nodes.sweep_work + Costs::kDecodedSlot * nodes.slots.items.size();
    // A bound and a decoding, which scores each variable a few times, must follow the last sweep.
    const double closing = (nodes.sweep_work + 4 * scoring_work) / Budget::kWorkPerSecond;
    DualDescent descent(nodes, budget);
    Answer answer{.method = Method::trw};
    std::vector<State> best;
    std::vector<double> bounds;
    double bound = HUGE_VAL, value = kLogZero, earlier_bound = HUGE_VAL;
    const auto consider = [&](std::vector<State> assignment) {
        const double log_value = nodes.graph.log_value(assignment);
        if (log_value >= value) std::tie(value, best) = std::pair(log_value, std::move(assignment));
    };
    const auto is_closed = [&] { return graph::is_closed(bound, value); };

    bool has_stopped = false;
    for (size_t next_decoding = 1, goes_on = 1; goes_on != 0;) {
        goes_on = descent.sweep() && budget.seconds_left() > closing;
        goes_on &= ++answer.iterations < options.max_iter.value_or(kMostDualSweeps);
        const double lower = std::min(bound, descent.bound());
        answer.residuals.push_back(answer.iterations == 1 ? -lower : bound - lower);
        bound = lower;
        if (answer.iterations % kSweepsOfDualWindow == 0)
            has_stopped = std::exchange(earlier_bound, bound) - bound < kSweepsOfDualWindow * options.tol;
        bounds.push_back(bound);
        has_stopped |= graph::has_levelled_off(bounds, options.negligible_share);
        goes_on &= !has_stopped;
        if (answer.iterations >= next_decoding || goes_on == 0) {
            consider(descent.decode());
            next_decoding += 1 + next_decoding / 8;
        }
        goes_on &= !(is_closed() && options.tol > 0);
    }
    for (size_t i = 0; i < kMostSearchesForWeight && has_stopped && value == kLogZero && !budget.exhausted();
         ++i)
        consider(descent.decode());

    RandomStream random(options.seed, 0);
    const double affordable =
        (2.0 * answer.iterations + kFreeWorkOnParts / (scoring_work + 1)) / kSweepsOnAPart;
    for (size_t part = 0, last_gain = 0; part < std::min<double>(last_gain + kPartsWithoutGain, affordable);
         ++part) {
        if (!has_stopped || is_closed() || value == kLogZero || budget.seconds_left() < 4 * closing) break;
        const double held_share = 0.05 + 0.6 * random.uniform(), before = value;
        consider(descent.redecode(
            best, [&](VariableId) { return random.uniform() < held_share; }, kSweepsOnAPart));
        if (value > before) last_gain = part;
    }

    answer.assignment = nodes.tables.expand_assignment(best);
    answer.log_value = model.log_value(answer.assignment) + evidence.log_value(answer.assignment);
    answer.log_value_upper =
        std::max(*answer.log_value, bound + nodes.tables.log_constant + nodes.tables.rounding_slack(bound));
    answer.proved_optimal = is_closed();
    answer.converged = answer.proved_optimal || (has_stopped && value > kLogZero);
    answer.details = "TRW-S";
    answer.seconds = stopwatch.seconds();
    return answer;
}

}  // namespace cavity::variational
