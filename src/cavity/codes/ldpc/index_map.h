#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace cavity::codes {

/// The copy target[i] = source[index[i]], as runs with a fixed step through the source. The orders in which
/// standards send their bits come to a few long runs.
class IndexMap {
  public:
    /// An index that leaves its target unchanged.
    static constexpr uint32_t kSkip = ~uint32_t{0};

    IndexMap() = default;
    explicit IndexMap(std::span<const uint32_t> index) {
        for (uint32_t i = 0; i < index.size(); ++i) {
            if (index[i] == kSkip) continue;
            if (!runs_.empty() && runs_.back().target + runs_.back().count == i) {
                Run& run = runs_.back();
                const int32_t step = static_cast<int32_t>(index[i] - index[i - 1]);
                if (run.count == 1) run.step = step;
                if (run.step == step) {
                    ++run.count;
                    continue;
                }
            }
            runs_.push_back({i, index[i], 1, 1});
        }
    }

    template <typename T>
    void copy(const T* __restrict source, T* __restrict target) const {
        for (const Run run : runs_) {
            const T* from = source + run.source;
            T* to = target + run.target;
            if (run.step == 1 && run.count > 8) {
                std::copy_n(from, run.count, to);
                continue;
            }
#pragma GCC unroll 4
            for (ptrdiff_t i = 0; i < run.count; ++i) to[i] = from[i * run.step];
        }
    }

  private:
    struct Run {
        uint32_t target, source, count;
        int32_t step;
    };
    std::vector<Run> runs_;
};

/// The inverse of an index without repeats, for `count` targets.
inline std::vector<uint32_t> inverse_index(std::span<const uint32_t> index, size_t count) {
    std::vector<uint32_t> inverse(count, IndexMap::kSkip);
    for (uint32_t i = 0; i < index.size(); ++i) inverse[index[i]] = i;
    return inverse;
}

/// outer[inner[i]] for each i.
inline std::vector<uint32_t> compose_indices(std::span<const uint32_t> outer,
                                             std::span<const uint32_t> inner) {
    std::vector<uint32_t> both(inner.size());
    std::ranges::transform(inner, both.begin(), [&](uint32_t i) { return outer[i]; });
    return both;
}

}  // namespace cavity::codes
