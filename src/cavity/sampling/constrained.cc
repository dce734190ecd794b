#include "cavity/sampling/constrained.h"

#include <algorithm>
#include <ranges>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"

namespace cavity::sampling {

namespace {

/// These random streams are apart from those of mini-buckets and of annealing. Each run has its own range.
constexpr uint64_t kConstrainedStreams = uint64_t{1} << 60, kStreamsOfARun = uint64_t{1} << 40;
constexpr size_t kRunners = 6;
/// The share of the first heat for the search that finds the variables behind the dead ends.
constexpr double kShareForDeadEnds = 0.15;
constexpr size_t kDeadEndsPerRestart = 50;

struct Heat {
    size_t runners;
    double share;        ///< The heat takes this share of the budget that is left.
    double exploration;  ///< The runners explore this much while they learn.
};
constexpr Heat kFirstHeat = {kRunners, 1, 0.1};
constexpr std::array<Heat, 3> kLaterHeats = {{{4, 0.3, 0.1}, {3, 0.35, 0.05}, {2, 1, 0.03}}};
/// Uniform choices find modes but spread the weights, so the draws that count make few.
constexpr double kExplorationWhileCounting = 0.004;
/// A runner learns for this share of its turn before its draws count.
constexpr double kShareForLearning = 0.3;
/// The two leaders confirm each other if their estimates of ln Z differ by at most this. Otherwise few
/// populations are taken to be uncertain by this share of that difference.
constexpr double kLargestConfirmingGap = 0.2, kErrorPerGap = 1.0 / 3;
/// The leaders learn from the same examples, so they can agree and both miss a part. That is taken to be
/// likely where much of the weight was hard to find: where ln Z has risen by more than this since the first
/// heat.
constexpr double kMostLateGain = 0.3;

tables::ScaledTables logarithms_of(const SampledModel& model, Budget& budget) {
    tables::ScaledTables tables(model.reduced);
    model.require_bytes(tables.bytes(), "importance sampling");
    tables.write(Scale::log, budget);
    return tables;
}

/// Throws `LimitError` unless the rest fits the memory, and two batches for each runner fit the budget.
double bytes_for_clauses(const LearntProposal::Structure& structure, const Budget& budget) {
    if (2 * kRunners * structure.batch_work() > budget.work_left())
        fail<LimitError>("draws that propagate the hard zeros are too slow for the limit on time or work");
    const SampledModel& model = structure.model;
    const double bytes = structure.tables.bytes() + structure.bytes(kRunners) +
                         kRunners * Populations::bytes(model) + Populations::bytes_in_a_round(model);
    model.require_bytes(bytes, "importance sampling");
    if (structure.first_parameter.back() > UINT32_MAX)
        fail<LimitError>("the proposal has too many parameters");
    return model.bytes_left() - bytes;
}

}  // namespace

ConstrainedSampler::ConstrainedSampler(const SampledModel& model, Budget& budget)
    : model_(model),
      tables_(logarithms_of(model, budget)),
      structure_(model, tables_),
      zeros_(tables_, bytes_for_clauses(structure_, budget), budget),
      next_stream_(kConstrainedStreams) {
    Budget searching(budget, kShareForDeadEnds);
    std::vector<VariableId> as_numbered(model.size());
    std::iota(as_numbered.begin(), as_numbered.end(), 0);
    // Plans and circuits are best drawn from one end, and are often numbered from one.
    for (std::vector<VariableId> order : {as_numbered, model.graph.breadth_first(0, false)}) {
        runners_.push_back({{structure_, order}});
        std::ranges::reverse(order);
        runners_.push_back({{structure_, order}});
    }
    std::ranges::stable_sort(as_numbered, std::greater(),
                             [&](VariableId v) { return model.graph.neighbours[v].size(); });
    runners_.push_back({{structure_, as_numbered}});
    runners_.push_back({{structure_, order_by_dead_ends(searching)}});
    run_heat(kFirstHeat.runners, kFirstHeat.exploration, budget);
    early_log_z_ = runners_[kRunners / 2 - 1].populations->log_mean();
}

// A random search, which also teaches `zeros_` its first clauses.
std::vector<VariableId> ConstrainedSampler::order_by_dead_ends(Budget& budget) {
    RandomStream random(model_.options.seed, next_stream_++);
    std::vector<VariableId> order(model_.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<std::pair<uint64_t, size_t>> ranks(order.size());
    do {
        zeros_.restart();
        for (size_t place = 0, dead_ends = 0; place < order.size() && dead_ends < kDeadEndsPerRestart;) {
            if (zeros_.is_refuted()) model_.evidence.fail_as_impossible();
            const VariableId variable = order[place++];
            if (zeros_.states()[variable] != ZeroPropagation::kOpen) continue;
            const State states = model_.reduced.cardinalities[variable];
            State state = random.below(states);
            while (!zeros_.is_possible(variable, state)) state = (state + 1) % states;
            if (zeros_.choose(variable, state)) continue;
            ++dead_ends;
            place = 0;
            budget.tick(Costs::kSkippedVariable * order.size());
        }
        for (const VariableId v : order)
            ranks[v] = {zeros_.dead_ends_of(v), model_.graph.neighbours[v].size()};
        std::ranges::stable_sort(order, std::greater(), [&](VariableId v) { return ranks[v]; });
    } while (budget.spend(zeros_.take_work() + Costs::kSortedVariable * (order.size() + 1)));
    return order;
}

void ConstrainedSampler::run(Runner& runner, double exploration, Budget& budget) {
    runner.populations = std::make_unique<Populations>(model_, 1, next_stream_ += kStreamsOfARun);
    double round_seconds = 0;
    do {
        const double started = budget.seconds_spent();
        runner.populations->add_round(1, [&](RandomStream& random, std::span<DrawBatch> batches) {
            runner.proposal.draw(zeros_, examples_, exploration, random, batches[0], budget);
        });
        round_seconds = budget.seconds_spent() - started;
    } while (round_seconds < budget.seconds_left() && !runner.populations->is_precise_enough());
}

void ConstrainedSampler::run_heat(size_t runners, double exploration, Budget& budget) {
    runners_.erase(runners_.begin() + runners, runners_.end());
    for (size_t i = 0; i < runners; ++i) {
        Budget turn(budget, 1.0 / (runners - i));
        Budget learning(turn, kShareForLearning);
        run(runners_[i], exploration, learning);
        run(runners_[i], kExplorationWhileCounting, turn);
    }
    std::ranges::stable_sort(runners_, std::greater(),
                             [](const Runner& runner) { return runner.populations->log_mean(); });
}

void ConstrainedSampler::finish(Budget& budget) {
    for (const Heat& heat : kLaterHeats) {
        Budget share(budget, heat.share);
        if (!budget.exhausted()) run_heat(heat.runners, heat.exploration, share);
    }
}

Answer ConstrainedSampler::answer_of(const Runner& runner) const {
    Answer answer{.method = Method::importance, .converged = runner.populations->is_reliable()};
    answer.details = fmt::format("populations of {} draws that propagate the hard zeros", DrawBatch::kCount);
    runner.populations->write_estimates(tables_, answer);
    return answer;
}

Answer ConstrainedSampler::answer() const {
    Answer best = answer_of(runners_[0]), other = answer_of(runners_[1]);
    if (!best.log_z) return best;
    if (other.log_z && is_sounder(other, best)) std::swap(best, other);
    const double gap = std::abs(*best.log_z - other.log_z.value_or(kLogZero));
    if (!best.converged && other.log_z)
        best.log_z_standard_error = std::hypot(*best.log_z_standard_error, kErrorPerGap * gap);
    best.converged =
        best.converged && gap <= kLargestConfirmingGap && *best.log_z <= early_log_z_ + kMostLateGain;
    return best;
}

}  // namespace cavity::sampling
