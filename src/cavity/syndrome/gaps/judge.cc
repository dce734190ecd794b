#include "cavity/syndrome/gaps/judge.h"

#include <algorithm>

#include "cavity/syndrome/gaps/forced_matching.h"
#include "cavity/syndrome/gaps/rival_sampler.h"
#include "cavity/syndrome/gaps/unseen.h"

namespace cavity::syndrome {

namespace {

/// A rival has more variables than the leader where they differ, and so more variants. If the census has not
/// summed those, the gap is about this share of the difference in weight.
constexpr double kTemperOfWeights = 0.875;
/// The census has summed a class only if it saw a cycle within this many nats of the best one.
constexpr double kSummedWithin = 1;

}  // namespace

JudgedGraph::JudgedGraph(BinaryMatrix checks, std::vector<uint64_t> classes)
    : graph(std::move(checks), std::move(classes)), sides(find_sides(graph)) {}

Judge::Judge(const JudgedGraph& judged, std::span<const float> weights, Weights kind,
             const SyndromeOptions& options)
    : judged_(judged),
      temper_(kind == Weights::of_basis ? 1 : kTemperOfWeights),
      weights_(weights),
      referee_(judged.graph, ClassRule::keep),
      finder_(judged.sides ? make_forced_matching(judged.graph, *judged.sides, weights)
                           : make_rival_sampler(judged.graph, weights, judged.headroom, options)) {
    if (!judged.sides || kind == Weights::of_whole_model)
        census_.emplace(judged.graph, weights, options.effort.value_or(1));
}

void Judge::open(Contest& contest, Support correction, Poll poll) {
    const std::span<const float> weights = weights_.with(contest.changes);
    referee_.open(contest.standings, std::move(correction), weights);
    if (census_) census_->take(contest, weights, poll);
}

Verdict Judge::verdict(const Contest& contest, uint64_t first_class) const {
    const Standings::Entry& leader = contest.standings.entries[0];
    const auto gap_of = [&](const Standings::Entry& entry) {
        const double excess = entry.weight - leader.weight;
        const Census& census = contest.census;
        const auto summed =
            std::ranges::find(census.rivals, entry.logical_class, &Census::Rival::logical_class);
        if (census.logical_class != leader.logical_class || summed == census.rivals.end() ||
            summed->cost > excess + kSummedWithin) {
            return temper_ * excess;
        }
        return excess + summed->gap - summed->cost;
    };
    Verdict verdict{&leader.correction};
    double best = 0, second = INFINITY;
    for (const Standings::Entry& entry : std::span(contest.standings.entries).subspan(1)) {
        const double gap = gap_of(entry);
        if (gap < best - kLeastGain) {
            verdict.runner_up = std::exchange(verdict.winner, &entry.correction);
            second = std::exchange(best, gap);
        } else if (gap < second) {
            verdict.runner_up = &entry.correction;
            second = gap;
        }
    }
    verdict.gap = std::max(0.0, second - best);
    if (judged_.sides) return verdict;
    verdict.unseen_gap = std::max(0.0, unseen_gap(contest, judged_.headroom));
    if (leader.logical_class == first_class &&
        contest.decoder_lead < contest.standings.lead() - kSummedWithin)
        verdict.unseen_gap = std::min(verdict.unseen_gap, kTemperOfWeights * contest.decoder_lead);
    return verdict;
}

}  // namespace cavity::syndrome
