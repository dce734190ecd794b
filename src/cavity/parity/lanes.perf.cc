#include "cavity/parity/lanes.h"

#include <benchmark/benchmark.h>

#include <random>
#include "cavity/parity/bits.h"

namespace cavity::parity {
namespace {

/// Shaped like 12 rounds of a [[144,12,12]] code: each variable has 2 to 5 checks, in two successive rounds.
TannerGraph circuit_like_graph(std::mt19937& random) {
    BinaryMatrix checks;
    for (uint32_t v = 0; v < 12 * 732; ++v) {
        Support column(2 + v % 4);
        for (uint32_t& check : column) check = 72 * (v / 732) + random() % 144;
        cancel_pairs(column);
        checks.add_column(column);
    }
    return TannerGraph(std::move(checks));
}

/// The argument is the number of lanes. An item is one edge in one lane.
void parity_sweep(benchmark::State& state, const SweepRule& rule) {
    std::mt19937 random(1);
    const TannerGraph graph = circuit_like_graph(random);
    const std::vector<float> priors(graph.variable_count(), 6);
    Lanes lanes(graph, priors, rule);
    lanes.arrange(state.range(0), state.range(0));
    std::vector<Support> syndromes(state.range(0));
    for (size_t lane = 0; lane < syndromes.size(); ++lane) {
        Support error(30);
        for (uint32_t& v : error) v = random() % graph.variable_count();
        lanes.load(lane, syndromes[lane] = graph.matrix().times(error));
    }
    for (auto _ : state) lanes.sweep();
    state.SetItemsProcessed(state.iterations() * graph.edge_count() * state.range(0));
}

constexpr SweepRule kRelayRule{.type = LlrType::int8, .units_per_nat = 2, .max_message = 24, .memory = true};
BENCHMARK_CAPTURE(parity_sweep, int8_with_memory, kRelayRule)->Arg(16)->Arg(64);
BENCHMARK_CAPTURE(parity_sweep, min_sum, SweepRule{})->Arg(4)->Arg(16);
BENCHMARK_CAPTURE(parity_sweep, min_sum_flooding, SweepRule{.schedule = SweepSchedule::flooding})->Arg(16);
BENCHMARK_CAPTURE(parity_sweep, sum_product, SweepRule{.check_rule = CheckRule::sum_product})->Arg(16);

}  // namespace
}  // namespace cavity::parity
