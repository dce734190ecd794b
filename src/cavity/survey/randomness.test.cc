#include "cavity/survey/randomness.h"

#include <numeric>

#include "cavity/base/testing.test.h"
#include "cavity/survey/generators.h"
#include "cavity/survey/test_problems.test.h"

namespace cavity::survey {
namespace {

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

TEST(Randomness, OverlooksAFormulasHubAndLongClause) {
    const Formula drawn = random_formula(2000, 4.2, 3, 1);
    Formula formula{2001};
    for (size_t c = 0; c < drawn.clauses.size(); ++c) {
        formula.clauses.items.push_back(literal_of(2000, c % 2 == 0));
        formula.add_clause(drawn.clauses[c]);
    }
    std::vector<int32_t> all(2000);
    std::iota(all.begin(), all.end(), 1);
    formula.add_dimacs_clause(all);
    EXPECT_TRUE(looks_random(formula));
}

TEST(Randomness, TakesAWheelForDesigned) {
    std::vector<Edge> edges;
    for (uint32_t v = 0; v < 2001; ++v) edges.insert(edges.end(), {{v, 2001}, {v, (v + 1) % 2001}});
    EXPECT_FALSE(looks_random(Graph(2002, edges)));
}

}  // namespace
}  // namespace cavity::survey
