#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

/// Each check joins one earlier variable to one or two new ones. Mostly it takes the latest, for long paths.
BinaryMatrix random_cycle_free_code(std::mt19937& random, uint32_t columns) {
    BinaryMatrix by_check(columns);
    for (uint32_t next = 1; next + 1 < columns;) {
        Support variables = {random() % 3 != 0 ? next - 1 : static_cast<uint32_t>(random() % next), next++};
        if (random() % 2 == 0) variables.push_back(next++);
        by_check.add_column(variables);
    }
    return by_check.transposed();
}

TEST(SyndromeBp, PosteriorsAreExactOnACycleFreeCode) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 8; ++trial) {
        ErrorModel model{random_cycle_free_code(random, 12)};
        for (int j = 0; j < 12; ++j)
            model.priors.push_back(std::array{1e-4, 0.01, 0.1, 0.3, 0.5, 0.8}[random() % 6]);
        const Support syndrome = parity::random_support(random, model.checks.row_count(), 0.3);
        std::vector<std::array<double, 2>> mass(12);
        for (uint64_t e = 0; e < 1 << 12; ++e) {
            if (model.checks.times(parity::support_of_bits(e)) != syndrome) continue;
            for (int j = 0; j < 12; ++j)
                mass[j][(e >> j) & 1] += probability_of(parity::support_of_bits(e), model.priors);
        }
        on_every_target([&] {
            for (const SweepSchedule schedule : {SweepSchedule::flooding, SweepSchedule::layered}) {
                const SyndromeDecoder decoder(model, {.method = SyndromeMethod::bp, .schedule = schedule});
                const Corrections results = decode_all(decoder, {syndrome}, {}, true);
                for (int j = 0; j < 12; ++j)
                    EXPECT_NEAR(results.llrs[j], std::log(mass[j][0] / mass[j][1]), 2e-5);
            }
        });
    }
}

TEST(SyndromeBp, PosteriorsStayExactWhereMessagesAreHuge) {
    const auto llrs_of = [](const ErrorModel& model, const Support& syndrome) {
        const Corrections results =
            decode_all(SyndromeDecoder(model, {.method = SyndromeMethod::bp}), {syndrome}, {}, true);
        EXPECT_TRUE(results.valid[0]);
        return results.llrs;
    };
    BinaryMatrix repetition(31);
    for (uint32_t check = 0; check < 30; ++check) repetition.add_column(Support{check, check + 1});
    on_every_target([&] {
        // The first 15 bits are flipped, or the last 16.
        const auto chain = llrs_of({repetition.transposed(), {}, std::vector(31, 1e-3)}, {14});
        for (int j = 0; j < 31; ++j) EXPECT_NEAR(chain[j], (j < 15 ? -1 : 1) * std::log(999), 1e-3);
        // One of three bits is flipped, at odds of 1 : 2 : 5.
        const auto check =
            llrs_of({parity::matrix_of_columns(1, {{0}, {0}, {0}}), {}, {1e-60, 2e-60, 5e-60}}, {0});
        EXPECT_THAT(check, testing::Pointwise(testing::FloatNear(1e-4),
                                              {std::log(7.0F), std::log(3.0F), std::log(0.6F)}));
    });
}

TEST(SyndromeBp, CertainPriorsAndChecksOfDegreeOneGiveNoNan) {
    const ErrorModel model{parity::matrix_of_columns(3, {{0, 1}, {1}, {1, 2}, {2}}), {}, {0.1, 0, 1, 0.2}};
    for (const CheckRule rule : {CheckRule::sum_product, CheckRule::min_sum}) {
        const SyndromeDecoder decoder(model, {.method = SyndromeMethod::bp, .rule = rule});
        const Corrections results = decode_all(decoder, {{0}}, {}, true);
        EXPECT_EQ(correction_of(results), (Support{0, 2, 3}));
        EXPECT_THAT(results.llrs,
                    testing::ElementsAre(testing::Lt(-70), INFINITY, -INFINITY, testing::Lt(-70)));
    }
}

TEST(SyndromeBp, FlagsAShotThatItCannotSolve) {
    // Two equally good corrections hold BP in a tie.
    const ErrorModel square{parity::matrix_of_columns(4, {{0, 1}, {1, 2}, {2, 3}, {0, 3}}), BinaryMatrix(),
                            std::vector(4, 0.1)};
    const SyndromeDecoder decoder(
        square, {.method = SyndromeMethod::bp, .max_iter = 7, .schedule = SweepSchedule::flooding});
    const Corrections results = decode_all(decoder, {{0, 2}});
    EXPECT_EQ(results.valid[0], square.checks.times(results.columns_of(0)) == (Support{0, 2}));
    EXPECT_FALSE(results.valid[0]);
    EXPECT_EQ(results.iterations[0], 7U);
}

}  // namespace
}  // namespace cavity::syndrome
