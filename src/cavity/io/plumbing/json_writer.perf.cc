#include "cavity/io/plumbing/json_writer.h"

#include <benchmark/benchmark.h>

namespace cavity::io {
namespace {

void write_binary_marginals(benchmark::State& state) {
    constexpr int kVariables = 1'000'000;
    for ([[maybe_unused]] auto _ : state) {
        Output out("/dev/null");
        JsonWriter json(out);
        json.begin_object();
        for (int variable = 0; variable < kVariables; ++variable) {
            const double p = (variable + 0.5) / (kVariables + 3);
            json.key(std::to_string(variable)).begin_object().field("0", p).field("1", 1 - p).end_object();
        }
        json.end_object();
        out.commit();
    }
    state.SetItemsProcessed(state.iterations() * kVariables);
}

BENCHMARK(write_binary_marginals);

}  // namespace
}  // namespace cavity::io
