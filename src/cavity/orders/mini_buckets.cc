#include "cavity/orders/mini_buckets.h"

#include <algorithm>
#include <cmath>

namespace cavity::orders {

namespace {

/// A table is tried in this many of its bucket's latest mini-buckets, which keeps hubs from being quadratic.
constexpr size_t kMostPartsTried = 32;

/// A scope or a message. Variables go by their turns, in ascending order.
struct BucketItem {
    std::vector<VariableId> turns;
    double entries;
    uint32_t source;
    bool is_message;
};

}  // namespace

MiniBuckets::MiniBuckets(std::span<const State> cardinalities, const Lists<VariableId>& scopes,
                         std::span<const VariableId> order, double most_entries)
    : homes(scopes.size(), kNone) {
    std::vector<VariableId> turn_of(order.size());
    for (VariableId turn = 0; turn < order.size(); ++turn) turn_of[order[turn]] = turn;
    const auto entries_of = [&](std::span<const VariableId> turns) {
        double product = 1;
        for (const VariableId turn : turns) product *= cardinalities[order[turn]];
        return product;
    };
    std::vector<std::vector<BucketItem>> buckets(order.size());
    const auto post = [&](std::vector<VariableId> turns, uint32_t source, bool is_message) {
        if (turns.empty()) return;
        std::vector<BucketItem>& bucket = buckets[turns[0]];
        const double size = entries_of(turns);
        bucket.push_back({std::move(turns), size, source, is_message});
    };
    for (uint32_t scope = 0; scope < scopes.size(); ++scope) {
        std::vector<VariableId> turns;
        for (const VariableId variable : scopes[scope]) turns.push_back(turn_of[variable]);
        std::ranges::sort(turns);
        post(std::move(turns), scope, false);
    }

    std::vector<std::vector<VariableId>> parts;
    std::vector<VariableId> joined, best_joined;
    for (VariableId turn = 0; turn < order.size(); ++turn) {
        std::vector<BucketItem> items = std::move(buckets[turn]);
        const uint32_t first = bucket_starts.back();
        parts.clear();
        // The largest tables go first, each where it adds least.
        std::ranges::stable_sort(items, std::greater(), &BucketItem::entries);
        for (const BucketItem& item : items) {
            size_t best = parts.size();
            double least_growth = HUGE_VAL;
            best_joined = item.turns;
            for (size_t part = parts.size() - std::min(parts.size(), kMostPartsTried); part < parts.size();
                 ++part) {
                joined.clear();
                std::ranges::set_union(parts[part], item.turns, std::back_inserter(joined));
                const double before = entries[first + part], after = entries_of(joined);
                if (after > std::max(most_entries, before) || after / before >= least_growth) continue;
                std::tie(best, least_growth) = std::pair(part, after / before);
                best_joined.swap(joined);
            }
            parts.resize(std::max(parts.size(), best + 1));
            entries.resize(first + parts.size());
            parts[best] = best_joined;
            entries[first + best] = entries_of(best_joined);
            (item.is_message ? parents : homes)[item.source] = first + best;
        }
        if (parts.empty()) {
            parts.push_back({turn});
            entries.push_back(entries_of(parts[0]));
        }
        for (const std::vector<VariableId>& part : parts) {
            post({part.begin() + 1, part.end()}, size(), true);
            for (const VariableId member : part) variables.items.push_back(order[member]);
            variables.close();
            parents.push_back(kNone);
        }
        bucket_starts.push_back(size());
    }
}

}  // namespace cavity::orders
