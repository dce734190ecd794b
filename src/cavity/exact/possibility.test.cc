#include "cavity/exact/possibility.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/exact/zero_clauses.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::exact {
namespace {

bool is_proved(const FactorGraph& model, double seconds, const ExactOptions& options = {}) {
    Budget budget(std::nullopt, seconds);
    return prove_possible(model, {}, options, budget);
}

/// No two may share a hole.
void add_pigeons(FactorGraph& model, VariableId pigeons, State holes) {
    const VariableId first = model.add_variables(pigeons, holes);
    for (VariableId a = 0; a < pigeons; ++a) {
        for (VariableId b = 0; b < a; ++b)
            model.add_factor(std::array{first + a, first + b}, Potential::potts(holes, 0, 1));
    }
}

TEST(ZeroClauses, HoldWhereBruteForceFindsWeight) {
    size_t hidden_from_propagation = 0;
    for (uint64_t seed = 0; seed < 1500; ++seed) {
        graph::RandomModels random(seed);
        random.zero_share = 0.3;
        const FactorGraph model = random.loopy(6, 5);
        std::vector<FactorId> factors;
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
            if (!model.scope(factor).empty()) factors.push_back(factor);
        }
        const bool is_possible = *graph::brute_force(model, {}).log_z > kLogZero;
        graph::Domains domains(model);
        if (!domains.propagate()) continue;
        hidden_from_propagation += !is_possible;
        Budget budget(std::nullopt, 1);
        EXPECT_EQ(ZeroClauses(model, domains, factors, 1e9, seed, budget).solve(HUGE_VAL), is_possible)
            << seed;
    }
    EXPECT_GT(hidden_from_propagation, 0);
}

TEST(Possibility, CostsNothingWithoutZeros) {
    EXPECT_TRUE(is_proved(grid_model(30, 30, 3, 1), 0, {.memory_limit = 1}));
}

TEST(Possibility, SettlesParityChecksBesideAPartThatIsHardToSearch) {
    FactorGraph model;
    add_pigeons(model, 15, 14);
    EXPECT_FALSE(is_proved(model, 0.02));
    std::vector<VariableId> bits(40);
    std::iota(bits.begin(), bits.end(), model.add_variables(40, 2));
    model.add_factor(bits, Potential::parity(40, 2, 0));
    std::ranges::sort(bits, {}, [](VariableId bit) { return 17 * bit % 40; });
    model.add_factor(bits, Potential::parity(40, 2, 1));
    EXPECT_THROW(is_proved(model, 0.2), ImpossibleEvidence);
}

TEST(Possibility, DecidesTheLabelOfAQueryThatLeavesAPartOut) {
    const auto ask = [](VariableId pigeons, State holes, size_t memory_limit) {
        FactorGraph model = grid_model(2, 2, 2, 1);
        add_pigeons(model, pigeons, holes);
        return exact_answer(model, {}, {.variables = {0}},
                            {.memory_limit = memory_limit, .work_limit = 0.05});
    };
    EXPECT_TRUE(ask(14, 16, 0).exact);
    for (const Answer& unsettled : {ask(15, 14, 0), ask(20, 22, 400'000)}) {
        EXPECT_FALSE(unsettled.exact);
        EXPECT_THAT(unsettled.why_not_exact, testing::HasSubstr("evidence is possible"));
    }
}

}  // namespace
}  // namespace cavity::exact
