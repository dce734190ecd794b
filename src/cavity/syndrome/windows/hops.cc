#include "cavity/syndrome/windows/hops.h"

namespace cavity::syndrome {

Hops::Hops(const BinaryMatrix& matrix) : levels(matrix.row_count()) {
    const BinaryMatrix columns_of = matrix.transposed();
    // Each check and column holds the number of the last search that reached it.
    Support check_searches(matrix.row_count()), column_searches(matrix.column_count()), queue;
    uint32_t search = 0, first_level = 0;
    const auto search_from = [&](uint32_t start) {
        queue.assign(1, start);
        check_searches[start] = ++search;
        levels[start] = first_level;
        for (size_t next = 0; next < queue.size(); ++next) {
            for (const uint32_t j : columns_of.column(queue[next])) {
                if (column_searches[j] == search) continue;
                column_searches[j] = search;
                for (const uint32_t check : matrix.column(j)) {
                    if (check_searches[check] == search) continue;
                    check_searches[check] = search;
                    levels[check] = levels[queue[next]] + 1;
                    queue.push_back(check);
                }
            }
        }
        return queue.back();
    };
    for (uint32_t check = 0; check < matrix.row_count(); ++check) {
        if (check_searches[check] != 0) continue;
        const uint32_t farthest = search_from(search_from(check));
        parts.push_back({static_cast<uint32_t>(queue.size()), levels[farthest] - first_level});
        first_level = levels[farthest] + 1;
    }
}

}  // namespace cavity::syndrome
