#include "cavity/sat/propagator.h"

#include <numeric>

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"

namespace cavity::sat {
namespace {

using Clauses = std::vector<std::vector<Literal>>;

Clauses random_clauses(uint32_t propositions, size_t count, RandomStream& random) {
    std::vector<uint32_t> order(propositions);
    std::iota(order.begin(), order.end(), 0);
    Clauses clauses(count);
    for (auto& clause : clauses) {
        random.shuffle(order);
        for (size_t i = 0; i < 3; ++i) clause.push_back(2 * order[i] + random.below(2));
    }
    return clauses;
}

bool satisfies(const Clauses& clauses, const auto& is_true) {
    return std::ranges::all_of(clauses,
                               [&](const auto& clause) { return std::ranges::any_of(clause, is_true); });
}

/// Decides each open proposition as `wanted` says. Returns whether all end so, without a conflict.
bool reaches(Propagator& propagator, uint32_t propositions, const auto& wanted) {
    propagator.restart();
    for (uint32_t proposition = 0; proposition < propositions; ++proposition) {
        const Literal literal = wanted(proposition);
        if (propagator.is_refuted() || propagator.is_false(literal)) return false;
        if (!propagator.is_true(literal) && !propagator.decide(literal)) return false;
    }
    return true;
}

TEST(Propagator, ReachesExactlyTheSolutionsWhateverItHasLearnt) {
    constexpr uint32_t kPropositions = 10;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        RandomStream random(seed, 0);
        const Clauses clauses = random_clauses(kPropositions, 20 + seed, random);
        Propagator propagator(kPropositions);
        for (const auto& clause : clauses) propagator.add_clause(clause);
        bool has_solution = false;
        for (uint32_t bits = 0; bits < 1 << kPropositions; ++bits) {
            const auto wanted = [&](uint32_t proposition) {
                return 2 * proposition + (bits >> proposition & 1);
            };
            const bool holds =
                satisfies(clauses, [&](Literal literal) { return wanted(literal / 2) == literal; });
            ASSERT_EQ(reaches(propagator, kPropositions, wanted), holds) << seed;
            has_solution |= holds;
        }
        EXPECT_EQ(propagator.is_refuted(), !has_solution) << seed;
    }
}

TEST(Propagator, KeepsAPlantedSolutionWhileItForgetsClauses) {
    constexpr uint32_t kPropositions = 300;
    RandomStream random(1, 0);
    const auto is_planted = [](Literal literal) { return literal % 2 == 0; };
    Propagator propagator(kPropositions);
    for (const auto& clause : random_clauses(kPropositions, 1500, random)) {
        if (std::ranges::any_of(clause, is_planted)) propagator.add_clause(clause);
    }
    for (size_t round = 0; round < 30; ++round) {
        for (size_t conflicts = 0; conflicts < 500; ++conflicts) {
            propagator.restart();
            for (size_t tries = 0; tries < kPropositions; ++tries) {
                const Literal literal = random.below(2 * kPropositions);
                if (!propagator.is_true(literal) && !propagator.is_false(literal) &&
                    !propagator.decide(literal))
                    break;
            }
        }
        ASSERT_TRUE(reaches(propagator, kPropositions, [](uint32_t proposition) { return 2 * proposition; }));
    }
}

}  // namespace
}  // namespace cavity::sat
