#include "cavity/exact/chain.h"

#include <benchmark/benchmark.h>

#include <random>

#include "cavity/base/buffer.h"

namespace cavity::exact {
namespace {

enum class ChainKind { dense, left_to_right, varying };

struct BenchmarkChain {
    BenchmarkChain(size_t states, ChainKind kind)
        : steps(kind == ChainKind::varying ? 4'000'000 / states / states : 1'000'000) {
        std::mt19937_64 random(1);
        const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
        initial.assign(states, 1.0 / states);
        transition.resize(states * states * (kind == ChainKind::varying ? steps - 1 : 1));
        for (size_t i = 0; i < transition.size(); ++i) {
            const bool allowed = kind != ChainKind::left_to_right || i % states - i / states <= 1;
            transition[i] = allowed ? 2 * uniform() / states : 0;
        }
        log_likelihood.resize(steps * states);
        for (double& entry : log_likelihood) entry = -5 * uniform();
        chain = {initial, transition, stored_likelihoods(log_likelihood, states), {steps}};
    }

    size_t steps;
    Buffer<double> initial, transition, log_likelihood;
    Chain chain;
};

/// The arguments are the states and the memory limit in KiB.
void chain_posteriors(benchmark::State& state, ChainKind kind, bool count_transitions) {
    const BenchmarkChain input(state.range(0), kind);
    const ChainOptions options{.memory_limit = {static_cast<size_t>(state.range(1)) << 10}};
    for ([[maybe_unused]] auto _ : state) {
        Buffer<double> posteriors(input.log_likelihood.size());
        benchmark::DoNotOptimize(forward_backward(input.chain, {posteriors}, options, count_transitions));
    }
    state.SetItemsProcessed(state.iterations() * input.steps);
}

void chain_path(benchmark::State& state) {
    const BenchmarkChain input(state.range(0), ChainKind::dense);
    const ChainOptions options{.memory_limit = {static_cast<size_t>(state.range(1)) << 10}};
    for ([[maybe_unused]] auto _ : state) {
        Buffer<int32_t> path(input.steps);
        benchmark::DoNotOptimize(viterbi(input.chain, {path}, options));
    }
    state.SetItemsProcessed(state.iterations() * input.steps);
}

BENCHMARK_CAPTURE(chain_posteriors, dense, ChainKind::dense, false)
    ->ArgsProduct({{3, 4, 8, 16, 64}, {0, 4096}});
BENCHMARK_CAPTURE(chain_posteriors, counts, ChainKind::dense, true)->ArgsProduct({{4, 16}, {0}});
BENCHMARK_CAPTURE(chain_posteriors, left_to_right, ChainKind::left_to_right, false)
    ->ArgsProduct({{4, 16}, {0}});
BENCHMARK_CAPTURE(chain_posteriors, varying, ChainKind::varying, false)->ArgsProduct({{4, 16}, {0}});
BENCHMARK(chain_path)->ArgsProduct({{4, 8, 16, 64}, {0, 4096}});

}  // namespace
}  // namespace cavity::exact
