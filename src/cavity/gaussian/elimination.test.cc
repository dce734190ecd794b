#include "cavity/gaussian/elimination.h"

#include "cavity/base/testing.test.h"
#include "cavity/gaussian/matrices.test.h"

namespace cavity::gaussian {
namespace {

TEST(Elimination, ForecastsItsFactorAndInvertsOnItsPattern) {
    const ProgressCallback silent;
    ProgressReporter reporter(silent);
    for (const auto& [size, density] :
         {std::pair{1, 0.0}, {2, 1.0}, {50, 0.0}, {70, 0.03}, {60, 0.3}, {110, 0.9}}) {
        SCOPED_TRACE(size);
        const PlainMatrix plain = random_precision_matrix(size, density, size);
        PlainMatrix inverse = plain.inverse();
        const SymmetricMatrix a = plain.sparse();
        const Elimination elimination(a, reporter);
        EXPECT_EQ(elimination.is_dense, size == 110);
        const Factor factor = factorise(a, elimination, reporter);
        on_every_target([&] {
            size_t visited = 0;
            double error = 0;
            const auto compare = [&](uint32_t j, std::span<const int32_t> rows,
                                     std::span<const double> entries) {
                for (size_t k = 0; k < rows.size(); ++k, ++visited)
                    error += std::abs(entries[k] - inverse.at(factor.order()[rows[k]], factor.order()[j]));
            };
            factor.invert_selected(compare, reporter);
            EXPECT_LT(error, 1e-12);
            EXPECT_EQ(visited, elimination.entries + a.size());
        });
    }
}

TEST(Elimination, AHubGoesLast) {
    PlainMatrix wheel{200};
    for (size_t i = 0; i < 200; ++i) wheel.at(i, 0) = wheel.at(0, i) = 1, wheel.at(i, i) = 300;
    for (size_t i = 2; i < 200; ++i) wheel.at(i, i - 1) = wheel.at(i - 1, i) = 1;
    const ProgressCallback silent;
    ProgressReporter reporter(silent);
    const Elimination elimination(wheel.sparse(), reporter);
    EXPECT_EQ(elimination.entries, 199 + 198);
    EXPECT_REFUSED(elimination.require_room(1000, false), "the memory limit is");
}

}  // namespace
}  // namespace cavity::gaussian
