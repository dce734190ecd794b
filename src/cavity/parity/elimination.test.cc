#include "cavity/parity/elimination.h"

#include <numeric>
#include <set>

#include "cavity/base/testing.test.h"
#include "cavity/parity/column_space.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::parity {
namespace {

TEST(Elimination, AgreesWithEnumerationOnRankAndSpan) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 100; ++trial) {
        const BinaryMatrix matrix = random_binary_matrix(random, 7, 1 + random() % 8, 5);
        std::set<Support> span;
        for (uint64_t e = 0; e >> matrix.column_count() == 0; ++e)
            span.insert(matrix.times(support_of_bits(e)));
        const ColumnSpace space(matrix);
        Elimination elimination(7);
        for (uint64_t bits = 0; bits < 128; ++bits) {
            const Support syndrome = support_of_bits(bits);
            elimination.reset(syndrome);
            for (uint32_t j = 0; j < matrix.column_count(); ++j) elimination.add_column(j, matrix.column(j));
            ASSERT_EQ(size_t{1} << elimination.rank(), span.size());
            ASSERT_EQ(elimination.solved(), span.contains(syndrome));
            ASSERT_EQ(space.rules_out(syndrome), !span.contains(syndrome));
        }
    }
}

TEST(Elimination, SolvesSystemsOfManyWords) {
    std::mt19937 random(2);
    const BinaryMatrix matrix = random_binary_matrix(random, 700, 500, 9);
    const ColumnSpace space(matrix);
    Elimination elimination(700);
    for (int trial = 0; trial < 10; ++trial) {
        Support syndrome = matrix.times(random_support(random, 500, 0.03));
        if (trial % 2 == 1) syndrome.push_back(random() % 700);
        cancel_pairs(syndrome);
        elimination.reset(syndrome);
        for (uint32_t j = 0; j < 500; ++j) elimination.add_column(j, matrix.column(j));
        EXPECT_EQ(space.rules_out(syndrome), !elimination.solved());
        Support solution;
        if (elimination.solved()) elimination.find_solution(solution);
        EXPECT_EQ(matrix.times(solution) == syndrome, trial % 2 == 0 || elimination.solved());
    }
}

TEST(Elimination, JoinsClustersOfAnySize) {
    // The edges of a path, in any order, are independent, and one set of them has given ends.
    std::mt19937 random(3);
    BinaryMatrix path;
    for (uint32_t j = 0; j < 1000; ++j) path.add_column(Support{j, j + 1});
    Support order(1000), solution;
    std::iota(order.begin(), order.end(), 0);
    Elimination elimination(1001);
    for (int trial = 0; trial < 20; ++trial) {
        std::ranges::shuffle(order, random);
        const Support edges = random_support(random, 1000, 0.3);
        elimination.reset(path.times(edges));
        for (const uint32_t j : order) ASSERT_TRUE(elimination.add_column(j, path.column(j)));
        ASSERT_TRUE(elimination.solved());
        elimination.find_solution(solution);
        EXPECT_THAT(solution, testing::UnorderedElementsAreArray(edges));
    }
}

}  // namespace
}  // namespace cavity::parity
