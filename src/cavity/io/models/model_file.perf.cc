#include "cavity/io/model_file.h"

#include <benchmark/benchmark.h>

#include <cmath>
#include <random>

namespace cavity::io {
namespace {

/// A network in which each variable's parents are the ones before it. Probabilities have `digits` decimals.
FactorGraph banded_network(size_t variables, State states, size_t parents, int digits) {
    std::mt19937_64 random(1);
    const auto unit = static_cast<uint64_t>(std::pow(10, digits));
    FactorGraph model;
    for (VariableId child = 0; child < variables; ++child) {
        model.add_variable(states);
        std::vector<VariableId> scope;
        for (size_t back = std::min<size_t>(parents, child) + 1; back-- > 0;) scope.push_back(child - back);
        std::vector<double> table(static_cast<size_t>(std::pow(states, scope.size())));
        uint64_t left = 0;
        for (size_t i = 0; i < table.size(); ++i) {
            if (i % states == 0) left = unit;
            const uint64_t share = (i + 1) % states == 0 ? left : random() % (left / 2 + 1);
            left -= share;
            table[i] = static_cast<double>(share) / static_cast<double>(unit);
        }
        model.mark_conditional(model.add_table(scope, table));
    }
    return model;
}

void parse(benchmark::State& state, ModelFormat format, size_t variables, State states, size_t parents,
           int digits) {
    std::string text;
    Output out(&text);
    write_model(banded_network(variables, states, parents, digits), out, format);
    out.commit();
    for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(parse_model(text, format));
    state.SetBytesProcessed(state.iterations() * text.size());
}

BENCHMARK_CAPTURE(parse, uai_small_tables_1_digit, ModelFormat::uai, 300'000, 2, 1, 1);
BENCHMARK_CAPTURE(parse, uai_small_tables_6_digits, ModelFormat::uai, 300'000, 2, 1, 6);
BENCHMARK_CAPTURE(parse, uai_small_tables_17_digits, ModelFormat::uai, 300'000, 2, 1, 17);
BENCHMARK_CAPTURE(parse, uai_large_tables_6_digits, ModelFormat::uai, 300, 8, 3, 6);
BENCHMARK_CAPTURE(parse, bif, ModelFormat::bif, 3000, 4, 3, 6);
BENCHMARK_CAPTURE(parse, xmlbif, ModelFormat::xmlbif, 3000, 4, 3, 6);
BENCHMARK_CAPTURE(parse, fg, ModelFormat::fg, 100'000, 2, 1, 6);

}  // namespace
}  // namespace cavity::io
