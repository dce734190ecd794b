#include <map>
#include <set>

#include "cavity/matching/matcher.h"
#include "cavity/syndrome/gaps/cycle_search.h"
#include "cavity/syndrome/gaps/forced_matching.h"
#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

constexpr auto kNoPoll = [] {};

struct SmallGraph {
    SmallGraph(std::mt19937& random, size_t most_checks_in_a_column)
        : graph(parity::random_binary_matrix(random, 4 + random() % 4, kColumns, most_checks_in_a_column)),
          correction(parity::support_of_bits(random() % (1 << kColumns))) {
        for (size_t v = 0; v < kColumns; ++v) {
            weights.push_back(1 + static_cast<float>(random() % 20) / 4);
            if (graph.tanner.checks_of(v).size() == 1) graph.classes[v] = random() % 4;
        }
    }

    /// By brute force: the least weight in each class of the correction's syndrome.
    std::map<uint64_t, double> lightest_by_class() const {
        std::map<uint64_t, double> lightest;
        const Support syndrome = graph.tanner.matrix().times(correction);
        for (uint64_t bits = 0; bits >> kColumns == 0; ++bits) {
            const Support other = parity::support_of_bits(bits);
            if (graph.tanner.matrix().times(other) != syndrome) continue;
            double& least = lightest.try_emplace(class_of(other, graph.classes), INFINITY).first->second;
            least = std::min(least, weight_of(other, weights));
        }
        return lightest;
    }

    static constexpr size_t kColumns = 10;
    SearchGraph graph;
    Support correction;
    std::vector<float> weights;
};

TEST(ForcedMatching, FindsTheLightestRivalOfALightestCorrection) {
    std::mt19937 random(1);
    size_t rivals = 0;
    for (int trial = 0; trial < 200; ++trial) {
        SmallGraph small(random, 2);
        const std::map<uint64_t, double> lightest = small.lightest_by_class();
        const matching::MatchingGraph plain(small.graph.tanner.matrix());
        matching::Matcher(plain, small.weights)
            .solve(small.graph.tanner.matrix().times(small.correction), {}, small.correction, kNoPoll);
        std::ranges::sort(small.correction);
        Contest contest;
        Referee(small.graph).open(contest.standings, small.correction, small.weights);
        const std::vector<SidedGraph> sides = find_sides(small.graph).value();
        make_forced_matching(small.graph, sides, small.weights)->find_rivals({&contest, 1}, kNoPoll);

        const Standings::Entry& leader = contest.standings.entries[0];
        double next = INFINITY;
        for (const auto& [logical_class, weight] : lightest) {
            if (logical_class != leader.logical_class) next = std::min(next, weight);
        }
        ASSERT_EQ(contest.standings.lead(), next - leader.weight) << trial;
        rivals += std::isfinite(next);
    }
    EXPECT_GT(rivals, 100U);
}

TEST(Sides, ATorusHasNone) {
    const ErrorModel torus = toric_code(4, 0.1);
    std::vector<uint64_t> classes(torus.priors.size());
    for (size_t j = 0; j < torus.priors.size(); ++j)
        classes[j] = parity::fingerprint(torus.observables.column(j));
    EXPECT_FALSE(find_sides(SearchGraph(torus.checks, classes)));
}

TEST(CycleSearch, ListsDistinctCyclesWithTheirCosts) {
    std::mt19937 random(2);
    size_t found = 0;
    for (int trial = 0; trial < 100; ++trial) {
        const SmallGraph small(random, 3);
        CycleSearch search(small.graph, small.weights);
        search.run(small.correction, small.weights, {}, 1 + random() % 200, kNoPoll);
        std::set<Support> seen;
        for (const CycleSearch::Cycle& cycle : search.cycles()) {
            Support flipped, other;
            search.for_each_variable(cycle.path, [&](uint32_t v) { flipped.push_back(v); });
            std::ranges::sort(flipped);
            std::ranges::set_symmetric_difference(flipped, small.correction, std::back_inserter(other));
            ASSERT_TRUE(seen.insert(flipped).second);
            ASSERT_TRUE(small.graph.tanner.matrix().times(flipped).empty());
            ASSERT_EQ(cycle.logical_class, class_of(flipped, small.graph.classes));
            ASSERT_EQ(cycle.cost,
                      weight_of(other, small.weights) - weight_of(small.correction, small.weights));
        }
        found += seen.size();
    }
    EXPECT_GT(found, 500U);
}

TEST(JointGap, IsThatOfExactlyOneRivalBeingRight) {
    const double first = 1 / (1 + std::exp(1.5)), second = 1 / (1 + std::exp(3));
    EXPECT_NEAR(1 / (1 + std::exp(joint_gap(1.5, 3))), either_but_not_both(first, second), 1e-12);
    EXPECT_EQ(joint_gap(2, INFINITY), 2);
    EXPECT_NEAR(joint_gap(0, 5), 0, 1e-12);
}

TEST(Confidence, KeepsCorrectionsValidOnEveryTarget) {
    for (const ErrorModel& model :
         {colour_code(6, 0.02, true), colour_code(3, 0.05), toric_code(6, 0.03, true)}) {
        const SampledShots shots(model, 60, 3);
        const std::vector<uint8_t> packed = pack_syndromes(shots.syndromes, model.checks.row_count());
        const SyndromeDecoder decoder(model);
        on_every_target([&] {
            const Corrections found = decoder.decode({.shots = 60, .syndromes = packed, .confidence = true});
            EXPECT_LT(shots.count_logical_errors(found), 20U);
            EXPECT_GE(std::ranges::min(found.gaps), 0);
        });
    }
}

}  // namespace
}  // namespace cavity::syndrome
