#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "cavity/base/buffer.h"

namespace cavity::loopy {

/// Sorts items stably by a 64-bit key that takes few distinct values, in linear time. Returns the groups.
template <typename KeyOf>
std::vector<std::span<uint32_t>> group_by(Buffer<uint32_t>& items, const KeyOf& key_of) {
    // Each key has its group's size, and later the place of its next item.
    std::map<uint64_t, uint32_t> groups;
    std::array<std::pair<const uint64_t, uint32_t>*, 256> recent{};
    const auto counter_of = [&](uint32_t item) -> uint32_t& {
        const uint64_t key = key_of(item);
        auto& group = recent[(key + (key >> 32) * 37) % recent.size()];
        if (group == nullptr || group->first != key) group = &*groups.try_emplace(key, 0).first;
        return group->second;
    };
    for (const uint32_t item : items) ++counter_of(item);
    if (groups.size() == 1) return {std::span(items)};

    Buffer<uint32_t> sorted(items.size());
    std::vector<std::span<uint32_t>> spans;
    uint32_t first = 0;
    for (auto& [key, counter] : groups) {
        spans.emplace_back(sorted.data() + first, counter);
        first += std::exchange(counter, first);
    }
    for (const uint32_t item : items) sorted[counter_of(item)++] = item;
    items = std::move(sorted);
    return spans;
}

}  // namespace cavity::loopy
