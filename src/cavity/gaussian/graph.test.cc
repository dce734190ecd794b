#include "cavity/gaussian/graph.h"

#include "cavity/base/testing.test.h"

namespace cavity::gaussian {
namespace {

// A point at N(0, I), and three more, each a step of (1, 2) on with the covariance I. Then the last is seen
// at 0.
TEST(GaussianGraph, AWalkIsPulledBackByAMeasurement) {
    const std::vector<double> identity = {1, 0, 0, 1}, difference = {-1, 0, 1, 0, 0, -1, 0, 1}, zero = {0, 0};
    for (const Method method : {Method::automatic, Method::cg, Method::gabp}) {
        for (const Schedule schedule : {Schedule::flooding, Schedule::sequential, Schedule::residual}) {
            const SolveOptions options{.method = method, .variances = Variances::bp, .schedule = schedule};
            Graph graph;
            graph.add_variables(4, 2);
            graph.add_prior(0, zero, identity);
            graph.add_measurements(
                {2, 2, std::vector<uint32_t>{0, 1, 1, 2, 2, 3}, difference, std::vector{1.0, 2.0}, identity});
            EXPECT_NEAR(graph.solve(options).x[7], 6, 1e-7);
            graph.add_prior(3, zero, identity);
            const GraphSolution found = graph.solve(options);
            EXPECT_TRUE(found.converged());
            EXPECT_NEAR(found.x[7], 6 / 5.0, 1e-7);
            EXPECT_THAT(std::vector(found.covariances.end() - 4, found.covariances.end()),
                        testing::Pointwise(testing::DoubleNear(1e-12), {0.8, 0.0, 0.0, 0.8}));
            graph.add_variables(1, 3);
            EXPECT_REFUSED(graph.solve(options), "variable 4 undetermined");
        }
    }
}

}  // namespace
}  // namespace cavity::gaussian
