#include "cavity/gaussian/elimination/forecast.h"

#include <algorithm>

#include "cavity/base/limits.h"

namespace cavity::gaussian {

MemoryForecast::MemoryForecast(const FrontTree& tree, Decomposition decomposition, size_t inputs,
                               bool with_variances)
    : with_variances_(with_variances) {
    constexpr double kBytesPerRow = 80;  // The order, the scales, the pivots, and the vectors of a solve.
    shared_bytes_ = 8.0 * (tree.factor_numbers + tree.separator_places.size()) +
                    sizeof(Front) * tree.fronts.size() + kBytesPerRow * tree.size() + 12.0 * inputs;
    walk_bytes_ = open_front_bytes(tree, [&](const Front& front) {
        return std::max(upward_numbers(front, decomposition), with_variances ? downward_numbers(front) : 0);
    });
}

size_t MemoryForecast::require_room(size_t limit, size_t threads) const {
    require_memory(bytes(), with_variances_ ? "elimination, which exact variances take," : "elimination",
                   limit);
    if (thread_count(threads) == 1) return 1;
    // Each thread has its own open fronts, and also holds the roots of its finished subtrees.
    const double spare = (limit != 0 ? limit : usable_memory()) - bytes();
    return std::clamp<double>(spare / (2 * walk_bytes_ + 1), 1, thread_count(threads));
}

}  // namespace cavity::gaussian
