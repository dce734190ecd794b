#pragma once

#include "cavity/parity/binary_matrix.h"

namespace cavity::syndrome {

/// An experiment repeats its rounds, so most columns are *copies* of others, shifted by the checks of a
/// round. Each list names a representative for each column's set.
struct Copies {
    /// Uses the shift that maps most columns onto columns. Without one, each column is alone.
    explicit Copies(const BinaryMatrix& checks);

    Support all;
    /// The copies whose checks also have the same degrees. That parts the first and last rounds from the
    /// rest, since other gates make their errors.
    Support close;
};

}  // namespace cavity::syndrome
