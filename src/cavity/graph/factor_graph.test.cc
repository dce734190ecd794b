#include "cavity/graph/factor_graph.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/graph/evidence.h"
#include "cavity/graph/structure.h"

namespace cavity::graph {
namespace {

FactorGraph rain_and_wind() {
    FactorGraph model;
    model.add_variable("rain", {"no", "yes"});
    model.add_variable(3, "wind");
    return model;
}

TEST(FactorGraph, FindsNamesAndListsTheValidOnes) {
    FactorGraph model = rain_and_wind();
    model.add_variables(2, 2);
    EXPECT_EQ(model.variable("WIND"), 1);
    EXPECT_EQ(model.variable("3"), 3);
    EXPECT_EQ(model.state(0, "Yes"), 1);
    EXPECT_EQ(model.state(1, "2"), 2);
    EXPECT_REFUSED(model.variable("snow"), "unknown variable 'snow'; the model has rain, wind, 2, 3");
    EXPECT_REFUSED(model.state(0, "maybe"), "its states are no, yes");
    EXPECT_REFUSED(model.add_variable(2, "rain"), "already a variable named 'rain'");
    EXPECT_REFUSED(model.add_variable(2, "2"), "already a variable named '2'");
    EXPECT_REFUSED(model.add_variable("sun", {"a", "a"}), "two states named 'a'");
    EXPECT_EQ(model.variable_count(), 4);
}

TEST(FactorGraph, RefusesBadFactorsAndStaysAsItWas) {
    FactorGraph model = rain_and_wind();
    EXPECT_REFUSED(model.add_table(std::array{0U}, std::array{1.0, 2.0, 3.0}), "has 2 entries, but got 3");
    EXPECT_REFUSED(model.add_table(std::array{0U}, std::array{1.0, -2.0}), "are these logarithms?");
    EXPECT_REFUSED(model.add_table(std::array{0U}, std::array{1.0, HUGE_VAL}, Scale::log), "log-potential");
    EXPECT_REFUSED(model.add_table(std::array{7U}, std::array{1.0}), "no variable 7");
    EXPECT_REFUSED(model.add_factor(std::array{0U, 0U}, Potential::parity(2)), "'rain' appears twice");
    EXPECT_REFUSED(model.add_factor(std::array{0U, 1U}, Potential::parity(2)), "'wind' has 3 states");
    EXPECT_REFUSED(
        model.add_tables(std::array{0U, 0U}, std::array{2U}, std::array{1.0, 1.0, 1.0, std::nan("")}), "nan");
    EXPECT_REFUSED(Potential::sparse({2, 2}, std::array{0U, 1U, 0U, 1U}, std::array{1.0, 2.0}),
                   "listed twice");
    EXPECT_REFUSED(Potential::sparse({2, 2}, std::array{0U, 2U}, std::array{1.0}), "outside the shape");
    EXPECT_REFUSED(Potential::noisy_or({0.5, 1.5}), "must lie in [0, 1]");
    EXPECT_EQ(model.factor_count() + model.edge_count() + model.potentials().size(), 0);
}

TEST(FactorGraph, StructuredPotentialsHaveTheirTextbookTables) {
    const auto table = [](const Potential& potential) { return potential.view().to_table(Scale::linear); };
    using testing::ElementsAre;
    EXPECT_THAT(table(Potential::logical_or(2)), ElementsAre(1, 0, 0, 1, 0, 1, 0, 1));
    EXPECT_THAT(table(Potential::logical_and(2)), ElementsAre(1, 0, 1, 0, 1, 0, 0, 1));
    EXPECT_THAT(table(Potential::exactly_one(3)), ElementsAre(0, 1, 1, 0, 1, 0, 0, 0));
    EXPECT_THAT(table(Potential::parity(2, 3, 1)), ElementsAre(0, 1, 0, 1, 0, 0, 0, 0, 1));
    EXPECT_THAT(table(Potential::potts(2, 5, 7)), ElementsAre(5, 7, 7, 5));
    EXPECT_THAT(Potential::truncated_linear(3, 2, 3).view().to_table(Scale::log),
                ElementsAre(0, -2, -3, -2, 0, -2, -3, -2, 0));
    EXPECT_THAT(Potential::truncated_quadratic(4, 2, 9).view().to_table(Scale::log),
                ElementsAre(0, -2, -8, -9, -2, 0, -2, -8, -8, -2, 0, -2, -9, -8, -2, 0));
    EXPECT_THAT(table(Potential::noisy_or({0.5, 0.25}, 0.2)),
                testing::Pointwise(testing::DoubleEq(), {0.8, 0.2, 0.6, 0.4, 0.4, 0.6, 0.3, 0.7}));
}

TEST(FactorGraph, KnowsWhenItIsABayesianNetwork) {
    FactorGraph model = rain_and_wind();
    EXPECT_REFUSED(model.add_conditional(0, {}, std::array{0.5, 0.3}), "sums to 0.8");
    model.add_conditional(1, std::array{0U}, std::array{0.33, 0.33, 0.33, 0.5, 0.5, 0.0});
    EXPECT_DOUBLE_EQ(model.potential(0).values[0], 1.0 / 3);
    EXPECT_EQ(why_not_bayesian(model), "'rain' has no distribution");
    FactorGraph cyclic = model;
    model.add_conditional(0, {}, std::array{0.5, 0.5});
    EXPECT_EQ(why_not_bayesian(model), std::nullopt);
    cyclic.add_conditional(0, std::array{1U}, std::vector(6, 0.5));
    EXPECT_THAT(*why_not_bayesian(cyclic), testing::HasSubstr("its own ancestor"));
}

TEST(FactorGraph, ChecksEvidence) {
    const FactorGraph model = rain_and_wind();
    EXPECT_REFUSED(Evidence::from_row(model, std::array{2, -1}), "'rain' has no state 2");
    EXPECT_REFUSED(Evidence::from_row(model, std::array{0, -2}), "-1 means unobserved");
    EXPECT_REFUSED((Evidence{{}, {{1, {1, 1}}}}.check(model)), "needs 3 weights");
    EXPECT_REFUSED((Evidence{{}, {{0, {1, -1}}}}.check(model)), "not negative");
}

TEST(Structure, CountsComponentsAndCycles) {
    FactorGraph model;
    model.add_variables(6, 2);
    model.add_factors(std::array{0U, 1U, 1U, 2U, 2U, 0U, 3U, 4U}, Potential::table({2, 2}, {1, 0, 2, 3}));
    const Structure structure(model);
    EXPECT_EQ(structure.components, 3);
    EXPECT_EQ(structure.independent_cycles, 1);
    EXPECT_EQ(structure.largest_degree, 2);
    EXPECT_EQ(structure.table_entries, 4);
    EXPECT_EQ(structure.zero_entries, 1);
}

}  // namespace
}  // namespace cavity::graph
