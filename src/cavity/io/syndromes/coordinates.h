#pragma once

#include <array>

#include "cavity/parity/binary_matrix.h"

namespace cavity::io {

/// Collects the coordinates that a model declares for its detectors, to find its rounds by.
class DetectorCoordinates {
  public:
    /// Moves the origin of later declarations.
    void shift(std::span<const double> steps);
    void declare(uint64_t detector, std::span<const double> coordinates);

    /// Each detector's round. It is empty unless they all have a coordinate that looks like time.
    Support rounds(const BinaryMatrix& checks) const;

  private:
    /// Later coordinates are annotations, and are not searched for time.
    static constexpr size_t kAxes = 6;
    using Point = std::array<double, kAxes>;

    struct Declaration {
        uint64_t detector;
        Point point;  ///< NaN where a coordinate is missing.
    };

    Point origin_{};
    std::vector<Declaration> declarations_;
};

}  // namespace cavity::io
