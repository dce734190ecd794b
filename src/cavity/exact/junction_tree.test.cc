#include "cavity/exact/junction_tree.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/exact_plan.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::exact {
namespace {

std::vector<int32_t> random_cases(const FactorGraph& model, std::span<const VariableId> columns, size_t rows,
                                  graph::RandomModels& random) {
    std::vector<int32_t> states;
    for (size_t row = 0; row < rows; ++row) {
        for (const VariableId variable : columns) {
            states.push_back(random.below(2) == 0
                                 ? kUnobserved
                                 : static_cast<int32_t>(random.below(model.cardinality(variable))));
        }
    }
    return states;
}

void expect_marginals(const CaseAnswers& answers, size_t row, const Answer& expected) {
    EXPECT_NEAR(answers.log_values[row], *expected.log_z, 1e-10);
    for (size_t column = 0; column < answers.variables.size(); ++column) {
        EXPECT_THAT(
            answers.marginal(column, row),
            testing::Pointwise(testing::DoubleNear(1e-10), expected.marginals[answers.variables[column]]));
    }
}

TEST(JunctionTree, EveryRowAgreesWithBruteForce) {
    constexpr size_t kRows = 70;
    uint64_t seed = 0;
    size_t impossible = 0;
    on_every_target([&] {
        for (int trial = 0; trial < 12; ++trial) {
            SCOPED_TRACE(++seed);
            graph::RandomModels random(seed);
            random.zero_share = trial % 2 * 0.1;
            random.spread = std::array{1.5, 150.0, 744.0}[trial % 3];
            const FactorGraph model = random.loopy(6, 4);
            const Evidence shared = random.evidence(model);
            if (*graph::brute_force(model, shared).log_z == kLogZero) continue;
            const std::vector<VariableId> columns{4, 0, 1, 3};
            const std::vector<int32_t> states = random_cases(model, columns, kRows, random);
            const Query query{.variables =
                                  trial < 6 ? std::vector<VariableId>() : std::vector<VariableId>{2, 0}};
            const CaseAnswers sums = JunctionTree(model, columns, query, shared).query_batch(states, kRows);
            const CaseAnswers best =
                JunctionTree(model, columns, {.task = Task::map}, shared).query_batch(states, kRows);
            for (size_t row = 0; row < kRows; ++row) {
                const Evidence evidence = Cases{columns, states, kRows}.evidence(row, shared);
                const Answer expected = graph::brute_force(model, evidence);
                ASSERT_EQ(sums.possible(row), *expected.log_z != kLogZero);
                ASSERT_EQ(best.possible(row), sums.possible(row));
                if (!sums.possible(row)) {
                    ++impossible;
                    EXPECT_TRUE(std::isnan(sums.marginal(0, row)[0]));
                    continue;
                }
                expect_marginals(sums, row, expected);
                const std::vector<State> x(&best.assignments[6 * row], &best.assignments[6 * row] + 6);
                EXPECT_NEAR(model.log_value(x) + evidence.log_value(x), *expected.log_value, 1e-10);
                EXPECT_NEAR(best.log_values[row], *expected.log_value, 1e-10);
            }
        }
    });
    EXPECT_GT(impossible, 0);
}

TEST(JunctionTree, ARowsAnswerDoesNotDependOnItsBatch) {
    // At this spread, some rows need logarithms and others do not.
    const FactorGraph model = grid_model(4, 5, 3, 1, 60);
    const std::vector<VariableId> columns = Query().variables_or_all(model);
    graph::RandomModels random(1);
    const std::vector<int32_t> states = random_cases(model, columns, 100, random);
    const JunctionTree tree(model, columns);
    const CaseAnswers together = tree.query_batch(states, 100, 2);
    for (size_t row = 0; row < 100; ++row) {
        const CaseAnswers alone = tree.query_batch(std::span(states).subspan(20 * row, 20), 1, 1);
        EXPECT_EQ(alone.log_values[0], together.log_values[row]);
        for (size_t column = 0; column < 20; ++column)
            EXPECT_TRUE(std::ranges::equal(alone.marginal(column, 0), together.marginal(column, row)));
    }
}

TEST(JunctionTree, AnswersOnLargeTreesAndInLittleMemory) {
    for (const auto& [side, memory_limit] : {std::pair<size_t, size_t>(17, 0), {10, 300'000}}) {
        const FactorGraph model = grid_model(side, side, 2, 1);
        const std::vector<VariableId> columns{3, 40, 41, 42, 55, 56, 57, 77};
        graph::RandomModels random(1);
        std::vector<int32_t> states = random_cases(model, columns, 3, random);
        std::fill_n(states.begin(), columns.size(), kUnobserved);
        const CaseAnswers answers =
            JunctionTree(model, columns, {}, {}, {.memory_limit = memory_limit}).query_batch(states, 3);
        for (size_t row = 0; row < 3; ++row)
            expect_marginals(answers, row,
                             exact_answer(model, Cases{columns, states, 3}.evidence(row, {}), {}));
    }
}

TEST(JunctionTree, RefusesBadCases) {
    const FactorGraph model = grid_model(2, 2, 2, 1);
    const JunctionTree tree(model, {0, 3});
    EXPECT_EQ(tree.query_batch({}, 0).rows(), 0);
    EXPECT_REFUSED(tree.query_batch({{0, 1, -1, 2}}, 2), "row 1: variable '3' has no state 2");
    EXPECT_REFUSED(tree.query_batch({{-2, 1}}, 1), "no state -2");
    EXPECT_REFUSED(tree.query_batch({{0, 1, 1}}, 2), "need 4 states");
    EXPECT_REFUSED(JunctionTree(model, {1, 1}), "two columns");
    EXPECT_REFUSED(JunctionTree(model, {1}, {.samples = 1}), "one case at a time");
}

void expect_identical(const JunctionTree& tree, const JunctionTree& fresh, std::span<const int32_t> states,
                      size_t rows) {
    const CaseAnswers answers = tree.query_batch(states, rows), expected = fresh.query_batch(states, rows);
    EXPECT_EQ(answers.log_values, expected.log_values);
    EXPECT_EQ(answers.assignments, expected.assignments);
    EXPECT_THAT(answers.marginals,
                testing::Pointwise(testing::NanSensitiveDoubleNear(0), expected.marginals));
    EXPECT_EQ(tree.cost().operations, fresh.cost().operations);
    EXPECT_EQ(tree.cost().bytes, fresh.cost().bytes);
}

TEST(JunctionTree, NewValuesGiveWhatAFreshTreeAndBruteForceDo) {
    constexpr size_t kRows = 10;
    const std::vector<VariableId> columns{4, 0, 1};
    const std::array<Query, 4> queries{
        Query{}, {.variables = {2}}, {.task = Task::map}, {.factor_beliefs = true}};
    size_t compared = 0, impossible = 0;
    for (uint64_t seed = 0; seed < 300; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        auto model = std::make_unique<FactorGraph>(random.loopy(6, 4));
        const Evidence shared = random.evidence(*model);
        if (*graph::brute_force(*model, shared).log_z == kLogZero) continue;
        const Query& query = queries[seed % 4];
        const std::vector<int32_t> states = random_cases(*model, columns, kRows, random);
        JunctionTree tree(*model, columns, query, shared);
        for (int step = 0; step < 6; ++step) {
            random.zero_share = step % 2 == 0 ? 0.15 : 0;
            random.spread = std::array{1.5, 744.0, 150.0}[step % 3];
            auto next = std::make_unique<FactorGraph>(random.with_new_values(*model, step < 3 ? 0.2 : 1));
            try {
                tree = tree.with_values(*next);
            } catch (const ImpossibleEvidence&) {
                EXPECT_EQ(*graph::brute_force(*next, shared).log_z, kLogZero);
                ++impossible;
                continue;
            }
            model = std::move(next);  // The old tree and the old model are now gone.
            expect_identical(tree, JunctionTree(*model, columns, query, shared), states, kRows);
            const Answer expected =
                graph::brute_force(*model, Cases{columns, states, kRows}.evidence(0, shared));
            if (*expected.log_z == kLogZero || query.task == Task::map) continue;
            expect_marginals(tree.query_batch(states, kRows), 0, expected);
            ++compared;
        }
    }
    EXPECT_TRUE(compared > 300 && impossible > 0) << compared << " " << impossible;
}

TEST(JunctionTree, NewValuesKeepTheTreeUnlessTheyChangeTheReducedScopes) {
    const FactorGraph model = grid_model(7, 7, 2, 1), other = grid_model(7, 7, 2, 2),
                      flat = grid_model(7, 7, 2, 1, 0);
    const Query query;
    const ExactOptions options;
    Budget budget = Budget::all_or_nothing(options.progress);
    // No search would choose the order of the variables' numbers, so a tree that has it was taken over.
    ExactPlan earlier(model, {}, query, options, budget);
    earlier.tree.emplace(
        earlier.reduced,
        orders::InteractionGraph::of_scopes(earlier.reduced.cardinalities, earlier.reduced.scopes),
        query.variables_or_all(model), false);
    EXPECT_EQ(ExactPlan(other, {}, query, options, budget, nullptr, &earlier).tree->variables.items,
              earlier.tree->variables.items);
    EXPECT_NE(ExactPlan(other, {}, query, options, budget).tree->variables.items,
              earlier.tree->variables.items);
    EXPECT_EQ(ExactPlan(flat, {}, query, options, budget, nullptr, &earlier).cost.width, 0);
}

TEST(JunctionTree, NewValuesMayEndWhatTheOldOnesAllowed) {
    graph::RandomModels random(1);
    const auto expect_followed = [&](const FactorGraph& first, const FactorGraph& second,
                                     const Query& query) {
        const std::vector<VariableId> columns{0};
        const std::vector<int32_t> states{kUnobserved, 1};
        for (const auto& [from, to] : {std::pair(&first, &second), {&second, &first}}) {
            const JunctionTree tree = JunctionTree(*from, columns, query).with_values(*to);
            expect_identical(tree, JunctionTree(*to, columns, query), states, 2);
            const Answer expected = graph::brute_force(*to);
            const CaseAnswers answers = tree.query_batch(states, 2);
            query.task == Task::map
                ? [&] { EXPECT_NEAR(answers.log_values[0], *expected.log_value, 1e-10); }()
                : expect_marginals(answers, 0, expected);
        }
    };
    const auto network = [](const std::vector<double>& leaf) {
        FactorGraph model;
        model.add_variables(2, 2);
        model.add_conditional(0, {}, {{0.3, 0.7}});
        model.mark_conditional(model.add_table({{0, 1}}, leaf));
        return model;
    };
    // The leaf is barren only while its rows sum to 1.
    expect_followed(network({0.5, 0.5, 0.1, 0.9}), network({0.5, 0.5, 3, 4}), {.variables = {0}});

    const auto ring = [&](bool shares) {
        FactorGraph model;
        model.add_variables(3, 9);
        const PotentialId table = model.add_potential(random.potential(PotentialKind::table, {9, 9}));
        for (const std::array<VariableId, 2> scope : {std::array{0U, 1U}, {1U, 2U}, {0U, 2U}})
            shares ? model.add_factor(scope, table)
                   : model.add_table(scope, random.entries(81, Scale::log), Scale::log);
        return model;
    };
    expect_followed(ring(true), ring(false), {});

    const auto gate = [&](const Potential& potential) {
        FactorGraph model = grid_model(3, 4, 2, 1);
        model.add_factor(Query().variables_or_all(model), potential);
        return model;
    };
    // A gate becomes a chain, and for a maximum it becomes counts only while its probabilities are equal.
    const FactorGraph tied = gate(Potential::noisy_or(std::vector(11, 0.3), 0.1));
    const std::vector<State> shape(12, 2);
    for (const PotentialKind kind : {PotentialKind::noisy_or, PotentialKind::parity, PotentialKind::table}) {
        for (const Task task : {Task::marginals, Task::map})
            expect_followed(tied, gate(random.potential(kind, shape)), {.task = task});
    }

    const FactorGraph flat = grid_model(14, 14, 2, 1, 0), coupled = grid_model(14, 14, 2, 1);
    EXPECT_THROW(JunctionTree(flat, {0}, {}, {}, {.memory_limit = 200'000}).with_values(coupled), LimitError);
}

TEST(JunctionTree, NewValuesNeedTheSameStructure) {
    const auto pair = [](const std::string& name, const std::vector<std::string>& states,
                         const std::vector<VariableId>& scope) {
        FactorGraph model;
        model.add_variable("rain", {"no", "yes"});
        model.add_variable(name, states);
        model.add_table(scope, std::vector<double>(2 * states.size(), 1));
        return model;
    };
    const FactorGraph model = pair("soil", {"dry", "wet"}, {0, 1});
    const JunctionTree tree(model, {0});
    EXPECT_REFUSED(tree.with_values(FactorGraph()), "the number of variables is 0 where it was 2");
    EXPECT_REFUSED(tree.with_values(pair("air", {"dry", "wet"}, {0, 1})),
                   "the name of variable 1 is 'air' where it was 'soil'");
    EXPECT_REFUSED(tree.with_values(pair("soil", {"dry", "wet", "mud"}, {0, 1})),
                   "the number of states of 'soil' is 3 where it was 2");
    EXPECT_REFUSED(tree.with_values(pair("soil", {"wet", "dry"}, {0, 1})),
                   "state 0 of 'soil' is 'wet' where it was 'dry'");
    EXPECT_REFUSED(tree.with_values(pair("soil", {"dry", "wet"}, {1, 0})),
                   "the scope of factor 0 is (soil, rain) where it was (rain, soil)");
    FactorGraph longer = model;
    longer.add_table({{0}}, {{1, 2}});
    EXPECT_REFUSED(tree.with_values(longer), "the number of factors is 2 where it was 1");
}

/// Compares the counts with the sum of `solve(evidence)`, which gives log Z and the factor beliefs of a row.
void expect_sums(const FactorGraph& model, const Cases& cases, const Evidence& shared,
                 std::span<const double> weights, const ExpectedCounts& sums, const auto& solve) {
    const double log_z = *solve(shared).log_z;
    EXPECT_NEAR(sums.log_z, log_z, 1e-10);
    RaggedArray expected = graph::FactorBeliefs::rows_for(model, 0);
    double total = 0;
    for (size_t row = 0; row < cases.rows; ++row) {
        const Answer answer = solve(cases.evidence(row, shared));
        ASSERT_THAT(sums.log_likelihoods[row], testing::DoubleNear(*answer.log_z - log_z, 1e-10));
        if (*answer.log_z == kLogZero) continue;
        const double weight = weights.empty() ? 1 : weights[row];
        total += weight;
        for (size_t i = 0; i < expected.values.size(); ++i)
            expected.values[i] += weight * answer.factor_beliefs.values[i];
    }
    EXPECT_EQ(sums.total_weight, total);
    EXPECT_LE(graph::largest_difference(sums.counts, expected), 1e-11 * total);
}

TEST(JunctionTree, ExpectedCountsAgreeWithBruteForce) {
    constexpr size_t kRows = 70;
    const std::vector<VariableId> columns{4, 0, 1, 3};
    uint64_t seed = 0;
    size_t impossible = 0;
    on_every_target([&] {
        for (int trial = 0; trial < 12; ++trial) {
            SCOPED_TRACE(++seed);
            graph::RandomModels random(seed);
            random.zero_share = trial % 2 * 0.1;
            random.spread = std::array{1.5, 150.0, 744.0}[trial % 3];
            const FactorGraph model = random.loopy(5, 3);
            const Evidence shared = random.evidence(model);
            if (*graph::brute_force(model, shared).log_z == kLogZero) continue;
            const std::vector<int32_t> states = random_cases(model, columns, kRows, random);
            std::vector<double> weights(trial < 3 ? 0 : kRows);
            for (double& weight : weights)
                weight = random.below(4) * std::array{0.7, 1e300, 1e-300}[trial / 3 % 3];
            const ExpectedCounts sums = JunctionTree(model, columns, {.factor_beliefs = true}, shared)
                                            .expected_counts(states, kRows, weights);
            impossible += std::ranges::count(sums.log_likelihoods, kLogZero);
            expect_sums(model, {columns, states, kRows}, shared, weights, sums,
                        [&](const Evidence& evidence) {
                            Answer answer = graph::brute_force(model, evidence);
                            for (FactorId factor = 0; factor < model.factor_count(); ++factor)
                                answer.factor_beliefs.push_back(
                                    graph::listed_joint(model, evidence, model.scope(factor)));
                            return answer;
                        });
        }
    });
    EXPECT_GT(impossible, 0);
}

TEST(JunctionTree, CountsOnLargeTreesInLittleMemoryAndBesideHugeGates) {
    FactorGraph gated = grid_model(2, 40, 2, 1);
    const std::vector<VariableId> all = Query().variables_or_all(gated);
    gated.add_factor(std::span(all).first(30), Potential::noisy_or(std::vector(29, 0.1)));
    const FactorGraph large = grid_model(17, 17, 2, 1), small = grid_model(10, 10, 2, 1);
    for (const auto& [pointer, memory_limit] :
         {std::pair<const FactorGraph*, size_t>(&large, 0), {&small, 300'000}, {&gated, 0}}) {
        const FactorGraph& model = *pointer;
        const std::vector<VariableId> columns{3, 40, 41, 42, 55, 56, 57, 77};
        graph::RandomModels random(1);
        std::vector<int32_t> states = random_cases(model, columns, 3, random);
        std::fill_n(states.begin(), columns.size(), kUnobserved);
        const std::vector<double> weights{0.5, 3, 7};
        const Query query{.factor_beliefs = true};
        const JunctionTree tree(model, columns, query, {}, {.memory_limit = memory_limit});
        const ExpectedCounts sums = tree.expected_counts(states, 3, weights);
        expect_sums(model, {columns, states, 3}, {}, weights, sums,
                    [&](const Evidence& evidence) { return exact_answer(model, evidence, query); });
        EXPECT_EQ(sums.counts[model.factor_count() - 1].empty(), pointer == &gated);
    }
}

TEST(JunctionTree, CountsDoNotDependOnTheThreads) {
    constexpr size_t kRows = 150'000;  // One thread takes them in two rounds, and two in one.
    const FactorGraph model = grid_model(2, 2, 2, 1, 200);
    const std::vector<VariableId> columns{0, 3};
    graph::RandomModels random(1);
    const std::vector<int32_t> states = random_cases(model, columns, kRows, random);
    const std::vector<double> weights = random.entries(kRows, Scale::linear);
    const JunctionTree tree(model, columns, {.factor_beliefs = true});
    const ExpectedCounts one = tree.expected_counts(states, kRows, weights, 1),
                         two = tree.expected_counts(states, kRows, weights, 2);
    EXPECT_EQ(one.counts.values, two.counts.values);
    EXPECT_TRUE(one.log_likelihoods == two.log_likelihoods);
    EXPECT_NEAR(std::accumulate(one.counts[0].begin(), one.counts[0].end(), 0.0) / one.total_weight, 1,
                1e-12);
}

TEST(JunctionTree, RefusesBadWeights) {
    const FactorGraph model = grid_model(2, 2, 2, 1);
    const JunctionTree tree(model, {0}, {.factor_beliefs = true});
    EXPECT_THAT(tree.expected_counts({}, 0).counts.values, testing::Each(0));
    EXPECT_THAT(tree.expected_counts({{0, 1}}, 2, {{0, 0}}).counts.values, testing::Each(0));
    EXPECT_REFUSED(tree.expected_counts({{0, 1}}, 2, {{1, 2, 3}}), "2 cases need as many weights, but got 3");
    for (const double weight : {-1.0, HUGE_VAL, std::nan("")})
        EXPECT_REFUSED(tree.expected_counts({{0, 1}}, 2, {{1, weight}}), "row 1: a weight must be");
    EXPECT_REFUSED(tree.expected_counts({{0, 1}}, 2, {{1e308, 1e308}}), "the sum of the weights");
    EXPECT_REFUSED(JunctionTree(model, {0}).expected_counts({}, 0), "compiled with factor_beliefs");
    EXPECT_REFUSED(JunctionTree(model, {0}, {.task = Task::map, .factor_beliefs = true}), "not 'map'");
}

}  // namespace
}  // namespace cavity::exact
