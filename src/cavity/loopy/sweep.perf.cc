#include <benchmark/benchmark.h>

#include <filesystem>

#include "cavity/graph/random_models.test.h"
#include "cavity/io/model_file.h"
#include "cavity/loopy/loopy_run.h"

namespace cavity::loopy {
namespace {

FactorGraph pairwise_model(VariableId side, State states, bool grid, PotentialKind kind) {
    graph::RandomModels make(1);
    FactorGraph model;
    const VariableId count = side * side;
    model.add_variables(count, states);
    const auto couple = [&](VariableId i, VariableId j) {
        if (!grid) j = (i + 1 + make.below(count - 1)) % count;
        model.add_table(std::array{i, j},
                        make.potential(kind, {states, states}).view().to_table(Scale::linear));
    };
    for (VariableId i = 0; i < count; ++i) {
        model.add_table(std::array{i}, make.entries(states, Scale::linear));
        if (i % side + 1 < side) couple(i, i + 1);
        if (i + side < count) couple(i, i + side);
    }
    return model;
}

void count_messages(benchmark::State& state, size_t messages) {
    state.counters["per message"] = {
        1.0 * messages, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void time_sweeps(benchmark::State& state, const FactorGraph& model) {
    const LoopyPlan plan(model);
    Messages messages(plan, Schedule::flooding, Reduction::sum, 1);
    messages.start({}, Precision::float32);
    for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(messages.sweep(0, 0));
    count_messages(state, messages.layout().message_count);
    state.SetLabel(names_of(Precision{})[static_cast<size_t>(messages.precision())]);
}

void sweep(benchmark::State& state, VariableId side, State states, bool grid, PotentialKind kind) {
    time_sweeps(state, pairwise_model(side, states, grid, kind));
}
BENCHMARK_CAPTURE(sweep, ising_grid, 256, 2, true, PotentialKind::potts);
BENCHMARK_CAPTURE(sweep, ising_large_grid, 1024, 2, true, PotentialKind::potts);
BENCHMARK_CAPTURE(sweep, ising_random, 256, 2, false, PotentialKind::potts);
BENCHMARK_CAPTURE(sweep, potts16_grid, 128, 16, true, PotentialKind::potts);
BENCHMARK_CAPTURE(sweep, potts16_random, 128, 16, false, PotentialKind::potts);
BENCHMARK_CAPTURE(sweep, table5_random, 128, 5, false, PotentialKind::table);

void sweep_file(benchmark::State& state, const std::string& name) {
    const std::string path = CAVITY_SOURCE_DIR "/../shared/data/pgm/uai/" + name;
    if (!std::filesystem::exists(path)) return state.SkipWithError("no ../shared/data beside the project");
    time_sweeps(state, load_model(path));
}
BENCHMARK_CAPTURE(sweep_file, Grids_15, "Grids_15.uai");
BENCHMARK_CAPTURE(sweep_file, DBN_11, "DBN_11.uai");
BENCHMARK_CAPTURE(sweep_file, Promedus_11, "Promedus_11.uai");
BENCHMARK_CAPTURE(sweep_file, linkage_16, "linkage_16.uai");
BENCHMARK_CAPTURE(sweep_file, ObjectDetection_11, "ObjectDetection_11.uai.gz");

/// Everything around the sweeps: compiling, one sweep, and reading out the beliefs.
void compile_and_read(benchmark::State& state, VariableId side, State states) {
    const FactorGraph model = pairwise_model(side, states, true, PotentialKind::potts);
    for ([[maybe_unused]] auto _ : state) {
        const LoopyPlan plan(model);
        benchmark::DoNotOptimize(LoopyRun(plan, Task::marginals, {.max_iter = 1, .threads = 1}).answer({}));
    }
    count_messages(state, model.edge_count() - model.variable_count());
}
BENCHMARK_CAPTURE(compile_and_read, ising_grid, 512, 2);
BENCHMARK_CAPTURE(compile_and_read, potts16_grid, 128, 16);

}  // namespace
}  // namespace cavity::loopy
