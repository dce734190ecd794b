#include "cavity/survey/generators.h"

#include <algorithm>

#include "cavity/base/testing.test.h"

namespace cavity::survey {
namespace {

TEST(Generators, GiveSeededFormulasOfTheSizeAsked) {
    const Formula formula = random_formula(1000, 4.2, 5, 7);
    EXPECT_EQ(formula.clauses.size(), 4200);
    EXPECT_EQ(formula.edge_count(), 21000);
    EXPECT_EQ(formula.normalised().edge_count(), 21000);
    EXPECT_NEAR(std::ranges::count_if(formula.clauses.items, is_negated), 10500, 300);
    EXPECT_EQ(formula.clauses.items, random_formula(1000, 4.2, 5, 7).clauses.items);
    EXPECT_NE(formula.clauses.items, random_formula(1000, 4.2, 5, 8).clauses.items);
    EXPECT_REFUSED(random_formula(2, 1, 3, 0), "k must be from 1");
    EXPECT_REFUSED(random_formula(1000, 1e30, 3, 0), "limits");
}

TEST(Generators, GiveGraphsOfEveryDensity) {
    for (const double degree : {0.0, 3.0, 19.0, 30.0, 39.0})
        EXPECT_EQ(random_graph(40, degree, 1).edges().size(), 20 * degree);
    EXPECT_REFUSED(random_graph(40, 40, 0), "from 0 to 39");
}

}  // namespace
}  // namespace cavity::survey
