#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "cavity/base/progress.h"
#include "cavity/schedule/schedule.h"

namespace cavity {

/// How messages are stored, from the fastest to the widest in range.
enum class Precision { float32, float64, log };
constexpr auto names_of(Precision) {
    return std::array{"float32", "float64", "log"};
}

struct BpOptions {
    static constexpr double kDefaultTolerance = 1e-6;

    Schedule schedule = Schedule::flooding;
    std::optional<double> damping;
    std::optional<size_t> max_iter;
    double tol = kDefaultTolerance;
    Precision precision = Precision::float32;
    bool factor_beliefs = false;
    std::optional<double> time_limit;
    size_t threads = 0;
    ProgressCallback progress;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("schedule", schedule, "The order of BP's updates");
        visit("damping", damping,
              "Weight of the old message, from 0 to below 1 (default: raised when BP oscillates)");
        visit("max_iter", max_iter, "Most sweeps of BP (default: 1,000 to 50,000, more for smaller models)");
        visit("tol", tol, "BP has converged when no message changes by more than this; 0 runs every sweep");
        visit("precision", precision, "The narrowest numbers that BP may use; it widens them where it must");
        visit("factor_beliefs", factor_beliefs, "Also give each factor's belief, the energy and the entropy");
        visit("time_limit", time_limit, "Seconds after which to give the best answer so far");
        visit("threads", threads, "Threads to use; 0 is all");
    }
    void check() const;
};

}  // namespace cavity
