#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <vector>

#include "cavity/base/buffer.h"

namespace cavity {

/// Sorts items stably by a key that takes few distinct values, in linear time. Keys are asked for once each,
/// in order. Returns the groups.
template <typename KeyOf>
std::vector<std::span<uint32_t>> group_by(Buffer<uint32_t>& items, const KeyOf& key_of) {
    using Key = decltype(key_of(0));
    std::map<Key, uint32_t> groups;
    std::vector<size_t> places;
    Buffer<uint32_t> group_of(items.size());
    auto group = groups.end();
    for (size_t i = 0; i < items.size(); ++i) {
        const Key key = key_of(items[i]);
        if (group == groups.end() || group->first != key) {
            group = groups.try_emplace(key, groups.size()).first;
            places.resize(groups.size(), 0);
        }
        ++places[group_of[i] = group->second];
    }
    if (groups.empty()) return {};
    if (groups.size() == 1) return {std::span(items)};
    size_t next = 0;
    for (const auto& [key, id] : groups) next += std::exchange(places[id], next);
    Buffer<uint32_t> sorted(items.size());
    for (size_t i = 0; i < items.size(); ++i) sorted[places[group_of[i]]++] = items[i];
    items = std::move(sorted);
    std::vector<std::span<uint32_t>> spans;
    uint32_t* first = items.data();
    for (const auto& [key, id] : groups) {
        spans.emplace_back(first, items.data() + places[id]);
        first = items.data() + places[id];
    }
    return spans;
}

}  // namespace cavity
