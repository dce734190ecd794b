#pragma once

#include "cavity/base/semiring.h"

namespace cavity::factors {

/// From this many columns on, it pays to vectorise a single table along its rows.
constexpr size_t kWideTable = 12;

/// `table_messages` for one table of two variables, in any semiring but the sum of logarithms.
void wide_table_messages(Reduction reduction, Scale scale, size_t rows, size_t columns, const double* weights,
                         const double* in, double* out);

}  // namespace cavity::factors
