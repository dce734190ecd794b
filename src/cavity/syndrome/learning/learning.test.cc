#include "cavity/syndrome/learn_priors.h"
#include "cavity/syndrome/learning/copies.h"
#include "cavity/syndrome/learning/posterior_walk.h"
#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

TEST(PosteriorWalk, GivesTheExactPosterior) {
    // Two triangles that share an edge, a square of their own, and a column twice. One prior is above 1/2.
    const BinaryMatrix checks = parity::matrix_of_columns(
        8, {{0, 1}, {1, 2}, {0, 2}, {2, 3}, {1, 3}, {1, 3}, {4, 5}, {5, 6}, {6, 7}, {4, 7}});
    const std::vector<double> priors = {0.1, 0.2, 0.05, 0.15, 0.02, 0.1, 0.3, 0.1, 0.2, 0.7};
    Support correction = {0, 3, 6, 7};
    const Support syndrome = checks.times(correction);
    std::vector<double> exact(priors.size());
    double total = 0;
    for (uint64_t bits = 0; bits >> priors.size() == 0; ++bits) {
        const Support error = parity::support_of_bits(bits);
        if (checks.times(error) != syndrome) continue;
        total += probability_of(error, priors);
        for (const uint32_t j : error) exact[j] += probability_of(error, priors);
    }
    exact[9] = total - exact[9];

    const Lists<CycleRest> cycles = find_short_cycles(SearchGraph(checks));
    const WalkPlan plan(cycles, priors);
    std::vector<int64_t> counts(priors.size());
    PosteriorWalk(plan).walk(correction, 400'000, 1, counts);
    EXPECT_EQ(checks.times(correction), syndrome);
    for (size_t j = 0; j < priors.size(); ++j)
        EXPECT_NEAR(1.0 * counts[j] / PosteriorWalk::kWholeCount, exact[j] / total, 0.01) << j;
}

TEST(Copies, PartTheFirstAndLastRoundsFromTheRest) {
    BinaryMatrix checks;
    for (uint32_t first = 0; first < 15; first += 3) {
        checks.add_column(Support{first, first + 2});
        if (first < 12) checks.add_column(Support{first, first + 3});
    }
    const Copies copies(checks);
    EXPECT_EQ(copies.all, (Support{0, 1, 0, 1, 0, 1, 0, 1, 0}));
    EXPECT_EQ(copies.close, (Support{0, 1, 2, 3, 2, 3, 2, 7, 8}));
}

TEST(LearnPriors, FindsTheRateOfEachKindOfError) {
    ErrorModel truth = toric_code(5, 0, true);
    for (size_t j = 0; j < truth.priors.size(); ++j) truth.priors[j] = std::array{0.03, 0.01, 0.003}[j % 3];
    const SampledShots shots(truth, 5000, 1);
    const LearnedPriors learned = learn_priors(FoldedModel(toric_code(5, 0.01, true)), 5000,
                                               pack_syndromes(shots.syndromes, truth.checks.row_count()));
    std::array<double, 3> means{};
    for (size_t j = 0; j < truth.priors.size(); ++j) means[j % 3] += learned.model.unrolled().priors[j] / 50;
    for (size_t kind = 0; kind < 3; ++kind) EXPECT_NEAR(means[kind] / truth.priors[kind], 1, 0.2) << kind;
}

}  // namespace
}  // namespace cavity::syndrome
