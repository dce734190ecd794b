// Seeded random models go through every method and task on every vector target, against brute force.
//
// CAVITY_RANDOM_MODELS sets how many, and CAVITY_FIRST_MODEL the first seed.

#include <fmt/format.h>

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/infer/anytime.h"
#include "cavity/infer/case_solver.h"
#include "cavity/infer/likeliest.h"
#include "cavity/sampling/annealing.h"

namespace cavity::inference {
namespace {

FactorGraph random_network(graph::RandomModels& random) {
    FactorGraph model;
    for (VariableId child = 0; child < 7; ++child) {
        const State states = random.below(4) == 0 ? 3 : 2;
        model.add_variable(states);
        std::vector<VariableId> parents;
        std::vector<double> rows;
        size_t row_count = 1;
        for (VariableId parent = 0; parent < child && parents.size() < 3; ++parent) {
            if (random.below(child + 1) >= 3) continue;
            parents.push_back(parent);
            row_count *= model.cardinality(parent);
        }
        while (rows.size() < row_count * states) {
            std::vector<double> row = random.entries(states, Scale::linear);
            if (std::isnormal(graph::normalise_row(row))) rows.insert(rows.end(), row.begin(), row.end());
        }
        model.add_conditional(child, parents, rows);
    }
    return model;
}

/// Binary variables, each in some of these factors.
FactorGraph random_binary(graph::RandomModels& random, size_t variables, std::span<const size_t> arities) {
    FactorGraph model;
    model.add_variables(variables, 2);
    for (const size_t arity : arities) {
        std::vector<VariableId> scope;
        for (VariableId variable = 0; variable < variables; ++variable) {
            if (random.below(variables - variable) < arity - scope.size()) scope.push_back(variable);
        }
        random.add_factor(model, scope);
    }
    return model;
}

/// Two layers, each variable of one joined to all of the other: wide enough for conditioning to save memory.
FactorGraph random_layers(graph::RandomModels& random) {
    FactorGraph model;
    model.add_variables(6, 4);
    for (VariableId pair = 0; pair < 9; ++pair)
        model.add_factor(std::array{pair / 3, 3 + pair % 3}, random.potential(PotentialKind::table, {4, 4}));
    return model;
}

FactorGraph random_shape(graph::RandomModels& random) {
    const size_t shape = random.below(32);
    // The first factor is too large to be left whole by any method.
    if (shape == 0) return random_binary(random, 11, std::array<size_t, 7>{11, 3, 2, 2, 1, 1, 1});
    if (shape < 4) return random_binary(random, 8, std::array<size_t, 8>{7, 6, 3, 2, 2, 1, 1, 1});
    if (shape < 8) return random_binary(random, 6, std::vector<size_t>(10, 2));
    if (shape < 12) return random_network(random);
    if (shape < 15) return random.forest(1 + random.below(6));
    return random.loopy(3 + random.below(4), 1 + random.below(6));
}

/// One model with its evidence and its true answers.
class Trial {
  public:
    explicit Trial(uint64_t seed) : seed_(seed), random_(seed) {
        random_.zero_share = std::array{0.0, 0.0, 0.03, 0.15}[random_.below(4)];
        random_.spread = std::array{0.5, 2.0, 2.0, 8.0, 50.0, 300.0, 745.0, 3000.0}[random_.below(8)];
        // Most constraints drawn at random contradict each other, and one such model in eight is enough.
        const bool may_be_impossible = random_.below(8) == 0;
        do {
            model_ = has_layers_ ? random_layers(random_) : random_shape(random_);
            evidence_ = random_.evidence(model_);
            truth_ = graph::brute_force(model_, evidence_);
        } while (!is_possible() && !may_be_impossible);
        slack_ = 1e-13 * (100 + random_.spread * model_.factor_count());
    }

    void run_every_method(std::map<std::string, size_t>& outcomes) {
        outcomes_ = &outcomes;
        for (const Task task : {Task::marginals, Task::log_z, Task::map}) {
            run_exact_methods(task);
            run_approximations(task);
        }
    }

  private:
    bool is_possible() const { return *truth_.log_z > kLogZero; }
    double log_value(std::span<const State> assignment) const {
        return model_.log_value(assignment) + evidence_.log_value(assignment);
    }
    VariableId any_variable() { return random_.below(model_.variable_count()); }

    InferOptions options_for(Task task, Method method) const {
        InferOptions options;
        options.task = task;
        options.method = method;
        options.seed = seed_;
        options.threads = 1;
        return options;
    }

    void run_exact_methods(Task task) {
        run(options_for(task, Method::automatic), "plain");

        InferOptions more = options_for(task, Method::exact);
        if (task == Task::map) more.best = 3;
        if (task == Task::log_z) more.samples = 2;
        if (task == Task::marginals) more.query = {any_variable()};
        more.factor_beliefs = task == Task::marginals && random_.below(2) == 0;
        run(more, "with more results");

        if (is_possible() && has_layers_) {
            InferOptions cramped = options_for(task, Method::automatic);
            const double bytes = forecast_exact(model_, evidence_, {task}).cost->bytes;
            cramped.memory_limit = ByteCount{static_cast<size_t>(bytes * (1 - 0.3 * random_.uniform()))};
            cramped.work_limit = 1e-3;
            run(cramped, "in less memory than one tree");
        }

        const InferOptions one_case = options_for(task, Method::exact);
        judge(one_case, "as a case", [&] {
            Evidence shared{.likelihoods = evidence_.likelihoods};
            std::vector<VariableId> columns;
            std::vector<int32_t> states;
            for (const auto& [variable, state] : evidence_.observations) {
                columns.push_back(variable);
                states.push_back(static_cast<int32_t>(state));
            }
            const CaseAnswers answers = CaseSolver(model_, columns, shared, one_case).answer(states, 1);
            if (!answers.possible(0)) evidence_.fail_as_impossible();
            return answers.answer(model_, 0);
        });
    }

    /// Budgets are tiny, so that the methods stop at any point and cannot afford to be exact.
    void run_approximations(Task task) {
        const auto on_a_budget = [&](Method method) {
            InferOptions options = options_for(task, method);
            options.work_limit = std::array{1e-6, 1e-5, 2e-5, 6e-5}[random_.below(4)];
            if (method == Method::gibbs && random_.below(12) == 0) options.work_limit = 1.5e-3;
            options.max_iter = std::array{1, 2, 5, 30}[random_.below(4)];
            options.schedule = static_cast<Schedule>(random_.below(names_of(Schedule()).size()));
            options.precision = static_cast<Precision>(random_.below(names_of(Precision()).size()));
            return options;
        };
        run(on_a_budget(Method::bp));
        run(on_a_budget(Method::trw));
        if (task != Task::map) {
            InferOptions gbp = on_a_budget(Method::gbp);
            gbp.region_kind = std::array{RegionKind::automatic, RegionKind::join_graph, RegionKind::loops,
                                         RegionKind::bethe}[random_.below(4)];
            gbp.region_solver = static_cast<RegionSolver>(random_.below(names_of(RegionSolver()).size()));
            if (gbp.region_kind == RegionKind::join_graph) gbp.region_entries = 4 << random_.below(8);
            if (gbp.region_kind == RegionKind::automatic && random_.below(2) == 0) {
                for (size_t i = 0; i < 3; ++i)
                    gbp.regions.push_back({any_variable(), any_variable(), any_variable()});
            }
            run(gbp);
            run(on_a_budget(Method::mean_field));
            run(on_a_budget(Method::importance));
        }
        if (task == Task::marginals) run(on_a_budget(Method::gibbs));
        if (task == Task::marginals && random_.below(32) == 0) {
            InferOptions annealed = options_for(task, Method::importance);
            annealed.work_limit = 2e-3;
            judge(annealed, "annealed", [&] {
                Budget budget = annealed.budget();
                Answer answer = sampling::anneal_populations(
                    sampling::SampledModel(model_, evidence_, sampler_options(annealed)), budget);
                if (!answer.log_z) throw LimitError("no draw had positive weight");
                return answer;
            });
        }

        const InferOptions anytime = on_a_budget(Method::automatic);
        judge(anytime, "beyond exact", [&] {
            Budget budget = anytime.budget();
            return (anytime.task == Task::map ? likeliest : estimate)(model_, evidence_, anytime, budget);
        });
    }

    void run(const InferOptions& options, std::string_view variant = "") {
        judge(options, variant, [&] { return infer(model_, evidence_, options); });
    }

    void judge(const InferOptions& options, std::string_view variant, FunctionRef<Answer()> method) {
        SCOPED_TRACE(fmt::format("model {}: {} by {} {}", seed_, name_of(options.task),
                                 name_of(options.method), variant));
        const char* outcome = "refused";
        try {
            const Answer answer = method();
            outcome = answer.exact ? "exact" : answer.converged ? "converged" : "unconverged";
            if (answer.details.starts_with("conditioning")) outcome = "conditioned";
            check_labels(options, answer);
            options.task == Task::map ? check_assignment(answer) : check_log_z(options, answer);
            if (options.task == Task::marginals) check_marginals(options, answer);
            check_listed_assignments(options, answer);
        } catch (const ImpossibleEvidence&) {
            EXPECT_FALSE(is_possible());
            outcome = "impossible";
        } catch (const LimitError& error) {
            EXPECT_THAT(error.what(), testing::ContainsRegex("positive weight|too slow"));
            EXPECT_TRUE(options.method == Method::importance || options.method == Method::gibbs);
        }
        ++(*outcomes_)[fmt::format("{}-{}", name_of(options.method), outcome)];
    }

    void check_labels(const InferOptions& options, const Answer& answer) const {
        EXPECT_NE(answer.method, Method::automatic);
        EXPECT_TRUE(options.method == Method::automatic || answer.method == options.method);
        EXPECT_TRUE(answer.exact || options.has_limit());
        EXPECT_TRUE(!answer.exact || (answer.converged && is_possible()));
        for (const auto& figure : {answer.log_z_standard_error, answer.effective_samples, answer.r_hat})
            EXPECT_GE(figure.value_or(0), 0);
        EXPECT_TRUE(std::ranges::none_of(answer.residuals, [](double x) { return std::isnan(x); }));
    }

    void check_log_z(const InferOptions& options, const Answer& answer) const {
        const double lower = answer.log_z_lower.value_or(kLogZero);
        const double upper = answer.log_z_upper.value_or(HUGE_VAL);
        EXPECT_LE(lower, *truth_.log_z);
        EXPECT_GE(upper, *truth_.log_z);
        if (options.method == Method::gibbs && !answer.log_z) return;
        ASSERT_TRUE(answer.log_z);
        if (options.method == Method::automatic && std::isnan(*answer.log_z)) {
            EXPECT_TRUE(answer.log_z_upper && !answer.exact &&
                        !(answer.converged && options.task == Task::log_z));
            return;
        }
        EXPECT_TRUE(lower <= *answer.log_z && *answer.log_z <= upper) << *answer.log_z;
        EXPECT_TRUE(std::isfinite(*answer.log_z) || (*answer.log_z < 0 && !answer.converged));
        if (answer.exact) {
            EXPECT_NEAR(*answer.log_z, *truth_.log_z, slack_);
        }
        if (answer.free_energy) {
            EXPECT_NEAR(answer.free_energy->entropy - answer.free_energy->energy, *truth_.log_z,
                        100 * slack_);
        }
    }

    void check_marginals(const InferOptions& options, const Answer& answer) const {
        ASSERT_EQ(answer.marginals.size(), model_.variable_count());
        const bool is_sampled = answer.converged && answer.standard_errors.size() > 0;
        for (const VariableId variable : options.as_query().variables_or_all(model_)) {
            const auto row = answer.marginals[variable];
            ASSERT_EQ(row.size(), model_.cardinality(variable));
            ASSERT_NEAR(std::reduce(row.begin(), row.end()), 1, answer.exact ? slack_ : 1e-6);
            ASSERT_GE(std::ranges::min(row), 0);
            for (State state = 0; (answer.exact || is_sampled) && state < row.size(); ++state) {
                ASSERT_TRUE(is_possible());
                ASSERT_NEAR(row[state], truth_.marginals[variable][state],
                            answer.exact ? slack_ : 0.01 + 10 * answer.standard_errors[variable][state]);
            }
            for (const auto& seen : evidence_.observations) {
                if (seen.variable != variable) continue;
                EXPECT_EQ(row[seen.state], 1);
            }
        }
        EXPECT_TRUE(std::ranges::all_of(answer.standard_errors.values, [](double x) { return x >= 0; }));
    }

    void check_assignment(const Answer& answer) const {
        ASSERT_EQ(answer.assignment.size(), model_.variable_count());
        const double value = log_value(answer.assignment);
        EXPECT_TRUE(*answer.log_value == value || std::abs(*answer.log_value - value) < slack_);
        EXPECT_TRUE(value > kLogZero || !(answer.converged || answer.proved_optimal));
        EXPECT_GE(answer.log_value_upper.value_or(HUGE_VAL), *truth_.log_value);
        if (answer.exact || answer.proved_optimal) {
            EXPECT_NEAR(value, *truth_.log_value, answer.exact ? slack_ : 1000 * slack_);
        }
    }

    void check_listed_assignments(const InferOptions& options, const Answer& answer) const {
        const size_t size = model_.variable_count();
        ASSERT_EQ(answer.samples.size(), options.samples * size);
        for (size_t i = 0; i < options.samples; ++i)
            EXPECT_GT(log_value(std::span(answer.samples).subspan(i * size, size)), *truth_.log_z - 40);
        for (size_t i = 0; i < answer.best_log_values.size(); ++i) {
            EXPECT_NEAR(log_value(std::span(answer.best_assignments).subspan(i * size, size)),
                        answer.best_log_values[i], slack_);
        }
    }

    uint64_t seed_;
    graph::RandomModels random_;
    bool has_layers_ = random_.below(32) == 0;
    FactorGraph model_;
    Evidence evidence_;
    Answer truth_;
    double slack_;  ///< For the rounding of a sum of logarithms.
    std::map<std::string, size_t>* outcomes_ = nullptr;
};

uint64_t from_environment(const char* name, uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : otherwise;
}

TEST(EveryMethod, AgreesWithBruteForceOnRandomModels) {
    const uint64_t first = from_environment("CAVITY_FIRST_MODEL", 0);
    const uint64_t count = from_environment("CAVITY_RANDOM_MODELS", 200);
    std::map<std::string, size_t> outcomes;
    for (uint64_t seed = first; seed < first + count; ++seed) {
        Trial trial(seed);
        on_every_target([&] { trial.run_every_method(outcomes); });
    }
    for (const auto& [outcome, runs] : outcomes) RecordProperty(outcome, std::to_string(runs));
    if (count < 200) return;
    for (const char* outcome :
         {"auto-exact", "exact-impossible", "bp-converged", "gbp-converged", "trw-converged",
          "mean-field-converged", "importance-unconverged", "gibbs-converged"})
        EXPECT_GT(outcomes[outcome], 0) << outcome;
}

TEST(EveryMethod, GibbsChainsFrozenOnOnePeakDoNotClaimToHaveMixed) {
    std::map<std::string, size_t> outcomes;
    for (const uint64_t seed : {31502, 77617, 89538}) {
        Trial trial(seed);
        on_every_target([&] { trial.run_every_method(outcomes); });
    }
    EXPECT_GT(outcomes["gibbs-unconverged"], 0);
}

}  // namespace
}  // namespace cavity::inference
