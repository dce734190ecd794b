#include "cavity/loopy/certificate.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/loopy/loopy_run.h"

namespace cavity::loopy {
namespace {

FactorGraph complete_graph_of(VariableId size, const Potential& pair) {
    FactorGraph model;
    model.add_variables(size, pair.view().shape[0]);
    for (VariableId a = 0; a < size; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{a, b}, pair);
    }
    return model;
}

TEST(Certificate, IsSharpOnARegularIsingModel) {
    for (const double coupling : {0.1, -0.34, 0.35, 2.0}) {
        const Potential potts = Potential::potts(2, coupling, -coupling, Scale::log);
        for (const Potential& pair :
             {potts, Potential::table({2, 2}, potts.view().to_table(Scale::linear))}) {
            const FactorGraph model = complete_graph_of(5, pair);
            const BpCertificate certificate = certify_bp(model);
            EXPECT_NEAR(certificate.radius.upper, 3 * std::tanh(std::abs(coupling)), 1e-9);
            EXPECT_EQ(certificate.holds(), std::abs(coupling) < std::atanh(1 / 3.0));
            EXPECT_NEAR(certify_bp(model, {{{0, 1}}}).radius.upper, 2 * std::tanh(std::abs(coupling)), 1e-9);
        }
    }
}

TEST(Certificate, StrengthsMatchTheirDefinition) {
    // With a second factor on variables 0 and 1 whose N is 1, the radius is the root of the larger of N(0, 1)
    // and N(1, 0).
    for (uint64_t seed = 0; seed < 20; ++seed) {
        graph::RandomModels models(seed);
        FactorGraph model;
        model.add_variables(std::array<State, 3>{3, 3, 2});
        const std::vector<double> logs = models.entries(18, Scale::log);
        model.add_table(std::array{0U, 2U, 1U}, logs, Scale::log);
        model.add_factor(std::array{0U, 1U}, Potential::potts(3, 1, 0));
        double largest = 0;
        std::vector<State> x(6, 0);
        do {
            const auto at = [&](State a, State b, State c) { return logs[6 * a + 3 * c + b]; };
            if (x[0] == x[1] || x[2] == x[3]) continue;
            largest = std::max(largest, at(x[0], x[2], x[4]) + at(x[1], x[3], x[5]) - at(x[1], x[2], x[4]) -
                                            at(x[0], x[3], x[5]));
            largest = std::max(largest, at(x[0], x[2], x[4]) + at(x[1], x[3], x[5]) - at(x[0], x[3], x[4]) -
                                            at(x[1], x[2], x[5]));
        } while (next_assignment(x, std::array<State, 6>{3, 3, 3, 3, 2, 2}));
        const SpectralBounds radius = certify_bp(model).radius;
        EXPECT_GE(radius.upper, std::sqrt(std::tanh(largest / 4)));
        EXPECT_NEAR(radius.upper, std::sqrt(std::tanh(largest / 4)), 2e-3);
    }
}

TEST(Certificate, NoCertifiedModelFailsToConverge) {
    size_t certified = 0, failures_without = 0;
    for (uint64_t seed = 0; seed < 600; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels models(seed);
        models.spread = 0.5 + seed % 8;
        models.zero_share = seed % 3 * 0.03;
        const FactorGraph model = models.loopy(8, 3 + seed % 7);
        const Evidence evidence = models.evidence(model);
        try {
            const BpCertificate certificate = certify_bp(model, evidence);
            const LoopyPlan plan(model);
            const bool converged =
                LoopyRun(
                    plan, Task::log_z,
                    {.damping = 0, .max_iter = certificate.holds() ? 20000 : 200, .tol = 1e-8, .threads = 1})
                    .answer(evidence)
                    .converged;
            EXPECT_TRUE(converged || !certificate.holds()) << certificate.radius.upper;
            certified += certificate.holds() && certificate.radius.lower > 0;
            failures_without += !converged;
        } catch (const ImpossibleEvidence&) {
            continue;
        }
    }
    EXPECT_GT(certified, 50);
    EXPECT_GT(failures_without, 0);
}

}  // namespace
}  // namespace cavity::loopy
