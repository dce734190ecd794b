#include "cavity/gaussian/elimination/front_factor.h"

#include "cavity/base/testing.test.h"
#include "cavity/gaussian/elimination/analysis.h"
#include "cavity/gaussian/elimination/forecast.h"
#include "cavity/gaussian/elimination/ordering.h"
#include "cavity/gaussian/matrices.test.h"
#include "cavity/gaussian/normal_equations.h"

namespace cavity::gaussian {
namespace {

const ProgressCallback kSilent;

/// Variables of 1 to `widest` dimensions on a cubic grid, with random measurements along its edges.
LinearModel grid_model(uint32_t side, uint32_t widest) {
    RandomStream random(side, widest);
    LinearModel model;
    const auto measure = [&](const std::vector<uint32_t>& scope, size_t rows) {
        WhitenedBatch batch{1, rows, model.dimension(scope), {}, std::vector(rows, 1.0)};
        for (size_t k = 0; k < rows * batch.columns; ++k) batch.jacobians.push_back(random.uniform() - 0.5);
        model.add_whitened(scope, std::move(batch));
    };
    for (uint32_t v = 0; v < side * side * side; ++v) {
        model.add_variables(1, 1 + random.below(widest));
        measure({v}, model.dimension(v) + 2);
        for (const uint32_t step : {1U, side, side * side}) {
            if (v / step % side > 0) measure({v, v - step}, 2);
        }
    }
    return model;
}

std::pair<FrontFactor, FrontFactor> both_factors(const LinearModel& model,
                                                 const std::shared_ptr<const FrontTree>& tree,
                                                 size_t threads) {
    ProgressReporter reporter(kSilent);
    const SymmetricMatrix a = precision_matrix(model);
    return {FrontFactor(tree, a, threads, reporter),
            FrontFactor(tree, model, a.diagonal(), threads, reporter)};
}

Fill dissected(const BlockGraph& graph) {
    return {graph, order_by_pieces(order_by_degree(graph.neighbours), dissect(graph, false))};
}

TEST(FrontFactor, BothDecompositionsGiveTheInverse) {
    ProgressReporter reporter(kSilent);
    for (const auto [side, widest] : {std::array<uint32_t, 2>{1, 1}, {2, 3}, {4, 1}, {3, 9}}) {
        const LinearModel model = grid_model(side, widest);
        PlainMatrix plain{model.size()};
        for (size_t f = 0; f < model.factor_count(); ++f) {
            const WhitenedFactor factor = model.factor(f);
            for (const double* row = factor.jacobian; row != factor.jacobian + factor.rows * factor.columns;
                 row += factor.columns) {
                model.for_each_column(factor, [&](size_t c, size_t i) {
                    model.for_each_column(factor,
                                          [&](size_t d, size_t j) { plain.at(i, j) += row[c] * row[d]; });
                });
            }
        }
        PlainMatrix inverse = plain.inverse();
        const auto tree = Analysis().tree(precision_matrix(model), reporter);
        on_every_target([&] {
            const auto [cholesky, qr] = both_factors(model, tree, 1);
            EXPECT_NEAR(cholesky.log_determinant(), qr.log_determinant(), 1e-10);
            for (const FrontFactor* factor : {&cholesky, &qr}) {
                const Buffer<double> variances = factor->variances(reporter);
                const Buffer<double> x = factor->solve(std::span(plain.entries).first(plain.size));
                for (size_t i = 0; i < plain.size; ++i) {
                    EXPECT_NEAR(variances[i], inverse.at(i, i), 1e-11 * variances[i]);
                    EXPECT_NEAR(x[i], i == 0, 1e-11);
                }
            }
        });
    }
}

TEST(FrontFactor, ThreadsAndOrdersChangeNoBitAndNoAnswer) {
    ProgressReporter reporter(kSilent);
    const LinearModel model = grid_model(9, 5);
    const BlockGraph graph = graph_of_variables(model);
    const auto tree = std::make_shared<const FrontTree>(graph, dissected(graph));
    ASSERT_GT(tree->widest, 200);
    const auto [cholesky, qr] = both_factors(model, tree, 1);
    const auto [shared_cholesky, shared_qr] = both_factors(model, tree, 0);
    const Buffer<double> variances = cholesky.variances(reporter), by_qr = qr.variances(reporter);
    EXPECT_EQ(shared_cholesky.variances(reporter), variances);
    EXPECT_EQ(shared_qr.variances(reporter), by_qr);
    const SymmetricMatrix a = precision_matrix(model);
    const Buffer<double> by_degree =
        FrontFactor(Analysis().tree(a, reporter), a, 1, reporter).variances(reporter);
    for (size_t i = 0; i < variances.size(); ++i) {
        ASSERT_NEAR(by_qr[i] / variances[i], 1, 1e-11);
        ASSERT_NEAR(by_degree[i] / variances[i], 1, 1e-11);
    }
}

TEST(FrontTree, DissectionBeatsDegreeOnAVolume) {
    const BlockGraph graph = graph_of_variables(grid_model(32, 1));
    EXPECT_LT(dissected(graph).multiplications,
              0.8 * Fill(graph, order_by_degree(graph.neighbours)).multiplications);
}

TEST(FrontTree, AHubGoesLast) {
    PlainMatrix wheel{200};
    for (size_t i = 0; i < 200; ++i) wheel.at(i, 0) = wheel.at(0, i) = 1, wheel.at(i, i) = 300;
    for (size_t i = 2; i < 200; ++i) wheel.at(i, i - 1) = wheel.at(i - 1, i) = 1;
    ProgressReporter reporter(kSilent);
    const auto tree = Analysis().tree(wheel.sparse(), reporter);
    EXPECT_EQ(tree->entries, 199 + 198);
    EXPECT_REFUSED(MemoryForecast(*tree, Decomposition::cholesky, 0, false).require_room(1000, 1),
                   "the memory limit is");
}

TEST(Analysis, CoversMatricesWithFewerEntries) {
    PlainMatrix plain = random_precision_matrix(30, 0.2, 1);
    ProgressReporter reporter(kSilent);
    const Analysis analysis;
    EXPECT_FALSE(analysis.covers(plain.sparse()));
    analysis.tree(plain.sparse(), reporter);
    for (size_t j = 0; j < 29; ++j) {
        PlainMatrix changed = plain;
        changed.at(29, j) = changed.at(j, 29) = plain.at(29, j) == 0 ? 0.01 : 0;
        EXPECT_EQ(analysis.covers(changed.sparse()), plain.at(29, j) != 0);
    }
}

}  // namespace
}  // namespace cavity::gaussian
