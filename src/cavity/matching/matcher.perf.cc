#include "cavity/matching/matcher.h"

#include <benchmark/benchmark.h>

#include "cavity/matching/lattice.test.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::matching {
namespace {

/// The arguments are the distance, the rounds, and the errors in 1,000 columns. An item is one event.
void match_lattice(benchmark::State& state) {
    std::mt19937 random(1);
    const BinaryMatrix checks = periodic_lattice(state.range(0), state.range(1));
    std::vector<float> weights(checks.column_count());
    for (float& weight : weights) weight = std::uniform_real_distribution<float>(4, 6)(random);
    // There are too many shots for the processor to learn their branches.
    std::vector<Support> shots(1 + 20'000'000 / weights.size());
    for (Support& shot : shots)
        shot = checks.times(parity::random_support(random, weights.size(), 1e-3 * state.range(2)));

    const MatchingGraph graph(checks);
    Matcher matcher(graph, weights);
    Support correction;
    size_t solved = 0, events = 0;
    for (auto _ : state) {
        const Support& shot = shots[solved++ % shots.size()];
        matcher.solve(shot, {}, correction, [] {});
        events += shot.size();
    }
    state.SetItemsProcessed(events);
}

BENCHMARK(match_lattice)->ArgsProduct({{5, 17}, {17, 1000}, {2, 10}});

}  // namespace
}  // namespace cavity::matching
