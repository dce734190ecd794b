#include "cavity/syndrome/learning/copies.h"

#include <algorithm>

#include "cavity/base/disjoint_sets.h"
#include "cavity/parity/column_index.h"

namespace cavity::syndrome {

namespace {

/// Shifts are compared on this many columns, spread over the matrix.
constexpr size_t kProbedColumns = 256;
/// No round has more checks than this.
constexpr size_t kLongestShift = 1 << 16;
/// A shift is one in time only if it finds a copy for at least one column in this many.
constexpr size_t kColumnsPerCopy = 4;

}  // namespace

Copies::Copies(const BinaryMatrix& checks) {
    const size_t count = checks.column_count();
    parity::ColumnIndex index;
    for (size_t j = 0; j < count; ++j) index.add(parity::fingerprint(checks.column(j)));
    const auto copy_of = [&](size_t j, uint32_t shift) {
        uint64_t shifted = 0;
        for (const uint32_t check : checks.column(j)) shifted ^= parity::scramble(check + shift);
        return shifted == 0 ? parity::ColumnIndex::kAbsent
                            : index.find(shifted, [](uint32_t) { return true; });
    };

    const size_t probes = std::min(count, kProbedColumns);
    uint32_t best_shift = 0;
    size_t most_copies = 0;
    for (uint32_t shift = 1; shift <= std::min(checks.row_count() / 2, kLongestShift); ++shift) {
        size_t copies = 0;
        for (size_t i = 0; i < probes; ++i)
            copies += copy_of(i * count / probes, shift) != parity::ColumnIndex::kAbsent;
        if (copies <= most_copies) continue;
        most_copies = copies;
        best_shift = shift;
    }

    Support degrees(checks.row_count());
    for (const uint32_t check : checks.rows()) ++degrees[check];
    const auto keeps_degree = [&](uint32_t check) { return degrees[check] == degrees[check + best_shift]; };
    DisjointSets all_sets(count), close_sets(count);
    for (uint32_t j = 0; j < count && most_copies * kColumnsPerCopy >= probes; ++j) {
        const uint32_t copy = copy_of(j, best_shift);
        if (copy == parity::ColumnIndex::kAbsent) continue;
        all_sets.join(j, copy);
        if (std::ranges::all_of(checks.column(j), keeps_degree)) close_sets.join(j, copy);
    }
    for (uint32_t j = 0; j < count; ++j) {
        all.push_back(all_sets.find(j));
        close.push_back(close_sets.find(j));
    }
}

}  // namespace cavity::syndrome
