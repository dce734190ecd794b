#pragma once

#include "cavity/parity/binary_matrix.h"

namespace cavity::syndrome {

/// Finds which coordinate of the detectors is time, and returns each detector's round. `axes` holds, for each
/// coordinate, its value at each detector. The result is empty if none looks like time.
///
/// Stim gives coordinates no meaning. Time is taken to be the one that has many values, of which a mechanism
/// spans few, and that ascends most nearly with the detectors' order.
Support rounds_from_coordinates(const BinaryMatrix& checks, std::span<const std::vector<double>> axes);

}  // namespace cavity::syndrome
