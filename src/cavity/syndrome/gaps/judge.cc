#include "cavity/syndrome/gaps/judge.h"

#include <algorithm>

#include "cavity/syndrome/direct.h"
#include "cavity/syndrome/gaps/doubted_matching.h"
#include "cavity/syndrome/gaps/forced_matching.h"
#include "cavity/syndrome/gaps/rival_sampler.h"
#include "cavity/syndrome/gaps/unseen.h"

namespace cavity::syndrome {

namespace {

/// A rival has more variants than a count of its local ones finds. So its excess weight counts only by this
/// share.
constexpr double kTemperOfWeights = 0.82;
/// A sum over cycles is complete if their cost is less than this many nats past the census's depth. Otherwise
/// the gap may be smaller than the sum says, by up to the second figure.
constexpr double kReachOfSums = 6;
constexpr double kMostLeftOutOfSums = 1;
/// The variants of a rival that is heavier by more than this are not counted.
constexpr double kFarthestCounted = 16;
/// The census has summed a class only if it saw a cycle within this many nats of the best one.
constexpr double kSummedWithin = 1;

std::unique_ptr<RivalFinder> make_finder(const JudgedGraph& judged, std::span<const float> weights,
                                         const SyndromeOptions& options) {
    if (judged.sides) return make_forced_matching(judged.graph, *judged.sides, weights);
    if (judged.sideless) return make_doubted_matching(judged.graph, *judged.sideless, weights);
    return make_rival_sampler(judged.graph, weights, judged.headroom, options);
}

}  // namespace

JudgedGraph::JudgedGraph(BinaryMatrix checks, std::vector<uint64_t> classes)
    : graph(std::move(checks), std::move(classes)), sides(find_sides(graph)) {
    if (!sides && is_graphlike(graph.tanner.matrix())) sideless.emplace(graph.tanner.matrix());
}

Judge::Judge(const JudgedGraph& judged, std::span<const float> weights, Weights kind,
             const SyndromeOptions& options)
    : judged_(judged),
      kind_(kind),
      weights_(weights),
      referee_(judged.graph, ClassRule::keep),
      finder_(make_finder(judged, weights, options)) {
    if (!judged.sides || kind == Weights::of_whole_model)
        census_.emplace(judged.graph, weights, options.effort_for_gaps());
}

void Judge::open(Contest& contest, Support correction, Poll poll) {
    const std::span<const float> weights = weights_.with(contest.changes);
    referee_.open(contest.standings, std::move(correction), weights);
    if (census_) census_->take(contest, weights, poll);
}

double Judge::gap_of(const Contest& contest, size_t entry, Poll poll) {
    if (entry == 0) return 0;
    const Standings::Entry &leader = contest.standings.entries[0], &rival = contest.standings.entries[entry];
    const double excess = rival.weight - leader.weight;
    const Census& census = contest.census;
    const auto summed = std::ranges::find(census.rivals, rival.logical_class, &Census::Rival::logical_class);
    double gap = INFINITY;
    if (census.logical_class == leader.logical_class && summed != census.rivals.end() &&
        summed->cost <= excess + kSummedWithin) {
        gap = excess + summed->gap - summed->cost;
        if (kind_ == Weights::of_basis || census.depth > excess - kReachOfSums) return gap;
    }
    if (kind_ == Weights::of_basis) return excess;
    // Both estimates leave out variants of the rival, so the smaller is the better.
    const double entropy =
        excess > kFarthestCounted
            ? 0
            : census_->excess_entropy(contest, rival.correction, weights_.with(contest.changes), poll);
    const double estimate = kTemperOfWeights * excess - entropy;
    return std::isinf(gap) ? estimate : std::clamp(estimate, gap - kMostLeftOutOfSums, gap);
}

Verdict Judge::verdict(const Contest& contest, uint64_t first_class, Poll poll) {
    const Standings::Entry& leader = contest.standings.entries[0];
    Verdict verdict{};
    double best = INFINITY, second = INFINITY;
    for (size_t k = 0; k < contest.standings.entries.size(); ++k) {
        const Standings::Entry& entry = contest.standings.entries[k];
        const double gap = gap_of(contest, k, poll);
        if (gap < best + (entry.logical_class == first_class ? kLeastGain : -kLeastGain)) {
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
