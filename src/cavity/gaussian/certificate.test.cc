#include "cavity/gaussian/certificate.h"

#include "cavity/base/testing.test.h"
#include "cavity/gaussian/matrices.test.h"

namespace cavity::gaussian {
namespace {

// With r off a unit diagonal, w = -r^2 / Q and Q = 1 + 2 w. G has the eigenvalue -2 r / Q.
TEST(GaussianCertificate, FourNodesAgreeWithTheClosedForm) {
    for (const double r : {0.3, 0.34, 0.35, 0.36}) {
        PlainMatrix a{4, std::vector(16, r)};
        for (size_t i = 0; i < 4; ++i) a.at(i, i) = 1;
        const Certificate found = certify(a.sparse());
        EXPECT_NEAR(found.walk_radius.upper, 3 * r, 1e-12);
        EXPECT_EQ(found.synchronous.verdict, r < 1 / 3.0 ? Verdict::converges : Verdict::diverges);
        EXPECT_EQ(found.damped.verdict, 8 * r * r < 1 ? Verdict::converges : Verdict::diverges);
        if (8 * r * r > 1) continue;
        const double radius = 4 * r / (1 + std::sqrt(1 - 8 * r * r));
        EXPECT_LE(found.mean_radius->lower, radius);
        EXPECT_GE(found.mean_radius->upper, radius);
        EXPECT_LT(found.mean_radius->upper - found.mean_radius->lower, 1e-7);
    }
}

TEST(GaussianCertificate, WalkSummabilityDoesNotDependOnScale) {
    const Certificate found = certify(random_precision_matrix(12, 0.1, 3).sparse());
    EXPECT_FALSE(found.diagonally_dominant);
    EXPECT_EQ(found.walk_summable, true);
    EXPECT_EQ(found.asynchronous.verdict, Verdict::converges);
    EXPECT_LT(found.absolute_radius->upper, 1);
}

}  // namespace
}  // namespace cavity::gaussian
