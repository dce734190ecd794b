#include "cavity/exact/forest.h"

#include <benchmark/benchmark.h>

#include "cavity/graph/random_models.test.h"

namespace cavity::exact {
namespace {

/// Compiles and answers a chain, or a tree in which each variable hangs from a random earlier one.
void forest(benchmark::State& state, State states, bool is_chain, Task task) {
    const VariableId count = 4'000'000 / (states * states);
    graph::RandomModels make(1);
    FactorGraph model;
    model.add_variables(count, states);
    for (VariableId i = 1; i < count; ++i) {
        const VariableId parent = is_chain ? i - 1 : make.below(i);
        model.add_table(std::array{i}, make.entries(states, Scale::linear));
        model.add_table(std::array{parent, i}, make.entries(size_t{states} * states, Scale::linear));
    }
    for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(Forest::compile(model)->answer({}, task));
    state.counters["per variable"] = {
        1.0 * count, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}
BENCHMARK_CAPTURE(forest, binary_chain, 2, true, Task::marginals);
BENCHMARK_CAPTURE(forest, binary_chain_map, 2, true, Task::map);
BENCHMARK_CAPTURE(forest, binary_tree, 2, false, Task::marginals);
BENCHMARK_CAPTURE(forest, tree_of_16_states, 16, false, Task::marginals);

}  // namespace
}  // namespace cavity::exact
