#include "cavity/tables/table_model.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::tables {
namespace {

TEST(TableModel, WholeCopiesOfALargeTableFollowTheirOwnOrderAndStates) {
    constexpr VariableId kVariables = 9;
    graph::RandomModels make(1);
    FactorGraph model;
    model.add_variables(kVariables, 7);
    const PotentialId shared = model.add_potential(make.potential(PotentialKind::table, {7, 7, 7}));
    for (size_t factor = 0; factor < 300; ++factor) {
        const VariableId first = make.below(kVariables), step = std::array{1, 2, 4, 5, 7, 8}[make.below(6)];
        model.add_factor(std::array{first, (first + step) % kVariables, (first + 2 * step) % kVariables},
                         shared);
    }
    const Evidence evidence{{{0, 2}, {1, 2}, {2, 5}},
                            {{3, {0, 1, 2, 1, 1, 1, 1}}, {4, {1, 1, 3, 1, 0, 1, 1}}}};
    Budget budget({}, 10);
    const TableModel tables(model, evidence, Reduction::sum, TableModel::Scopes::whole, 0, budget);
    for (size_t trial = 0; trial < 20; ++trial) {
        std::vector<State> free;
        for (const State states : tables.graph.cardinalities()) free.push_back(make.below(states));
        const std::vector<State> x = tables.expand_assignment(free);
        EXPECT_NEAR(tables.graph.log_value(free) + tables.log_constant,
                    model.log_value(x) + evidence.log_value(x), 1e-10);
    }
}

TEST(TableModel, SlackCoversConstantsThatCancel) {
    FactorGraph model;
    model.add_variables(1, 2);
    for (const double weight : {3e300, 7e-151, 1e-149 / 21})
        model.add_table(std::array{0U}, std::array{weight, 1.0});
    const Evidence evidence{.observations = {{0, 0}}};
    Budget budget({}, 10);
    const TableModel tables(model, evidence, Reduction::sum, TableModel::Scopes::reduced, 0, budget);
    EXPECT_NEAR(tables.log_constant, 0, tables.rounding_slack(0));
}

}  // namespace
}  // namespace cavity::tables
