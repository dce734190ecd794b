#include "cavity/exact/exact_answer.h"

#include <benchmark/benchmark.h>

#include "cavity/exact/junction_tree.h"
#include "cavity/exact/test_models.test.h"

namespace cavity::exact {
namespace {

/// Arguments: the side of a square grid, and the states of each variable.
void grid_marginals(benchmark::State& state) {
    const FactorGraph model = grid_model(state.range(0), state.range(0), state.range(1), 1);
    for (auto _ : state) benchmark::DoNotOptimize(exact_answer(model, {}, {}, {.threads = 1}));
    state.counters["operations"] = {forecast_exact(model, {}, {}).cost->operations,
                                    benchmark::Counter::kIsIterationInvariantRate};
}
BENCHMARK(grid_marginals)->Args({6, 2})->Args({16, 2})->Args({10, 3})->Args({4, 21});

void grid_cases(benchmark::State& state) {
    constexpr size_t kRows = 1024;
    const FactorGraph model = grid_model(state.range(0), state.range(0), state.range(1), 1);
    const JunctionTree tree(model, {0, 5});
    const std::vector<int32_t> states(2 * kRows, 1);
    for (auto _ : state) benchmark::DoNotOptimize(tree.query_batch(states, kRows, 1));
    state.counters["rows"] = {kRows, benchmark::Counter::kIsIterationInvariantRate};
}
BENCHMARK(grid_cases)->Args({4, 2})->Args({4, 4});

}  // namespace
}  // namespace cavity::exact
