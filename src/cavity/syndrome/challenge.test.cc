#include "cavity/syndrome/challenge.h"

#include "cavity/syndrome/models.test.h"
#include "cavity/syndrome/short_search.h"
#include "cavity/syndrome/standings.h"

namespace cavity::syndrome {
namespace {

TEST(Referee, TakesTheLighterSideOfEachPieceAndKeepsTheRivalClass) {
    // Two hexagons, of which the second flips an observable. Each is too long for the polisher.
    BinaryMatrix checks;
    for (const uint32_t first : {0, 6}) {
        for (uint32_t k = 0; k < 5; ++k) checks.add_column(Support{first + k, first + k + 1});
        checks.add_column(Support{first, first + 5});
    }
    const SearchGraph graph(checks, {0, 0, 0, 0, 0, 0, 1});
    const std::vector<float> weights = {3, 3, 3, 2, 2, 2, 1, 1, 1, 1, 1, 2.5};
    Referee referee(graph);
    Standings standings;
    referee.enter(standings, Support{0, 1, 2, 6, 7, 8}, weights);
    EXPECT_EQ(standings.lead(), INFINITY);
    referee.enter(standings, Support{3, 4, 5, 9, 10, 11}, weights);
    EXPECT_EQ(standings.leader(), (Support{3, 4, 5, 6, 7, 8}));
    EXPECT_EQ(standings.lead(), 1.5);
}

TEST(ShortSearch, LeavesNoCorrectionThatIsBothShorterAndLighter) {
    std::mt19937 random(1);
    size_t improved = 0;
    for (int trial = 0; trial < 300; ++trial) {
        constexpr size_t kColumns = 13;
        const SearchGraph graph(parity::random_binary_matrix(random, 5 + random() % 6, kColumns, 4));
        const BinaryMatrix& checks = graph.tanner.matrix();
        std::vector<float> weights(kColumns);
        for (float& weight : weights) weight = static_cast<float>(random() % 9);
        Shot shot{.correction = parity::support_of_bits(random() % (1 << kColumns))};
        shot.syndrome = checks.times(shot.correction);
        improved += ShortSearch(graph).improve(shot, weights);
        ASSERT_EQ(checks.times(shot.correction), shot.syndrome);
        const size_t most = std::min(shot.correction.size(), ShortSearch::kMostVariables + 1);
        for (uint64_t bits = 1; bits >> kColumns == 0; ++bits) {
            if (static_cast<size_t>(std::popcount(bits)) >= most) continue;
            const Support other = parity::support_of_bits(bits);
            if (weight_of(other, weights) < weight_of(shot.correction, weights)) {
                ASSERT_NE(checks.times(other), shot.syndrome) << trial;
            }
        }
    }
    EXPECT_GT(improved, 100U);
}

TEST(Challenger, HasNoFloorBelowHalfTheDistance) {
    // Both codes have distance 8, and uneven priors.
    std::mt19937 random(2);
    for (ErrorModel model : {colour_code(6, 0), colour_code(6, 0, true), toric_code(8, 0, true)}) {
        for (double& prior : model.priors) prior = 1e-2 / static_cast<double>(1 + random() % 30);
        const BinaryMatrix by_check = model.checks.transposed();
        const auto pick = [&](std::span<const uint32_t> from) { return from[random() % from.size()]; };
        SampledShots shots(model, 0, 0);
        for (int shot = 0; shot < 1500; ++shot) {
            Support error(1, random() % model.priors.size());
            while (error.size() < 3)
                error.push_back(pick(by_check.column(pick(model.checks.column(pick(error))))));
            parity::cancel_pairs(error);
            shots.syndromes.push_back(model.checks.times(shots.errors.emplace_back(error)));
        }
        // One sweep in each stage makes the relay's answers poor, so that the exact search has work to do.
        const Corrections found =
            decode_all(SyndromeDecoder(model, {.max_iter = 1, .effort = 0}), shots.syndromes);
        for (size_t shot = 0; shot < shots.errors.size(); ++shot) {
            const Support& error = shots.errors[shot];
            if (model.observables.times(found.columns_of(shot)) == model.observables.times(error)) continue;
            EXPECT_GE(probability_of(correction_of(found, shot), model.priors),
                      0.99 * probability_of(error, model.priors));
        }
    }
}

TEST(Challenger, MoreEffortLeavesFewerCorrectionsThatAreHeavierThanTheError) {
    const ErrorModel model = toric_code(8, 0.05, true);
    const SampledShots shots(model, 200, 3);
    size_t last = SIZE_MAX;
    for (const double effort : {0, 1, 4}) {
        const Corrections found = decode_all(SyndromeDecoder(model, {.effort = effort}), shots.syndromes);
        size_t heavier = 0;
        for (size_t shot = 0; shot < 200; ++shot) {
            EXPECT_EQ(model.checks.times(found.columns_of(shot)), shots.syndromes[shot]);
            heavier += found.columns_of(shot).size() > shots.errors[shot].size();
        }
        EXPECT_LT(heavier, last) << effort;
        last = heavier;
    }
}

TEST(Challenger, RefusesAnEffortThatMakesNoSense) {
    const ErrorModel model = toric_code(3, 0.1);
    EXPECT_REFUSED(SyndromeDecoder(model, {.effort = -1}), "effort must be from 0 to 1000, but got -1");
    EXPECT_REFUSED(SyndromeDecoder(model, {.effort = NAN}), "but got nan");
    EXPECT_REFUSED(SyndromeDecoder(model, {.method = SyndromeMethod::bp, .effort = 2}), "option of auto");
}

}  // namespace
}  // namespace cavity::syndrome
