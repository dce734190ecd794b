// Calibrates `Costs`. Each method runs alone on models of many shapes, and is named after the group of costs
// that it spends. The column `time/work` is processor time over counted work, and `limit` is the share of the
// limit that was used.
//
//     CAVITY_SECONDS=3 build/perf_infer --benchmark_filter=gibbs/
//
// The limit is 0.3 s by default. Try a longer one too, under which blocks and regions outgrow the cache.
// Names that end in `/clock` run under a time limit instead, and need a core to themselves.

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <ctime>

#include "cavity/base/error.h"

#include "cavity/exact/exact_plan.h"
#include "cavity/exact/possibility.h"
#include "cavity/infer/anytime.h"
#include "cavity/infer/budgeted_bp.h"
#include "cavity/infer/likeliest.h"
#include "cavity/infer/method_options.h"
#include "cavity/sampling/annealing.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/importance.h"

namespace cavity::inference {
namespace {

double limit_seconds() {
    const char* given = std::getenv("CAVITY_SECONDS");
    return given != nullptr ? std::stod(given) : 0.3;
}

/// Builds a model from tables whose logarithms are uniform within ±`strength`.
class RoughModel {
  public:
    RoughModel(size_t variables, State states, double strength, double share_of_zeros = 0)
        : strength_(strength), share_of_zeros_(share_of_zeros) {
        model_.add_variables(variables, states);
        for (VariableId variable = 0; variable < variables; ++variable) add({variable});
    }

    FactorGraph grid(VariableId width) {
        for (VariableId variable = 0; variable < size(); ++variable) {
            if (variable % width > 0) add({variable - 1, variable});
            if (variable >= width) add({variable - width, variable});
        }
        return std::move(model_);
    }

    FactorGraph all_pairs() {
        for (VariableId a = 0; a < size(); ++a) {
            for (VariableId b = 0; b < a; ++b) add({b, a});
        }
        return std::move(model_);
    }

    FactorGraph random(size_t factors, size_t arity) {
        while (factors-- > 0) add(scope(arity, size()));
        return std::move(model_);
    }

    /// Every variable is joined to two of the first `count`.
    FactorGraph hubs(VariableId count) {
        for (VariableId variable = count; variable < size(); ++variable) {
            for (const VariableId hub : scope(2, count)) add({hub, variable});
        }
        return std::move(model_);
    }

    /// Every variable is a noisy-OR of some of the first `causes`.
    FactorGraph noisy_ors(VariableId causes, size_t inputs) {
        for (VariableId effect = causes; effect < size(); ++effect) {
            std::vector<VariableId> variables = scope(inputs, causes);
            variables.push_back(effect);
            std::vector<double> chances(inputs);
            for (double& chance : chances) chance = 0.9 * random_.uniform();
            model_.add_factor(variables, Potential::noisy_or(chances, 0.01));
        }
        return std::move(model_);
    }

  private:
    VariableId size() const { return model_.variable_count(); }

    std::vector<VariableId> scope(size_t arity, VariableId bound) {
        std::vector<VariableId> variables;
        while (variables.size() < arity) {
            const VariableId next = random_.below(bound);
            if (std::ranges::count(variables, next) == 0) variables.push_back(next);
        }
        return variables;
    }

    /// The first entry is never zero, so some assignment is possible.
    void add(const std::vector<VariableId>& scope) {
        std::vector<double> entries(static_cast<size_t>(std::pow(model_.cardinality(0), scope.size())));
        for (double& entry : entries) {
            const bool is_zero =
                scope.size() > 1 && &entry != entries.data() && random_.uniform() < share_of_zeros_;
            entry = is_zero ? kLogZero : strength_ * (2 * random_.uniform() - 1);
        }
        model_.add_table(scope, entries, Scale::log);
    }

    double strength_, share_of_zeros_;
    RandomStream random_{1, 0};
    FactorGraph model_;
};

constexpr std::pair<const char*, FactorGraph (*)()> kModels[] = {
    {"grid", [] { return RoughModel(1600, 2, 2).grid(40); }},
    {"large_grid", [] { return RoughModel(40'000, 2, 2).grid(200); }},
    {"many_states", [] { return RoughModel(400, 24, 3).grid(20); }},
    {"extreme", [] { return RoughModel(900, 3, 400).grid(30); }},
    {"sparse", [] { return RoughModel(3000, 3, 2).random(6000, 2); }},
    {"small_sparse", [] { return RoughModel(300, 3, 2).random(1200, 2); }},
    {"large_sparse", [] { return RoughModel(20'000, 3, 2).random(50'000, 2); }},
    {"dense", [] { return RoughModel(60, 2, 1).all_pairs(); }},
    {"large_dense", [] { return RoughModel(300, 2, 0.3).all_pairs(); }},
    {"triples", [] { return RoughModel(40, 2, 0.2).random(10'000, 3); }},
    {"wide_tables", [] { return RoughModel(200, 2, 1).random(200, 9); }},
    {"hubs", [] { return RoughModel(5000, 2, 1).hubs(60); }},
    {"zeros", [] { return RoughModel(600, 4, 1, 0.15).random(900, 3); }},
    {"noisy_or", [] { return RoughModel(400, 2, 2).noisy_ors(150, 14); }},
};

using Job = void (*)(const FactorGraph&, InferOptions&, Budget&);

template <auto Run, auto Options, Task Wanted = Task::marginals>
void run(const FactorGraph& model, InferOptions& options, Budget& budget) {
    options.task = Wanted;
    Run(model, {}, Options(options), budget);
}

InferOptions unchanged(const InferOptions& options) {
    return options;
}

void anneal(const FactorGraph& model, InferOptions& options, Budget& budget) {
    const Evidence none;
    sampling::anneal_populations(sampling::SampledModel(model, none, sampler_options(options)), budget);
}

constexpr std::pair<const char*, Job> kJobs[] = {
    {"bp", run<budgeted_bp, unchanged>},
    {"max_product", run<budgeted_bp, unchanged, Task::map>},
    {"gbp", run<regions::generalised_bp, gbp_options>},
    {"mean_field", run<variational::mean_field, variational_options>},
    {"trw", run<variational::tree_reweighted, variational_options>},
    {"dual", run<variational::dual_map, variational_options, Task::map>},
    {"importance", run<sampling::importance_sampling, sampler_options>},
    {"annealing", anneal},
    {"gibbs", run<sampling::gibbs_sampling, sampler_options>},
    {"several", run<estimate, unchanged>},
    {"search", run<likeliest, unchanged, Task::map>},
};

/// The work of a junction tree is only forecast, so this charges the forecast.
void answer_exactly(const FactorGraph& model, InferOptions&, Budget& budget) {
    const ExactOptions options{.threads = 1};
    const Evidence none;
    const Query query;
    const exact::ExactPlan plan(model, none, query, options, budget);
    budget.spend(plan.cost.seconds() * Budget::kWorkPerSecond);
    exact::run_exact_plan(plan, none, options, budget);
}

void refute(const FactorGraph& model, InferOptions& options, Budget& budget) {
    exact::prove_possible(model, {}, options.exact_options(), budget);
}

/// There is one more pigeon than there are holes, which takes a search very long to see.
FactorGraph pigeons() {
    constexpr State kHoles = 14;
    FactorGraph model;
    model.add_variables(kHoles + 1, kHoles);
    for (VariableId a = 0; a <= kHoles; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{b, a}, Potential::potts(kHoles, 0, 1));
    }
    return model;
}

constexpr std::pair<const char*, FactorGraph (*)()> kNarrowModels[] = {
    {"grid", [] { return RoughModel(640, 2, 2).grid(16); }},
    {"large_grid", [] { return RoughModel(100'000, 2, 2).grid(4); }},
    {"many_states", [] { return RoughModel(120, 24, 3).grid(4); }},
    {"extreme", [] { return RoughModel(400, 3, 400).grid(10); }},
    {"dense", [] { return RoughModel(25, 2, 1).all_pairs(); }},
};

void compare_with_time(benchmark::State& state, Job job, FactorGraph (*make)(), bool by_the_clock) {
    const FactorGraph model = make();
    InferOptions options;
    options.threads = 1;
    (by_the_clock ? options.time_limit : options.work_limit) = limit_seconds();
    for ([[maybe_unused]] auto _ : state) {
        Budget budget = options.budget();
        const std::clock_t start = std::clock();
        try {
            job(model, options, budget);
        } catch (const LimitError&) {
            state.SetLabel("refused");
        }
        const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
        state.counters["limit"] = seconds / limit_seconds();
        if (!by_the_clock) state.counters["time/work"] = seconds / budget.seconds_spent();
    }
}

void add(const std::string& method, Job job, const char* shape, FactorGraph (*make)(), bool by_the_clock) {
    const std::string name = method + "/" + shape + (by_the_clock ? "/clock" : "/work");
    benchmark::RegisterBenchmark(name.c_str(), compare_with_time, job, make, by_the_clock)
        ->Iterations(1)
        ->Unit(benchmark::kMillisecond);
}

[[maybe_unused]] const bool kIsRegistered = [] {
    for (const auto& [shape, make] : kNarrowModels) add("exact", answer_exactly, shape, make, false);
    for (const bool by_the_clock : {false, true}) {
        add("refutation", refute, "pigeons", pigeons, by_the_clock);
        for (const auto& [method, job] : kJobs) {
            for (const auto& [shape, make] : kModels) add(method, job, shape, make, by_the_clock);
        }
    }
    return true;
}();

}  // namespace
}  // namespace cavity::inference
