#include "cavity/gaussian/solver.h"

#include <numeric>

#include "cavity/base/testing.test.h"
#include "cavity/gaussian/matrices.test.h"

namespace cavity::gaussian {
namespace {

std::vector<SolveOptions> every_way_to_solve() {
    std::vector<SolveOptions> ways = {{}, {.method = Method::cg}, {.method = Method::direct}};
    for (const Schedule schedule : {Schedule::flooding, Schedule::sequential, Schedule::residual}) {
        for (const double damping : {0.0, 0.4})
            ways.push_back({.method = Method::gabp, .schedule = schedule, .damping = damping});
    }
    return ways;
}

TEST(GaussianSolver, EveryMethodGivesTheInverse) {
    for (uint64_t seed = 0; seed < 12; ++seed) {
        const PlainMatrix plain = random_precision_matrix(1 + 2 * seed, seed % 3 * 0.15, seed);
        PlainMatrix identity{plain.size}, inverse = plain.inverse();
        for (size_t i = 0; i < plain.size; ++i) identity.at(i, i) = 1;
        for (SolveOptions options : every_way_to_solve()) {
            options.tol = 1e-12;
            options.variances = seed % 3 == 0 ? Variances::bp : Variances::exact;
            const Solution found = solve(plain.sparse(), identity.entries, options, {}, plain.size);
            ASSERT_TRUE(found.converged()) << seed << ": " << found.reason;
            EXPECT_THAT(found.x, testing::Pointwise(testing::DoubleNear(1e-9), inverse.entries));
            EXPECT_TRUE(found.variances_exact);
            for (size_t i = 0; i < plain.size; ++i) EXPECT_NEAR(found.variances[i], inverse.at(i, i), 1e-12);
        }
    }
}

TEST(GaussianSolver, RaggedRowsGiveThePlantedSolution) {
    constexpr uint32_t kSize = 3000;
    RandomStream random(1, 0);
    Buffer<double> diagonal(kSize, 0.1);
    LowerTriangle lower;
    std::vector<double> x(kSize), b(kSize);
    for (uint32_t i = 0; i < kSize; ++i) {
        x[i] = random.uniform();
        for (uint32_t j = random.below(i + 1); j < i; j += 1 + random.below(kSize / 2)) {
            const double value = random.uniform() - 0.7;
            lower.columns.push_back(j);
            lower.values.push_back(value);
            for (const uint32_t end : {i, j}) diagonal[end] += std::abs(value);
            b[i] += value * x[j];
            b[j] += value * x[i];
        }
        lower.starts.push_back(lower.values.size());
    }
    for (uint32_t i = 0; i < kSize; ++i) b[i] += diagonal[i] * x[i];
    const SymmetricMatrix a(diagonal, lower);
    ASSERT_TRUE(a.is_ragged());
    for (SolveOptions options : every_way_to_solve()) {
        options.tol = 1e-12;
        const Solution found = solve(a, b, options);
        EXPECT_THAT(found.x, testing::Pointwise(testing::DoubleNear(1e-9), x));
        EXPECT_LT(found.iterations(), found.method == Method::cg ? 40 : 400);
    }
}

TEST(GaussianSolver, FloodingIsTheTextbookIteration) {
    PlainMatrix a = random_precision_matrix(9, 0.5, 1), w{9}, h{9};
    std::vector<double> b(9);
    std::iota(b.begin(), b.end(), -3);
    const auto total = [](PlainMatrix& messages, size_t i) {
        double sum = 0;
        for (size_t k = 0; k < 9; ++k) sum += messages.at(k, i);
        return sum;
    };
    for (int sweep = -200; sweep < 3; ++sweep) {
        PlainMatrix old_w = w, old_h = h;
        for (size_t k = 0; k < 81; ++k) {
            const size_t i = k / 9, j = k % 9;
            const double gain = i == j ? 0 : -a.at(i, j) / (a.at(i, i) + total(old_w, i) - old_w.at(j, i));
            w.at(i, j) = gain * a.at(i, j);
            if (sweep >= 0)
                h.at(i, j) = 0.25 * h.at(i, j) + 0.75 * gain * (b[i] + total(old_h, i) - old_h.at(j, i));
        }
    }
    const Solution found =
        solve(a.sparse(), b,
              {.method = Method::gabp, .variances = Variances::bp, .tol = 0, .max_iter = 3, .damping = 0.25});
    EXPECT_EQ(found.iterations(), 3);
    for (size_t i = 0; i < 9; ++i) {
        EXPECT_NEAR(found.variances[i], 1 / (a.at(i, i) + total(w, i)), 1e-14);
        EXPECT_NEAR(found.x[i], found.variances[i] * (b[i] + total(h, i)), 1e-13);
    }
}

TEST(GaussianSolver, OneSweepSolvesAChain) {
    PlainMatrix chain{40};
    for (size_t i = 0; i < 40; ++i) chain.at(i, i) = 2;
    for (size_t i = 1; i < 40; ++i) chain.at(i, i - 1) = chain.at(i - 1, i) = -1;
    for (const Method method : {Method::gabp, Method::cg}) {
        const Solution found =
            solve(chain.sparse(), std::vector(40, 1.0), {.method = method, .schedule = Schedule::sequential});
        EXPECT_EQ(found.iterations(), 1);
        EXPECT_NEAR(found.x[9], 10 * 31 / 2.0, 1e-9);
    }
}

TEST(GaussianSolver, AnEmptySystemIsSolved) {
    for (SolveOptions options : every_way_to_solve()) {
        options.variances = Variances::exact;
        EXPECT_TRUE(solve(SymmetricMatrix::from_dense(0, {}), {}, options).converged());
    }
}

TEST(SymmetricMatrix, FindsEveryEntryThatDiffersFromItsMirror) {
    constexpr int32_t kSize = 9;
    std::vector<int32_t> starts = {0}, columns;
    std::vector<double> symmetric;
    for (int32_t i = 0; i < kSize; ++i, starts.push_back(i * kSize)) {
        for (int32_t j = 0; j < kSize; ++j)
            columns.push_back(j), symmetric.push_back(i == j ? 20 : (i + j) % 3 - 1);
    }
    EXPECT_EQ(SymmetricMatrix::from_compressed<int32_t>(starts, columns, symmetric).edge_count(), 24);
    // A swap keeps the sum of a triangle, and half of them only move a sign.
    for (size_t k = 0; k < symmetric.size(); ++k) {
        for (size_t other = 0; other < k; ++other) {
            if (symmetric[k] == symmetric[other] || std::max(symmetric[k], symmetric[other]) == 20) continue;
            std::vector<double> values = symmetric;
            std::swap(values[k], values[other]);
            EXPECT_REFUSED(SymmetricMatrix::from_compressed<int32_t>(starts, columns, values),
                           "not symmetric");
        }
    }
}

TEST(SymmetricMatrix, ChecksCompressedRows) {
    const auto make = [](const std::vector<int32_t>& starts, const std::vector<int32_t>& columns,
                         const std::vector<double>& values) {
        return SymmetricMatrix::from_compressed<int32_t>(starts, columns, values);
    };
    EXPECT_EQ(make({0, 2, 3}, {0, 1, 1}, {1, 0, 1}).edge_count(), 0);
    EXPECT_EQ(make({0, 2, 4}, {0, 1, 0, 1}, {4, 1 + 1e-15, 1, 2}).dominance(), 0.5);
    EXPECT_REFUSED(make({0, 2, 4}, {0, 1, 0, 1}, {4, 1 + 1e-9, 1, 2}), "not symmetric");
    EXPECT_REFUSED(make({0, 2, 4}, {1, 0, 0, 1}, {1, 2, 1, 2}), "must ascend");
    EXPECT_REFUSED(make({0, 2, 3}, {0, 2, 1}, {1, 1, 1}), "must ascend");
    EXPECT_REFUSED(make({0, 2, 5}, {0, 1, 1}, {1, 0, 1}), "within its entries");
}

}  // namespace
}  // namespace cavity::gaussian
