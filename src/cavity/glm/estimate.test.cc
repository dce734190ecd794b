#include "cavity/glm/estimate.h"

#include <cmath>

#include "cavity/base/testing.test.h"
#include "cavity/glm/iteration.h"
#include "cavity/glm/state_evolution.h"

namespace cavity::glm {
namespace {

struct PhaseProblem {
    PhaseProblem(size_t rows, size_t columns)
        : entries(rows * columns), signal(columns), y(rows), matrix(entries.data(), rows, columns) {
        draw_gaussians(11, 0, entries);
        draw_gaussians(11, 1, signal);
        for (size_t row = 0; row < rows; ++row)
            y[row] = std::abs(dot(&entries[row * columns], signal.data(), columns));
    }

    std::vector<double> entries, signal, y;
    DenseMatrix matrix;
};

TEST(Estimate, RetrievesPhasesTheSameOnAnyThreads) {
    const PhaseProblem problem(1100, 60);
    Estimate found = phase_retrieval(problem.matrix, problem.y, {.threads = 1});
    EXPECT_EQ(found.status, Status::converged);
    EXPECT_EQ(found.x, phase_retrieval(problem.matrix, problem.y, {.threads = 0}).x);
    const double sign = std::copysign(1, found.x[0] * problem.signal[0]);
    for (double& value : found.x) value *= sign;
    EXPECT_THAT(found.x, testing::Pointwise(testing::DoubleNear(1e-5), problem.signal));
}

TEST(Estimate, ReachesTheLassoOptimum) {
    const PhaseProblem problem(40, 30);
    constexpr double kLambda = 20;
    for (const Method method : {Method::gasp, Method::gamp}) {
        const Estimate found = estimate(problem.matrix, problem.y, Loss("square"), Regularizer("l1:20"),
                                        {.method = method, .run = {.tol = 1e-10}});
        ASSERT_EQ(found.status, Status::converged);
        std::vector<double> pull(30);
        for (size_t row = 0; row < 40; ++row) {
            const double* a = &problem.entries[row * 30];
            for (size_t i = 0; i < 30; ++i)
                pull[i] += 2 * a[i] * (problem.y[row] - dot(a, found.x.data(), 30));
        }

        for (size_t i = 0; i < 30; ++i) {
            if (found.x[i] == 0) {
                EXPECT_LE(std::abs(pull[i]), kLambda + 1e-6);
            } else {
                EXPECT_NEAR(pull[i], std::copysign(kLambda, found.x[i]), 1e-6);
            }
        }
    }
}

TEST(Estimate, RspIsExactForRidgeRegression) {
    PhaseProblem problem(40, 30);
    for (const double mean : {0, 2}) {
        for (double& entry : problem.entries) entry += mean;
        const auto solve = [&](Method method) {
            return estimate(problem.matrix, problem.y, Loss("square"), Regularizer("l2:20"),
                            {.method = method, .run = {.tol = 1e-10}})
                .x;
        };
        EXPECT_THAT(solve(Method::rsp), testing::Pointwise(testing::DoubleNear(1e-8), solve(Method::gamp)));
    }
}

TEST(StateEvolution, GivesTheErrorOfLeastSquares) {
    const Evolution evolution =
        state_evolution(3, Loss("square"), Regularizer("none"), {.method = Method::gamp, .noise = 0.5});
    EXPECT_EQ(evolution.status, Status::converged);
    EXPECT_NEAR(evolution.error.back(), 0.25 / (3 - 1), 1e-5);
}

}  // namespace
}  // namespace cavity::glm
