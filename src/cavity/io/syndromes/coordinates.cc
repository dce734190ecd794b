#include "cavity/io/syndromes/coordinates.h"

#include <algorithm>
#include <cmath>

#include "cavity/syndrome/windows/time_axis.h"

namespace cavity::io {

void DetectorCoordinates::shift(std::span<const double> steps) {
    for (size_t axis = 0; axis < std::min(kAxes, steps.size()); ++axis) origin_[axis] += steps[axis];
}

void DetectorCoordinates::declare(uint64_t detector, std::span<const double> coordinates) {
    if (coordinates.empty()) return;
    Point point;
    for (size_t axis = 0; axis < kAxes; ++axis)
        point[axis] = axis < coordinates.size() ? origin_[axis] + coordinates[axis] : NAN;
    declarations_.push_back({detector, point});
}

Support DetectorCoordinates::rounds(const BinaryMatrix& checks) const {
    if (declarations_.size() < checks.row_count()) return {};
    std::vector<std::vector<double>> axes;
    for (size_t axis = 0; axis < kAxes; ++axis) {
        std::vector<double> values(checks.row_count(), NAN);
        for (const auto& [detector, point] : declarations_) values[detector] = point[axis];
        if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
            axes.push_back(std::move(values));
    }
    return syndrome::rounds_from_coordinates(checks, axes);
}

}  // namespace cavity::io
