#include "cavity/graph/domains.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::graph {
namespace {

TEST(Domains, KeepEveryPossibleStateAndOnForestsNoOther) {
    for (uint64_t seed = 0; seed < 400; ++seed) {
        SCOPED_TRACE(seed);
        RandomModels make(seed);
        make.zero_share = 0.2;
        const bool is_forest = seed % 2 == 0;
        const FactorGraph model = make.loopy(6, is_forest ? 0 : 3);
        const Evidence evidence = make.evidence(model);
        const Answer truth = brute_force(model, evidence);
        Domains domains(model);
        domains.apply(evidence);
        const bool consistent = domains.propagate();
        if (truth.log_z == kLogZero) {
            EXPECT_FALSE(consistent && is_forest);
            continue;
        }
        ASSERT_TRUE(consistent);
        for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
            for (State state = 0; state < model.cardinality(variable); ++state) {
                const bool kept = domains.possible(variable)[state] != 0;
                EXPECT_TRUE(truth.marginals[variable][state] > 0 ? kept : !kept || !is_forest);
            }
        }
    }
}

TEST(Domains, UndoReturnsFromAContradiction) {
    FactorGraph model;
    model.add_variables(3, 2);
    model.add_factors(std::array{0U, 1U, 1U, 2U, 2U, 0U}, Potential::parity(2, 2, 1));
    Domains domains(model);
    ASSERT_TRUE(domains.propagate());
    for (const State state : {0, 1}) {
        domains.assign(0, state);
        EXPECT_FALSE(domains.propagate());
        domains.undo(0);
        for (const VariableId variable : {0, 1, 2}) EXPECT_EQ(domains.count(variable), 2);
    }
}

}  // namespace
}  // namespace cavity::graph
