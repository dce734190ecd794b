#include "cavity/exact/chain.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/exact/chain/chain_pass.h"

namespace cavity {

using namespace exact;

namespace {

/// With no limit given, messages beyond this are computed again: that is about as fast as paging in memory
/// for them.
constexpr size_t kDefaultChainBudget = size_t{256} << 20;
/// Sequences go to threads in groups of about this many entries of the likelihood.
constexpr size_t kChainGroupEntries = size_t{1} << 19;

using MakeChainPass = FunctionRef<std::unique_ptr<ChainPass>(const IslandPlan&, FunctionRef<void(size_t)>)>;

size_t longest_sequence(const Chain& chain) {
    return chain.lengths.empty() ? 0 : std::ranges::max(chain.lengths);
}

template <typename T>
ChainShape check_chain(const Chain& chain, const ChainOutput<T>& output, size_t results_per_step) {
    const size_t states = chain.initial.size();
    if (states == 0) fail("a chain needs at least one state");
    if (states > kMaxChainStates)
        fail<LimitError>("a chain has {} states; the limit is {}", states, kMaxChainStates);
    const size_t matrices = std::max<size_t>(longest_sequence(chain), 1) - 1;
    if (chain.transition.size() != states * states && chain.transition.size() != matrices * states * states) {
        fail("the transition must be one matrix of {0} x {0}, or {1} of them, but has {2} entries", states,
             matrices, chain.transition.size());
    }
    check_chain_weights(chain.initial, "the initial weights");
    check_chain_weights(chain.transition, "the transition weights");
    const size_t results =
        std::accumulate(chain.lengths.begin(), chain.lengths.end(), size_t{0}) * results_per_step;
    if (!output.all.empty() && output.all.size() != results) {
        fail("the output needs room for {} numbers, but has {}", results, output.all.size());
    }
    return ChainShape(states);
}

struct ChainGroup {
    size_t first_sequence, first_step;
};

/// The groups do not depend on the threads, so neither does the order in which counts are added. One more
/// ends the list.
std::vector<ChainGroup> group_sequences(const Chain& chain) {
    std::vector<ChainGroup> groups{{0, 0}};
    size_t step = 0;
    for (size_t sequence = 0; sequence < chain.lengths.size();) {
        step += chain.lengths[sequence++];
        const bool full = (step - groups.back().first_step) * chain.initial.size() >= kChainGroupEntries;
        if (full || sequence == chain.lengths.size()) groups.push_back({sequence, step});
    }
    return groups;
}

/// Ends the other threads' work, quietly, once one thread has thrown.
struct ChainAbandoned {};

ChainSummary run_chain(const Chain& chain, const ChainOptions& options, const IslandCosts& costs,
                       bool in_order, bool count_transitions, MakeChainPass make_pass) {
    const std::vector<ChainGroup> groups = group_sequences(chain);
    const size_t group_count = groups.size() - 1;
    const size_t budget =
        options.memory_limit.bytes != 0 ? options.memory_limit.bytes : kDefaultChainBudget + costs.fixed;
    size_t threads = in_order || group_count <= 1 ? 1 : std::min(thread_count(options.threads), group_count);
    IslandPlan plan = plan_islands(longest_sequence(chain), costs, budget / threads);
    while (threads > 1 && threads * plan.bytes(costs) > budget) {
        plan = plan_islands(longest_sequence(chain), costs, budget / --threads);
    }
    require_memory(threads * plan.bytes(costs), "this chain", options.memory_limit.bytes);
    require_memory(threads * plan.bytes(costs), "this chain");

    ProgressReporter reporter(options.progress);
    std::atomic<size_t> steps_done = 0;
    std::atomic<bool> abandoned = false;
    const double steps_in_all = 1.0 * groups.back().first_step * (plan.levels + 2);
    const auto on_work = [&](size_t steps) {
        constexpr size_t kEntriesPerReport =
            4096;  // Short sequences would spend their time reading the clock.
        thread_local size_t unreported = 0;
        unreported += steps;
        if (unreported * chain.initial.size() < kEntriesPerReport) return;
        if (abandoned) throw ChainAbandoned();
        reporter.report({"steps", std::min(1.0 * (steps_done += std::exchange(unreported, 0)), steps_in_all),
                         steps_in_all});
    };
    std::vector<std::unique_ptr<ChainPass>> passes(threads);
    for (auto& pass : passes) pass = make_pass(plan, on_work);

    ChainSummary summary{std::vector<double>(chain.lengths.size()),
                         {},
                         plan.levels,
                         static_cast<size_t>(threads * plan.bytes(costs))};
    if (count_transitions) summary.transition_counts.resize(chain.initial.size() * chain.initial.size());
    for (size_t wave = 0; wave < group_count; wave += threads) {
        parallel_for(threads, std::min(threads, group_count - wave), 1, [&](size_t thread, size_t) {
            try {
                auto [sequence, step] = groups[wave + thread];
                for (; sequence < groups[wave + thread + 1].first_sequence;
                     step += chain.lengths[sequence++]) {
                    summary.log_values[sequence] = passes[thread]->run(step, chain.lengths[sequence]);
                }
            } catch (const ChainAbandoned&) {
                return;
            } catch (...) {
                abandoned = true;
                throw;
            }
        });
        for (const auto& pass : passes) pass->move_counts_to(summary.transition_counts);
    }
    return summary;
}

}  // namespace

ChainSummary forward_backward(const Chain& chain, const ChainOutput<double>& posteriors,
                              const ChainOptions& options, bool count_transitions) {
    const ChainShape shape = check_chain(chain, posteriors, chain.initial.size());
    // Under a memory limit the output may well be a file, which should be written once.
    const ForwardBackwardPass::Mode mode{count_transitions,
                                         !posteriors.all.empty() && options.memory_limit.bytes == 0};
    return run_chain(chain, options, ForwardBackwardPass::costs(shape, mode), bool{posteriors.on_block},
                     count_transitions, [&](const IslandPlan& plan, FunctionRef<void(size_t)> on_work) {
                         return std::make_unique<ForwardBackwardPass>(chain, plan, on_work, posteriors, mode);
                     });
}

ChainSummary viterbi(const Chain& chain, const ChainOutput<int32_t>& path, const ChainOptions& options) {
    const ChainShape shape = check_chain(chain, path, 1);
    return run_chain(chain, options, ViterbiPass::costs(shape), bool{path.on_block}, false,
                     [&](const IslandPlan& plan, FunctionRef<void(size_t)> on_work) {
                         return std::make_unique<ViterbiPass>(chain, plan, on_work, path);
                     });
}

}  // namespace cavity
