#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <optional>

namespace cavity {

enum class Schedule {
    flooding,    ///< Every message at once.
    sequential,  ///< In a fixed order, each update seeing the ones before it.
    residual,    ///< One node at a time, the one whose inputs have changed most.
};
constexpr auto names_of(Schedule) {
    return std::array{"flooding", "sequential", "residual"};
}

/// An interval that holds the spectral radius of an iteration, rounding errors included.
struct SpectralBounds {
    double lower = 0;
    double upper = std::numeric_limits<double>::infinity();

    bool operator==(const SpectralBounds&) const = default;
};

/// Throws `InputError` if one of the settings that every kind of BP has is out of range.
void check_sweep_settings(std::optional<double> damping, std::optional<size_t> max_iter, double tol);

}  // namespace cavity
