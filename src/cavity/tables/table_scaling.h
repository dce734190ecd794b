#pragma once

// Entry-by-entry work on tables that hold one case, or a multiple of `kTablePadding` cases on their last
// axis. A table here is aligned, and padded to a multiple of `kTablePadding`.

#include <span>

#include "cavity/base/scale.h"

namespace cavity::tables {

/// What `scale_to_one` found, in the table's scale, with a number for each case.
struct TableRange {
    double* largest;
    double* least_nonzero;  ///< After the division, like `least`.
    double* least;
};

/// Divides each case by its largest entry, unless all are zero. It first fills the padding beyond `size`
/// entries.
void scale_to_one(Scale scale, double* table, size_t size, size_t cases, const TableRange& range);

/// table = numerator / (table × the case's `factor`), where x / 0 = 0.
void divide_into(std::span<double> table, const double* numerator, size_t cases, const double* factor);

/// Sets a table on one variable to 1 at each case's state, or throughout for a negative state, and to 0
/// elsewhere. This table needs no padding.
void write_indicators(Scale scale, std::span<double> table, std::span<const double> states);

/// Divides each case by its sum. This table needs no padding either.
void normalise_cases(std::span<double> table, size_t cases);

/// Takes logarithms in place. A subnormal counts as zero.
void take_logarithms(std::span<double> table);
/// The inverse, for entries up to 706. Those below -708 give zero.
void take_exponentials(std::span<double> table);

}  // namespace cavity::tables
