#include "cavity/pairwise/solve.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/brute_force.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/pairwise/expansion.h"

namespace cavity::pairwise {
namespace {

using enum PotentialKind;

Answer solved(const FactorGraph& model, const Evidence& evidence, const FieldOptions& options) {
    Budget budget(std::nullopt, 10);
    return solve(Field::compile(model, budget).value(), evidence, options, budget).answer;
}

Potential any_pair(graph::RandomModels& random, State first, State second) {
    const std::array kinds{table, potts, truncated_linear, truncated_quadratic};
    const Potential potential =
        random.potential(first == second ? kinds[random.below(4)] : table, {first, second});
    return random.below(3) != 0
               ? potential
               : Potential::table({first, second}, potential.view().to_table(Scale::log), Scale::log);
}

/// A tree, and then some more edges.
FactorGraph random_field(graph::RandomModels& random, size_t variables, State states, size_t more_edges) {
    FactorGraph model;
    const auto join = [&](VariableId a, VariableId b) {
        if (random.below(2) == 0) std::swap(a, b);
        model.add_factor(std::array{a, b}, any_pair(random, model.cardinality(a), model.cardinality(b)));
    };
    for (VariableId variable = 0; variable < variables; ++variable) {
        model.add_variable(random.below(6) == 0 ? (states + 1) / 2 : states);
        for (size_t count = random.below(3); count > 0; --count)
            model.add_factor(std::array{variable}, random.potential(table, {model.cardinality(variable)}));
        if (variable > 0 && random.below(16) != 0) join(random.below(variable), variable);
    }
    for (; more_edges > 0; --more_edges) {
        const VariableId variable = 1 + random.below(variables - 1);
        join(random.below(variable), variable);
    }
    return model;
}

/// Viterbi's recursion, for a model in which each variable has at most one edge to an earlier one.
double best_on_a_forest(const FactorGraph& model) {
    RaggedArray best(model.cardinalities(), 0);
    std::vector<bool> has_parent(model.variable_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        for (State x = 0; scope.size() == 1 && x < model.cardinality(scope[0]); ++x)
            best[scope[0]][x] += model.potential(factor).at({&x, 1}, Scale::log);
    }
    for (FactorId factor = model.factor_count(); factor-- > 0;) {
        const auto scope = model.scope(factor);
        if (scope.size() == 1) continue;
        const auto [parent, child] = std::minmax(scope[0], scope[1]);
        has_parent[child] = true;
        for (State x = 0; x < model.cardinality(parent); ++x) {
            double message = kLogZero;
            for (State y = 0; y < model.cardinality(child); ++y) {
                const std::array pair = scope[0] == parent ? std::array{x, y} : std::array{y, x};
                message = std::max(message, best[child][y] + model.potential(factor).at(pair, Scale::log));
            }
            best[parent][x] += message;
        }
    }
    double sum = 0;
    for (VariableId root = 0; root < best.size(); ++root)
        sum += has_parent[root] ? 0 : std::ranges::max(best[root]);
    return sum;
}

/// A noisy picture of stripes under a truncated linear cost, with every logarithm multiplied by `scale`.
FactorGraph striped_image(VariableId rows, VariableId columns, State states, double scale = 1) {
    graph::RandomModels random(rows);
    FactorGraph model;
    model.add_variables(size_t{rows} * columns, states);
    const PotentialId smooth =
        model.add_potential(Potential::truncated_linear(states, 0.5 * scale, 1.25 * scale));
    std::vector<double> logs(states);
    for (VariableId pixel = 0; pixel < rows * columns; ++pixel) {
        for (State x = 0; x < states; ++x)
            logs[x] = scale * (2 * random.uniform() + (x == pixel % columns / 9 % states));
        model.add_table(std::array{pixel}, logs, Scale::log);
        if (pixel % columns != 0) model.add_factor(std::array{pixel - 1, pixel}, smooth);
        if (pixel >= columns) model.add_factor(std::array{pixel - columns, pixel}, smooth);
    }
    return model;
}

TEST(PairCost, RecognisesTablesThatHaveAQuickerRule) {
    const auto kind_of_table = [](const Potential& potential, double nudge = 0) {
        std::vector<double> entries = potential.view().to_table(Scale::linear);
        for (double& entry : entries) entry *= 3;
        entries[2] += nudge;
        PotentialPool pool;
        return PairCost::of(pool, pool.add(Potential::table({6, 6}, entries))).value().kind;
    };
    EXPECT_EQ(kind_of_table(Potential::potts(6, 1, 2)), potts);
    EXPECT_EQ(kind_of_table(Potential::truncated_linear(6, 0.3, 1)), truncated_linear);
    EXPECT_EQ(kind_of_table(Potential::truncated_quadratic(6, 0.3, 4)), truncated_quadratic);
    EXPECT_EQ(kind_of_table(Potential::truncated_linear(6, 0.3, 1), 1e-9), table);
}

TEST(Field, LeavesOtherModelsAlone) {
    Budget budget(std::nullopt, 1);
    for (const Potential& potential : {Potential::parity(2, 1000), Potential::logical_or(2)}) {
        FactorGraph model;
        model.add_variables(3, potential.view().shape[0]);
        const std::array<VariableId, 3> all{0, 1, 2};
        model.add_factor(std::span(all).first(potential.view().arity()), potential);
        EXPECT_FALSE(Field::compile(model, budget));
    }
}

TEST(Field, BoundsTheBestAssignmentAtAnyScale) {
    on_every_target([] {
        size_t missed = 0, proved = 0;
        for (uint64_t seed = 0; seed < 200; ++seed) {
            SCOPED_TRACE(seed);
            graph::RandomModels random(seed);
            random.spread = std::array{1e-3, 1.0, 30.0, 600.0}[seed % 4];
            random.zero_share = seed % 5 == 0 ? 0.1 : 0;
            const FactorGraph model = random_field(random, 6, 2 + random.below(3), random.below(8));
            const Evidence evidence = random.evidence(model);
            const double best = *graph::brute_force(model, evidence).log_value;
            if (best == kLogZero) continue;
            const Answer answer =
                solved(model, evidence, {.tol = 1e-12, .most_sweeps = seed % 8 == 7 ? 1U : 200U});
            const bool is_best = *answer.log_value >= best - 1e-9 * (1 + random.spread);
            EXPECT_GE(*answer.log_value_upper, best);
            EXPECT_EQ(*answer.log_value,
                      model.log_value(answer.assignment) + evidence.log_value(answer.assignment));
            EXPECT_TRUE(is_best || !answer.proved_optimal);
            missed += !is_best && answer.iterations > 1;
            proved += answer.proved_optimal;
        }
        EXPECT_LT(missed, 10);
        EXPECT_GT(proved, 120);
    });
}

TEST(Field, ProvesForestsWithRowsOfEveryLength) {
    on_every_target([] {
        for (const State states : {2, 3, 5, 8, 11, 16, 17, 40}) {
            SCOPED_TRACE(states);
            graph::RandomModels random(states);
            const FactorGraph model = random_field(random, 80, states, 0);
            const Answer answer = solved(model, {}, {.tol = 1e-14});
            EXPECT_NEAR(*answer.log_value, best_on_a_forest(model), 1e-9);
            EXPECT_GE(*answer.log_value_upper, best_on_a_forest(model));
            EXPECT_TRUE(answer.proved_optimal);
        }
    });
}

/// A metric field with random strengths, most of whose nodes have no term of their own.
FactorGraph scribbled_field(graph::RandomModels& random, size_t variables, State states, double scale) {
    FactorGraph model;
    model.add_variables(variables, states);
    for (VariableId variable = 0; variable < variables; ++variable) {
        std::vector<double> logs(states);
        for (double& entry : logs) entry = 8 * scale * random.uniform();
        if (random.below(2) == 0) model.add_table(std::array{variable}, logs, Scale::log);
        for (size_t count = variable == 0 ? 0 : 3; count > 0; --count) {
            const std::array ends{static_cast<VariableId>(random.below(variable)), variable};
            const double cost = scale * random.uniform(), lean = scale * random.uniform();
            if (states == 2)
                model.add_table(ends, std::array{0.0, lean - cost, -cost - lean, 0.0}, Scale::log);
            else
                model.add_factor(ends, Potential::truncated_linear(states, cost, 1.5 * cost));
        }
    }
    return model;
}

TEST(Expansion, IsTheBestOfAllWaysToTakeAnOffer) {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        graph::RandomModels random(seed);
        const FactorGraph model = scribbled_field(random, 11, 2 + seed % 3, 1);
        Budget budget(std::nullopt, 1);
        const Field field = Field::compile(model, budget).value();
        ASSERT_TRUE(field.is_metric);
        const FieldValues<double> values(field, {}, 1, budget);
        std::vector<State> states(field.size());
        for (State& state : states) state = random.below(field.states);
        const State offer = random.below(field.states);
        double best = kLogZero;
        for (uint32_t takers = 0; takers < 1 << 11; ++takers) {
            std::vector<State> moved = states;
            for (Node node = 0; node < 11; ++node)
                moved[node] = (takers >> node & 1) != 0 ? offer : moved[node];
            best = std::max(best, values.log_weight(moved));
        }
        MinCut cut(field);
        EXPECT_NEAR(expand(values, offer, states, cut, budget).value(), best, 1e-12) << seed;
        EXPECT_NEAR(values.log_weight(states), best, 1e-12) << seed;
    }
}

TEST(Field, ProvesNothingFalseInTinyUnits) {
    for (uint64_t seed = 0; seed < 40; ++seed) {
        graph::RandomModels random(seed);
        const FactorGraph model = scribbled_field(random, 8, 2 + seed % 2, 1e-40);
        const Answer answer = solved(model, {}, {.tol = 1e-60, .most_sweeps = 1, .gap_worth_cuts = 0});
        EXPECT_TRUE(answer.proved_optimal || seed % 2 == 1);
        EXPECT_TRUE(!answer.proved_optimal ||
                    *answer.log_value > *graph::brute_force(model).log_value - 1e-50);
    }
}

TEST(Field, EndsNearItsBoundWhateverTheThreadsAndUnits) {
    const FactorGraph model = striped_image(56, 600, 64);
    Budget budget(std::nullopt, 1);
    ASSERT_EQ(Field::compile(model, budget).value().order.segment_starts.size(), 3);
    const Answer answer = solved(model, {}, {.negligible_share = 5e-3, .threads = 1});
    EXPECT_TRUE(answer.converged);
    EXPECT_LT(*answer.gap(), 0.01 * model.variable_count());
    const Answer shared = solved(model, {}, {.negligible_share = 5e-3, .threads = 2});
    EXPECT_EQ(shared.assignment, answer.assignment);
    EXPECT_EQ(shared.log_value_upper, answer.log_value_upper);
    EXPECT_EQ(solved(striped_image(56, 600, 64, 0x1p200), {}, {.negligible_share = 5e-3}).assignment,
              answer.assignment);
}

TEST(Field, WidensWhereAHugeCostWouldDrownTheRest) {
    FactorGraph model = striped_image(12, 30, 4);
    const Evidence evidence{{{0, 3}}};
    const Answer plain = solved(model, {{{0, 3}, {1, 3}, {2, 3}}}, {.tol = 1e-9});
    for (const VariableId pixel : {1, 2})
        model.add_factor(std::array{pixel - 1, pixel}, Potential::potts(4, 0, -1e9, Scale::log));
    const Answer tied = solved(model, evidence, {.tol = 1e-9});
    EXPECT_NEAR(*tied.log_value, *plain.log_value, *plain.gap() + 1e-3);
    EXPECT_LT(*tied.gap(), *plain.gap() + 0.1);
}

}  // namespace
}  // namespace cavity::pairwise
