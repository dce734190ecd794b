#include "cavity/sampling/bucket_layout.h"

#include <algorithm>
#include <ranges>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"
#include "cavity/orders/contraction_tree.h"
#include "cavity/orders/greedy_order.h"

namespace cavity::sampling {

namespace {

/// Beyond this a greedy order is slow to find, and no better than a sweep.
constexpr double kMostGreedyEntries = 1e40;
constexpr size_t kMostGreedyVariables = 1 << 16;
constexpr double kShareForOrders = 0.5;
constexpr size_t kAnnealedOrders = 6, kCoolingSweeps = 256;
constexpr double kMostSplitsPerFewest = 1.3;

std::vector<std::vector<VariableId>> candidate_orders(const SampledModel& model, Budget& budget) {
    std::vector<std::vector<VariableId>> orders{model.graph.breadth_first(0, false)};
    std::ranges::reverse(orders[0]);
    if (model.size() >= kMostGreedyVariables || model.graph.has_core(std::log2(kMostGreedyEntries)))
        return orders;

    RandomStream random(model.options.seed, ~uint64_t{0});
    orders::OrderTrial greedy =
        orders::greedy_order(orders::FillGraph(model.graph), {true, true, 1e-3}, random, kMostGreedyEntries,
                             budget, nullptr, budget.work_left() / Costs::kOrderStep);
    budget.spend(Costs::kOrderStep * greedy.steps);
    if (!greedy.order) return orders;
    orders.push_back(greedy.order->variables);
    if (greedy.order->entries > orders::kMostOrderEntries || greedy.order->entries < 1e4 * model.size())
        return orders;

    const orders::ContractionTree start(model.reduced.cardinalities, model.reduced.scopes, orders.back());
    Budget annealing(budget, kShareForOrders);
    for (size_t i = 0; i < kAnnealedOrders && !annealing.exhausted(); ++i) {
        orders::ContractionTree tree = start;
        tree.cool(kCoolingSweeps, orders::ContractionTree::kHotBeta, random, annealing);
        orders.push_back(tree.order());
    }
    return orders;
}

}  // namespace

BucketLayout::BucketLayout(const tables::ReducedModel& model, std::span<const VariableId> order,
                           double most_entries)
    : buckets(model.cardinalities, model.scopes, order, most_entries) {
    for (const VariableId variable : buckets.variables.items)
        extents.push_back(model.cardinalities[variable]);
    const auto claim = [&](size_t entries) {
        return std::exchange(size, size + round_up(entries, tables::kTablePadding));
    };
    double scratch = 0;
    for (size_t bucket = 0; bucket < buckets.size(); ++bucket) {
        up_starts.push_back(claim(message_size(bucket)));
        down_starts.push_back(claim(message_size(bucket)));
    }

    inputs = Lists<Input>::grouped(buckets.size(), [&](const auto& add) {
        const auto add_on = [&](size_t bucket, Input::Kind kind, uint32_t source,
                                std::span<const VariableId> scope) {
            add(bucket, Input{kind, source, tables::axes_among(buckets.variables[bucket], scope)});
        };
        for (uint32_t table = 0; table < model.tables.size(); ++table)
            add_on(buckets.homes[table], Input::Kind::factor, table, model.scopes[table]);
        for (uint32_t child = 0; child < buckets.size(); ++child) {
            if (buckets.parents[child] != orders::MiniBuckets::kNone)
                add_on(buckets.parents[child], Input::Kind::message, child,
                       buckets.variables[child].subspan(1));
        }
        std::vector<VariableId> shared;
        for (size_t turn = 0; turn < turns(); ++turn) {
            const size_t first = buckets.bucket_starts[turn], end = buckets.bucket_starts[turn + 1];
            if (end - first == 1) continue;
            shared.assign(buckets.variables[first].begin(), buckets.variables[first].end());
            for (size_t bucket = first + 1; bucket < end; ++bucket) {
                std::erase_if(shared, [&](VariableId v) {
                    return std::ranges::count(buckets.variables[bucket], v) == 0;
                });
            }
            for (size_t bucket = first; bucket < end; ++bucket)
                add_on(bucket, Input::Kind::shift, turn, shared);
        }
    });
    for (size_t bucket = 0, i = 0; bucket < buckets.size(); ++bucket) {
        double outputs = message_size(bucket);
        for (; i < inputs.starts[bucket + 1]; ++i) {
            Input& input = inputs.items[i];
            input.size = tables::table_size(shape(bucket), input.axes);
            input.start = input.kind == Input::Kind::message ? up_starts[input.source] : claim(input.size);
            if (input.kind == Input::Kind::factor) outputs += input.size;
            if (input.kind != Input::Kind::shift) continue;
            outputs += 1.0 * input.size *
                       (buckets.bucket_starts[input.source + 1] - buckets.bucket_starts[input.source] + 1);
        }
        scratch = std::max(scratch, outputs * sizeof(double) + tables::contraction_bytes(shape(bucket)));
        pass_work +=
            Costs::kBucketEntry * buckets.entries[bucket] + Costs::kBucketInput * (inputs[bucket].size() + 1);
    }
    bytes = 1.0 * size * sizeof(double) + scratch + inputs.bytes() + 2 * buckets.variables.bytes() +
            6.0 * sizeof(double) * buckets.size();
}

std::vector<BucketLayout> BucketLayout::largest(const SampledModel& model, double bytes, double work,
                                                Budget& budget) {
    const double most_entries = std::min(bytes / sizeof(double), work / Costs::kBucketEntry);
    const double most_bits = std::log2(std::clamp<double>(most_entries, 2, kMaxTableEntries));
    std::vector<BucketLayout> layouts;
    // No order can help where the tables alone cost more than a pass may.
    std::vector<std::vector<VariableId>> orders;
    if (Costs::kBucketInput * model.reduced.tables.size() <= work) orders = candidate_orders(model, budget);
    for (const std::vector<VariableId>& order : std::views::reverse(orders)) {
        std::optional<BucketLayout> best;
        // Bisects the logarithm of the bound on a mini-bucket's entries, and goes on while nothing fits.
        for (double low = 0, high = most_bits + 1;
             high - low > 0.4 && !(budget.exhausted() && (best || !layouts.empty()));) {
            const double bits = (low + high) / 2;
            BucketLayout layout(model.reduced, order, std::exp2(bits));
            budget.spend(Costs::kLaidOutInput * layout.inputs.items.size());
            const bool fits = layout.bytes <= bytes && layout.pass_work <= work;
            (fits ? low : high) = bits;
            if (!fits && budget.exhausted() && high < 3) break;
            if (fits && (!best || layout.splits() < best->splits())) best = std::move(layout);
        }
        if (best) layouts.push_back(*std::move(best));
        if (budget.exhausted() || (!layouts.empty() && layouts.back().splits() == 0)) break;
    }
    if (layouts.empty()) {
        layouts.emplace_back(model.reduced, model.graph.breadth_first(0, false), 1);
        budget.spend(Costs::kLaidOutInput * layouts[0].inputs.items.size());
    }
    std::ranges::stable_sort(layouts, {}, &BucketLayout::splits);
    const double most_splits = kMostSplitsPerFewest * layouts[0].splits();
    std::erase_if(layouts, [&](const BucketLayout& layout) { return layout.splits() > most_splits; });
    return layouts;
}

}  // namespace cavity::sampling
