#include "cavity/parity/column_space.h"

#include "cavity/base/disjoint_sets.h"
#include "cavity/parity/elimination.h"

namespace cavity::parity {

namespace {

/// Rewrites a column in terms of classes, leaving out class 0.
template <typename ClassOf>
void project(std::span<const uint32_t> rows, const ClassOf& class_of, Support& classes) {
    classes.clear();
    for (const uint32_t row : rows) {
        if (const uint32_t found = class_of(row)) classes.push_back(found);
    }
    cancel_pairs(classes);
}

/// Numbers each row's class and returns the number of classes, with class 0.
size_t collapse_rows(const BinaryMatrix& matrix, std::vector<uint32_t>& classes) {
    DisjointSets sets(matrix.row_count() + 1);
    const auto set_of = [&](uint32_t row) { return sets.find(row + 1); };
    Support column;
    // The first pass joins the light columns, and the second those that the first made light.
    for (const size_t heaviest : {size_t{2}, matrix.row_count()}) {
        for (size_t j = 0; j < matrix.column_count(); ++j) {
            if (matrix.column(j).size() > heaviest) continue;
            project(matrix.column(j), set_of, column);
            if (column.size() == 1) sets.join(column[0], 0);
            if (column.size() == 2) sets.join(column[0], column[1]);
        }
    }
    size_t count = 1;
    for (uint32_t row = 0; row < matrix.row_count(); ++row) {
        const uint32_t set = set_of(row);
        classes.push_back(set == 0 ? 0 : set == row + 1 ? count++ : classes[set - 1]);
    }
    return count;
}

}  // namespace

ColumnSpace::ColumnSpace(const BinaryMatrix& matrix) {
    const size_t class_count = collapse_rows(matrix, classes_);
    if (class_count == 1 || class_count > kMaxClasses) return;

    Elimination elimination(class_count);
    Support column;
    for (size_t j = 0; j < matrix.column_count() && elimination.rank() + 1 < class_count; ++j) {
        project(matrix.column(j), [&](uint32_t row) { return classes_[row]; }, column);
        elimination.add_column(j, column);
    }

    // Each class that is left without a pivot is one parity.
    std::vector<uint32_t> parity_of(class_count, Elimination::kNone);
    size_t parity_count = 0;
    for (uint32_t c = 1; c < class_count; ++c) {
        if (elimination.pivot_of(c) == Elimination::kNone) parity_of[c] = parity_count++;
    }
    words_ = (parity_count + 63) / 64;
    parities_.resize(class_count * words_);
    for (uint32_t c = 1; c < class_count; ++c) {
        elimination.for_each_in_image(c, [&](uint32_t other) {
            const uint32_t parity = parity_of[other];
            if (parity != Elimination::kNone)
                parities_[c * words_ + parity / 64] |= uint64_t{1} << (parity % 64);
        });
    }
}

bool ColumnSpace::rules_out(std::span<const uint32_t> syndrome) const {
    for (size_t w = 0; w < words_; ++w) {
        uint64_t odd = 0;
        for (const uint32_t row : syndrome) odd ^= parities_[classes_[row] * words_ + w];
        if (odd != 0) return true;
    }
    return false;
}

}  // namespace cavity::parity
