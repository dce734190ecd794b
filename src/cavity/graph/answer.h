#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/factors/potential.h"

namespace cavity {

enum class Task { marginals, map, log_z };
constexpr auto names_of(Task) {
    return std::array{"marginals", "map", "log-z"};
}

enum class Method : unsigned char { automatic, exact, bp };
constexpr auto names_of(Method) {
    return std::array{"auto", "exact", "bp"};
}

/// Rows of numbers of unequal length in one array: a distribution per variable, or per factor.
struct RaggedArray {
    Buffer<size_t> starts{0};
    Buffer<double> values;

    RaggedArray() = default;
    /// Throws `LimitError` where the rows do not fit in memory.
    RaggedArray(std::span<const State> lengths, double fill);

    size_t size() const { return starts.size() - 1; }
    std::span<double> operator[](size_t i) {
        return {values.data() + starts[i], values.data() + starts[i + 1]};
    }
    std::span<const double> operator[](size_t i) const {
        return {values.data() + starts[i], values.data() + starts[i + 1]};
    }
    void push_back(std::span<const double> row);
};

/// The parts of the free energy F = U - H = -log Z. Soft evidence counts as a factor.
struct FreeEnergy {
    double energy;   ///< U = -Σ_a E[ln ψ_a].
    double entropy;  ///< H; the Bethe entropy where the answer is approximate.
};

/// The result of inference on a discrete model. It always says how it was reached.
struct Answer {
    Method method = Method::bp;  ///< The one that ran; never `automatic`.
    bool exact = false;
    bool converged = false;
    size_t iterations = 0;
    double seconds = 0;
    /// Where `Method::automatic` fell back to an approximation, what stood in the way.
    std::string why_not_exact;
    std::vector<double> residuals;  ///< Of each sweep of an iterative method.

    /// ln Σ_x Π_a ψ_a(x_a) over the assignments that agree with the evidence. Absent for `Task::map`.
    std::optional<double> log_z;
    /// With `Task::marginals`, a row per variable. A method may leave empty the rows that were not asked for.
    RaggedArray marginals;
    /// On request, a row per factor in table order; empty for a structured factor whose table would be huge.
    RaggedArray factor_beliefs;
    std::optional<FreeEnergy> free_energy;  ///< Comes with `factor_beliefs`.

    /// With `Task::map`, a state per variable, and ln Π_a ψ_a there, soft evidence included.
    std::vector<State> assignment;
    std::optional<double> log_value;

    /// On request, the joint marginal of some variables, the last running fastest.
    std::vector<double> joint;
    /// On request, the likeliest assignments one after another, the best first, and the `log_value` of each.
    std::vector<State> best_assignments;
    std::vector<double> best_log_values;
    /// On request, independent draws from the posterior, one assignment after another.
    std::vector<State> samples;
};

}  // namespace cavity
