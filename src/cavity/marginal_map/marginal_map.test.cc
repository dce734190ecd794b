#include <map>

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/infer/belief_propagation.h"
#include "cavity/infer/case_solver.h"
#include "cavity/marginal_map/exact_values.h"
#include "cavity/marginal_map/relaxation.h"
#include "cavity/marginal_map/window_ascent.h"

namespace cavity::marginal_map {
namespace {

/// A small model with factors of every kind, with evidence and a query. Some have zeros, and some entries
/// that underflow.
struct RandomQuestion {
    explicit RandomQuestion(uint64_t seed) : random(seed) {
        random.zero_share = seed % 3 == 0 ? 0.15 : 0;
        random.spread = seed % 5 == 0 ? 700 : 1.5;
        model = random.loopy(3 + random.below(6), random.below(8));
        evidence = random.evidence(model);
        for (size_t count = random.below(7); count > 0; --count)
            query.push_back(random.below(model.variable_count()));
    }

    graph::RandomModels random;
    FactorGraph model;
    Evidence evidence;
    std::vector<VariableId> query;
};

/// The log value of every assignment of a query, by listing all those of the model.
struct ListedValues {
    ListedValues(const FactorGraph& model, const Evidence& evidence, std::span<const VariableId> query) {
        std::vector<State> x(model.variable_count()), part(x.size(), kSummedOut);
        do {
            for (const VariableId variable : query) part[variable] = x[variable];
            double& sum = of.try_emplace(part, kLogZero).first->second;
            sum = LogSumExp::add(sum, model.log_value(x) + evidence.log_value(x));
            best = std::max(best, sum);
        } while (next_assignment(x, model.cardinalities()));
    }

    double slack() const { return 1e-10 * (1 + std::abs(best)); }
    void expect_optimal(const Answer& answer) const {
        EXPECT_NEAR(of.at(answer.assignment), best, slack());
        EXPECT_NEAR(*answer.log_value, best, slack());
    }

    std::map<std::vector<State>, double> of;
    double best = kLogZero;
};

InferOptions asking_for(std::vector<VariableId> query, Method method = Method::automatic) {
    InferOptions options{.task = Task::mmap, .method = method, .query = std::move(query)};
    options.threads = 1;
    return options;
}

std::vector<VariableId> every_nth(const FactorGraph& model, VariableId step) {
    std::vector<VariableId> query;
    for (VariableId variable = 0; variable < model.variable_count(); variable += step)
        query.push_back(variable);
    return query;
}

double value_at(const FactorGraph& model, std::span<const State> assignment) {
    return *exact_answer(model, with_observed({}, assignment), {.task = Task::log_z}).log_z;
}

constexpr SearchOptions kSearchOptions{.memory_limit = 1 << 28, .tireless = false, .seed = 0, .threads = 1};

TEST(MarginalMap, DiffersFromPartOfTheLikeliestAssignment) {
    FactorGraph model;
    model.add_variables(2, 2);
    model.add_table(std::array<VariableId, 2>{0, 1}, std::array{0.4, 0.0, 0.3, 0.3});
    EXPECT_THAT(infer(model, {}, {.task = Task::map}).assignment, testing::ElementsAre(0, 0));
    const Answer answer = infer(model, {}, asking_for({0}));
    EXPECT_THAT(answer.assignment, testing::ElementsAre(1, kSummedOut));
    EXPECT_NEAR(*answer.log_value, std::log(0.6), 1e-15);
    EXPECT_TRUE(answer.exact);
    EXPECT_FALSE(answer.log_z);
}

TEST(MarginalMap, BothMethodsAgreeWithBruteForce) {
    for (uint64_t seed = 0; seed < 600; ++seed) {
        SCOPED_TRACE(seed);
        const auto [random, model, evidence, query] = RandomQuestion(seed);
        const ListedValues listed(model, evidence, query);
        for (const Method method : {Method::exact, Method::search}) {
            if (listed.best == kLogZero) {
                EXPECT_THROW(infer(model, evidence, asking_for(query, method)), ImpossibleEvidence);
                continue;
            }
            const Answer answer = infer(model, evidence, asking_for(query, method));
            listed.expect_optimal(answer);
            EXPECT_TRUE(answer.exact && answer.converged && !answer.log_value_is_estimate);
        }
    }
}

TEST(MarginalMap, LabelsHoldUnderTightLimits) {
    size_t unproved = 0;
    for (uint64_t seed = 0; seed < 300; ++seed) {
        SCOPED_TRACE(seed);
        const auto [random, model, evidence, query] = RandomQuestion(seed);
        const ListedValues listed(model, evidence, query);
        if (listed.best == kLogZero) continue;
        InferOptions options = asking_for(query, Method::search);
        options.work_limit = std::pow(10, -3.0 - seed % 4);
        options.memory_limit = {size_t{1} << (8 + seed % 11)};
        const Answer answer = infer(model, evidence, options);
        unproved += !answer.proved_optimal;
        if (answer.proved_optimal) listed.expect_optimal(answer);
        EXPECT_GE(answer.log_value_upper.value_or(HUGE_VAL) + listed.slack(), listed.best);
        if (answer.log_value_is_estimate || !answer.converged) continue;
        const double truth = listed.of.at(answer.assignment);
        EXPECT_NEAR(*answer.log_value, truth, 1e-10 * (1 + std::abs(truth)));
    }
    EXPECT_GE(unproved, 30);
}

TEST(MarginalMap, CasesInLanesAgreeWithBruteForce) {
    constexpr size_t kRows = 5;
    on_every_target([] {
        for (uint64_t seed = 0; seed < 60; ++seed) {
            SCOPED_TRACE(seed);
            auto [random, first_model, shared, query] = RandomQuestion(seed);
            const FactorGraph model = random.with_new_values(first_model, 0.3);
            const std::vector<VariableId> columns{0, 2};
            std::vector<int32_t> states(2 * kRows);
            for (size_t cell = 0; cell < 2 * kRows; ++cell)
                states[cell] =
                    static_cast<int32_t>(random.below(model.cardinality(columns[cell % 2]) + 1)) - 1;
            if (ListedValues(first_model, shared, {}).best == kLogZero ||
                ListedValues(model, shared, {}).best == kLogZero)
                continue;
            const CaseAnswers answers = CaseSolver(first_model, columns, shared, asking_for(query))
                                            .with_values(model)
                                            .answer(states, kRows);
            for (size_t row = 0; row < kRows; ++row) {
                const ListedValues listed(model, Cases{columns, states, kRows}.evidence(row, shared), query);
                ASSERT_EQ(answers.possible(row), listed.best > kLogZero);
                if (answers.possible(row)) listed.expect_optimal(answers.answer(model, row));
            }
        }
    });
}

TEST(MarginalMap, AGateOnManyQueriedInputsStaysExact) {
    FactorGraph model;
    model.add_variables(80, 2);
    const std::vector<VariableId> all = every_nth(model, 1);
    for (const VariableId variable : all)
        model.add_table(std::array{variable}, std::array{1.0, 2.0 + variable});
    model.add_factor(all, Potential::parity(80, 2, 1));
    std::vector<State> expected(80, 1);
    expected[0] = 0;
    EXPECT_EQ(infer(model, {}, asking_for(all, Method::exact)).assignment, expected);
}

TEST(MarginalMap, BarrenVariablesCostNothing) {
    FactorGraph model;
    model.add_variables(60, 2);
    for (VariableId root = 0; root < 60; ++root) model.add_conditional(root, {}, std::array{0.3, 0.7});
    for (VariableId a = 0; a < 60; ++a) {
        for (VariableId b = 0; b < a; ++b)
            model.add_conditional(model.add_variable(2), std::array{a, b},
                                  std::array{.1, .9, .2, .8, .3, .7, .6, .4});
    }
    for (const Method method : {Method::exact, Method::search}) {
        const Answer answer = infer(model, {}, asking_for({3, 7}, method));
        EXPECT_TRUE(answer.exact);
        EXPECT_NEAR(*answer.log_value, 2 * std::log(0.7), 1e-12);
    }
}

TEST(Relaxation, BoundsEveryAssignment) {
    size_t lossy = 0;
    for (uint64_t seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        random.zero_share = seed % 2 == 0 ? 0.03 : 0;
        FactorGraph model;
        model.add_variables(12, 2);
        for (VariableId a = 0; a < 12; ++a) {
            for (VariableId b = 0; b < a; ++b)
                model.add_table(std::array{a, b}, random.entries(4, Scale::linear));
        }
        const std::vector<VariableId> query{0, 1, 2, 3, 4, 5, 6, 7, 8};
        const Evidence none;
        const ListedValues listed(model, none, query);
        if (listed.best == kLogZero) continue;
        Budget ample(std::nullopt, 1), scant(std::nullopt, 1e-3);
        const Problem problem(model, none, query, kSearchOptions, ample);
        const auto relaxation = relax(problem, kSearchOptions, seed % 4 < 3 ? scant : ample);
        ASSERT_TRUE(relaxation);
        lossy += !relaxation->is_lossless;
        std::vector<State> states(problem.size());
        const auto queried = std::span(states).first(problem.queried.size());
        do {
            const double truth = listed.of.at(problem.assignment(states)),
                         bound = relaxation->model.log_value(queried);
            EXPECT_GE(bound + listed.slack(), truth);
            if (relaxation->is_lossless) {
                EXPECT_LE(bound, truth + listed.slack());
            }
        } while (next_assignment(queried, relaxation->model.cardinalities()));
    }
    EXPECT_GE(lossy, 10);
}

TEST(WindowAscent, ClimbsFromAPoorStartToTheOptimum) {
    for (uint64_t seed = 0; seed < 3; ++seed) {
        const FactorGraph model = exact::grid_model(9, 9, 2, seed, 1.5);
        const std::vector<VariableId> query = every_nth(model, 7);
        const Evidence none;
        Budget budget(std::nullopt, 0.2);
        const Problem problem(model, none, query, kSearchOptions, budget);
        WindowAscent ascent(problem, std::vector<State>(problem.size()), kSearchOptions, budget);
        ascent.run(budget, budget.seconds_left());
        EXPECT_NEAR(value_at(model, problem.assignment(ascent.states())),
                    *infer(model, {}, asking_for(query)).log_value, 1e-9);
    }
}

TEST(WindowAscent, SolvesSmallModelsWithZerosAndGates) {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        SCOPED_TRACE(seed);
        const auto [unused, model, evidence, query] = RandomQuestion(seed);
        const ListedValues listed(model, evidence, query);
        if (listed.best == kLogZero) continue;
        Budget budget(std::nullopt, 0.01);
        const Problem problem(model, evidence, query, kSearchOptions, budget);
        RandomStream random(seed, 0);
        WindowAscent ascent(problem, *problem.model.find_possible({}, random, budget), kSearchOptions,
                            budget);
        ascent.run(budget, budget.seconds_left());
        EXPECT_NEAR(listed.of.at(problem.assignment(ascent.states())), listed.best, listed.slack());
    }
}

TEST(MarginalMap, BeyondAConstrainedOrderTheValueIsTrueAndAboveThatOfMap) {
    const FactorGraph model = exact::grid_model(8, 40, 2, 1);
    InferOptions options = asking_for(every_nth(model, 7));
    options.work_limit = 0.2;
    const Answer answer = infer(model, {}, options);
    EXPECT_EQ(answer.method, Method::search);
    EXPECT_FALSE(answer.exact || answer.proved_optimal || answer.log_value_is_estimate ||
                 answer.why_not_exact.empty());
    EXPECT_NEAR(*answer.log_value, value_at(model, answer.assignment), 1e-9);
    EXPECT_GT(answer.gap(), 0);

    std::vector<State> part = infer(model, {}, {.task = Task::map}).assignment;
    for (VariableId variable = 0; variable < part.size(); ++variable) {
        if (variable % 7 != 0) part[variable] = kSummedOut;
    }
    EXPECT_GT(*answer.log_value, value_at(model, part) + 0.1);

    options.threads = 3;
    EXPECT_EQ(infer(model, {}, options).assignment, answer.assignment);
    options.method = Method::exact;
    EXPECT_THROW(infer(model, {}, options), LimitError);
}

TEST(MarginalMap, ASumBeyondTheLimitsIsMarkedAsAnEstimate) {
    const FactorGraph model = exact::grid_model(20, 20, 2, 2, 0.5);
    InferOptions options = asking_for({0, 210, 399});
    options.work_limit = 0.1;
    const Answer answer = infer(model, {}, options);
    EXPECT_TRUE(answer.log_value_is_estimate);
    EXPECT_FALSE(answer.gap() || answer.proved_optimal);
    const double truth = value_at(model, answer.assignment);
    EXPECT_NEAR(*answer.log_value, truth, 0.1);
    EXPECT_GE(answer.log_value_upper, truth);
}

TEST(MarginalMap, CasesBeyondOneTreeAreSearchedOneByOne) {
    const FactorGraph model = exact::grid_model(6, 60, 2, 3);
    InferOptions options = asking_for(every_nth(model, 7));
    options.work_limit = 0.03;
    const CaseAnswers answers = CaseSolver(model, {1}, {}, options).answer(std::array{0, 1}, 2);
    for (State row = 0; row < 2; ++row) {
        const Answer alone = infer(model, {{{1, row}}}, options), in_table = answers.answer(model, row);
        EXPECT_EQ(in_table.assignment, alone.assignment);
        EXPECT_EQ(in_table.gap(), alone.gap());
        EXPECT_EQ(in_table.method, Method::search);
    }
}

TEST(MarginalMap, RefusesWhatDoesNotApply) {
    const FactorGraph model = exact::grid_model(2, 2, 2, 0);
    EXPECT_REFUSED(infer(model, {}, asking_for({0}, Method::bp)), "'auto', 'exact' or 'search', not 'bp'");
    EXPECT_REFUSED(infer(model, {}, asking_for({4})), "there is no variable 4");
    EXPECT_REFUSED(infer(model, {}, {.task = Task::mmap, .samples = 1}), "not 'mmap'");
    EXPECT_REFUSED(infer(model, {}, {.method = Method::search}), "is for the tasks 'map' and 'mmap'");
    EXPECT_REFUSED(BeliefPropagation(model, Task::mmap), "does not answer the task 'mmap'");
}

}  // namespace
}  // namespace cavity::marginal_map
