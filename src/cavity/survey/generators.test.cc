#include "cavity/survey/generators.h"

#include <algorithm>

#include "cavity/base/testing.test.h"
#include "cavity/survey/randomness.h"
#include "cavity/survey/test_problems.test.h"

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

TEST(Randomness, TellsRandomProblemsFromDesignedOnes) {
    EXPECT_TRUE(looks_random(random_formula(400, 4.3, 3, 1)));
    EXPECT_TRUE(looks_random(random_formula(5000, 21, 5, 1)));
    EXPECT_TRUE(looks_random(random_graph(1000, 8.6, 1)));
    EXPECT_FALSE(looks_random(random_formula(1000, 1, 2, 1)));
    EXPECT_FALSE(looks_random(pigeonhole_formula(20)));
    EXPECT_FALSE(looks_random(triangular_lattice(40)));

    // Parity constraints, as four clauses each.
    const Formula triples = random_formula(3000, 0.9, 3, 1);
    Formula parities{3000};
    for (size_t c = 0; c < triples.clauses.size(); ++c) {
        const auto t = triples.clauses[c];
        for (uint32_t flips = 0; flips < 4; ++flips)
            parities.add_clause(
                std::array{t[0] ^ (flips & 1), t[1] ^ (flips >> 1), t[2] ^ ((flips ^ flips >> 1) & 1)});
    }
    EXPECT_FALSE(looks_random(parities));
}

}  // namespace
}  // namespace cavity::survey
