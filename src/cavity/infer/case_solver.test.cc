#include "cavity/infer/case_solver.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/test_models.test.h"

namespace cavity::inference {
namespace {

InferOptions within_memory(size_t bytes, Method method = Method::automatic) {
    InferOptions options;
    options.method = method;
    options.memory_limit = ByteCount{bytes};
    return options;
}

TEST(ChooseMethod, IsExactWhereThatFitsAndOtherwiseSaysWhy) {
    const FactorGraph model = exact::grid_model(14, 14, 2, 1);
    const Answer exact = infer(model);
    EXPECT_TRUE(exact.exact && exact.method == Method::exact && exact.why_not_exact.empty());

    const Answer cramped = infer(model, {}, within_memory(1 << 20));
    EXPECT_TRUE(cramped.exact && cramped.why_not_exact.empty());
    EXPECT_NEAR(*cramped.log_z, *exact.log_z, 1e-10);
    const Answer starved = infer(model, {}, within_memory(1 << 10));
    EXPECT_TRUE(!starved.exact && starved.method == Method::bp);
    EXPECT_THAT(starved.why_not_exact, testing::HasSubstr("the memory limit is 1 KiB"));
    EXPECT_REFUSED(infer(model, {}, within_memory(1 << 20, Method::exact)), "MiB of memory");

    InferOptions hurried;
    hurried.time_limit = 1e-3;
    EXPECT_FALSE(infer(model, {}, hurried).exact);
}

TEST(ChooseMethod, NeverApproximatesWhatOnlyCliquesCanGive) {
    const FactorGraph model = exact::grid_model(14, 14, 2, 1);
    InferOptions options = within_memory(1 << 20);
    options.samples = 1;
    EXPECT_REFUSED(infer(model, {}, options), "memory limit");
    options.method = Method::bp;
    EXPECT_REFUSED(infer(model, {}, options), "not 'bp'");
}

TEST(CaseSolver, AnswersEachRowByItselfWhereNoSharedTreeFits) {
    FactorGraph model = exact::grid_model(14, 14, 2, 1);
    model.add_table({{0}}, {{0, 1}});
    std::vector<VariableId> columns;
    for (VariableId variable = 0; variable < 196; variable += 3) columns.push_back(variable);
    std::vector<int32_t> states(3 * columns.size(), 1);
    std::fill_n(states.begin() + columns.size(), columns.size(), kUnobserved);
    states[2 * columns.size()] = 0;
    const Evidence shared{.likelihoods = {{1, {0.2, 0.5}}}};

    for (const Method method : {Method::automatic, Method::bp}) {
        const InferOptions options = within_memory(1 << 20, method);
        CaseSolver solver(model, columns, shared, options);
        const CaseAnswers answers = solver.answer(states, 3);
        for (size_t row = 0; row < 2; ++row) {
            const Answer expected = infer(model, Cases{columns, states, 3}.evidence(row, shared), options);
            for (size_t i = 0; i < expected.marginals.values.size(); ++i)
                ASSERT_NEAR(answers.marginals_of(row)[i], expected.marginals.values[i], 1e-12);
            EXPECT_EQ(answers.statuses[row].exact, method != Method::bp);
            EXPECT_EQ(answers.statuses[row].method, expected.method);
        }
        EXPECT_FALSE(answers.possible(2));
        EXPECT_EQ(solver.why_not_exact(), "");
    }
    CaseSolver starved(model, columns, shared, within_memory(1 << 10));
    EXPECT_EQ(starved.answer(states, 3).statuses[1].method, Method::bp);
    EXPECT_THAT(starved.why_not_exact(), testing::HasSubstr("the memory limit is 1 KiB"));
    CaseSolver exact(model, columns, shared, within_memory(1 << 20, Method::exact));
    EXPECT_REFUSED(exact.answer(states, 3), "row 2: an exact answer needs");
}

TEST(CaseSolver, ChoosesItsMethodAgainForNewValues) {
    const std::vector<int32_t> states{1, kUnobserved};
    // Flat tables need no messages, so a shared tree fits with them alone. The second shape is a forest.
    for (const auto& [rows, columns, count] : {std::tuple<size_t, size_t, State>(14, 14, 2), {1, 4, 200}}) {
        std::vector<FactorGraph> models;
        for (const double spread : {0, 1, 2, 0, 0, 1})
            models.push_back(exact::grid_model(rows, columns, count, 1, spread));
        for (const Method method : {Method::automatic, Method::bp}) {
            InferOptions options = within_memory(200'000, method);
            options.work_limit = 0.002;
            std::optional<CaseSolver> solver(std::in_place, models[0], std::vector<VariableId>{0}, Evidence(),
                                             options);
            for (const FactorGraph& model : models) {
                solver.emplace(solver->with_values(model));
                const CaseAnswers answers = solver->answer(states, 2),
                                  fresh = CaseSolver(model, {0}, {}, options).answer(states, 2);
                EXPECT_EQ(answers.marginals, fresh.marginals);
                EXPECT_EQ(answers.statuses[0].method, fresh.statuses[0].method);
                const bool is_flat = model.potential(0).values[0] == 1;
                EXPECT_EQ(answers.statuses[0].method == Method::exact, is_flat && method != Method::bp);
            }
            EXPECT_REFUSED(solver->with_values(FactorGraph()), "the number of variables is 0");
        }
    }
}

TEST(CaseSolver, GivesEachRowWhatInferWouldWithEveryMethod) {
    FactorGraph model = exact::grid_model(12, 12, 2, 1);
    model.add_table({{0}}, {{0, 1}});
    const std::vector<VariableId> columns{0, 50};
    const std::vector<int32_t> states{1, 0, 0, 1, kUnobserved, 1};
    for (const Method method : {Method::automatic, Method::gbp, Method::trw, Method::mean_field,
                                Method::importance, Method::gibbs}) {
        InferOptions options = within_memory(400 << 10, method);
        options.work_limit = 0.004;
        const CaseAnswers answers = CaseSolver(model, columns, {}, options).answer(states, 3);
        EXPECT_FALSE(answers.possible(1));
        const Answer expected = infer(model, {{{50, 1}}}, options);
        EXPECT_EQ(answers.statuses[2].method, expected.method);
        for (size_t i = 0; i < expected.marginals.values.size(); ++i)
            ASSERT_NEAR(answers.marginals_of(2)[i], expected.marginals.values[i], 1e-12) << name_of(method);
    }
}

}  // namespace
}  // namespace cavity::inference
