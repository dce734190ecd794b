#pragma once

#include <span>
#include <utility>

#include <numeric>
#include "cavity/base/buffer.h"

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

/// This overload is for callers that have already allocated room for the items.
void counting_sort(size_t keys, auto& starts, const auto& emit, const auto& put) {
    counting_sort(keys, starts, emit, [](size_t) {}, put);
}

/// Many short lists in one array.
template <typename T, typename Offset = size_t>
struct Lists {
    Buffer<Offset> starts{0};
    Buffer<T> items;

    /// `emit(add)` is run twice, and calls `add(list, item)` for each item. A list keeps its items' order.
    template <typename Emit>
    static Lists grouped(size_t count, const Emit& emit) {
        Lists lists;
        counting_sort(
            count, lists.starts, emit, [&](size_t total) { lists.items.resize(total); },
            [&](size_t place, const T& item) { lists.items[place] = item; });
        return lists;
    }

    size_t size() const { return starts.size() - 1; }
    std::span<const T> operator[](size_t i) const {
        return {items.data() + starts[i], items.data() + starts[i + 1]};
    }
    void reserve(size_t lists, size_t total) {
        starts.reserve(lists + 1);
        items.reserve(total);
    }
    /// The items pushed since the last `close`.
    std::span<T> open() { return std::span(items).subspan(starts.back()); }
    void push_back(std::span<const T> list) {
        items.insert(items.end(), list.begin(), list.end());
        close();
    }
    void close() { starts.push_back(items.size()); }
    double bytes() const { return starts.size() * sizeof(Offset) + items.size() * sizeof(T); }
};

}  // namespace cavity
