#pragma once

#include <cstddef>
#include <numeric>

namespace cavity {

/// Groups items by a key below `keys`, keeping their order. Those of key k get the places from `starts[k]` up
/// to `starts[k + 1]`.
///
/// `emit(add)` is run twice, and calls `add(key, item...)` for each item. Between the runs `allocate(count)`
/// is called, and in the second `put(place, item...)`.
void counting_sort(size_t keys, auto& starts, const auto& emit, const auto& allocate, const auto& put) {
    // Counts go two places up, so that using starts[k + 1] as key k's cursor leaves it at that key's end.
    starts.assign(keys + 2, 0);
    emit([&](size_t key, const auto&...) { ++starts[key + 2]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    allocate(starts.back());
    emit([&](size_t key, const auto&... item) { put(starts[key + 1]++, item...); });
    starts.pop_back();
}

/// The same, where there is room for the items already.
void counting_sort(size_t keys, auto& starts, const auto& emit, const auto& put) {
    counting_sort(keys, starts, emit, [](size_t) {}, put);
}

}  // namespace cavity
