#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/factors/potential.h"
#include "cavity/graph/names.h"

namespace cavity {

/// `map` finds the likeliest assignment of all the variables. `mmap`, marginal MAP, finds that of the queried
/// variables, with the rest summed out.
enum class Task { marginals, map, log_z, mmap };
constexpr auto names_of(Task) {
    return std::array{"marginals", "map", "log-z", "mmap"};
}
constexpr bool finds_assignment(Task task) {
    return task == Task::map || task == Task::mmap;
}

/// Stands for the state of a variable that `Task::mmap` has summed out. As an int32 it is -1.
constexpr State kSummedOut = ~State{0};

enum class Method : unsigned char { automatic, exact, bp, gbp, trw, mean_field, importance, gibbs, search };
constexpr auto names_of(Method) {
    return std::array{"auto", "exact", "bp", "gbp", "trw", "mean-field", "importance", "gibbs", "search"};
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

/// A set of variables whose joint belief generalised BP keeps.
struct RegionBelief {
    std::vector<VariableId> variables;
    double counting_number;      ///< The weight of its entropy in the Kikuchi free energy.
    std::vector<double> belief;  ///< The last variable runs fastest.
};

/// The result of inference on a discrete model. It always says how it was reached.
struct Answer {
    Method method = Method::bp;  ///< The method that ran; never `automatic`.
    bool exact = false;
    bool converged = false;
    size_t iterations = 0;
    double seconds = 0;
    /// If `Method::automatic` fell back to an approximation, this says why.
    std::string why_not_exact;
    /// A phrase for display, such as "conditioning on 3 variables". It may be empty.
    std::string details;
    std::vector<double> residuals;  ///< The residual after each sweep of an iterative method.

    /// ln Σ_x Π_a ψ_a(x_a) over the assignments that agree with the evidence. Absent for `Task::map` and
    /// `Task::mmap`. It is NaN where no estimate has support, and the bounds are then the answer.
    std::optional<double> log_z;
    /// Bounds that hold with certainty, where an approximate method gives them.
    std::optional<double> log_z_lower, log_z_upper;
    /// With `Task::marginals`, a row per variable. A method may leave empty the rows that were not asked for.
    RaggedArray marginals;
    /// On request, a row per factor in table order; empty for a structured factor whose table would be huge.
    RaggedArray factor_beliefs;
    std::optional<FreeEnergy> free_energy;  ///< Comes with `factor_beliefs`.
    /// Generalised BP gives these with `factor_beliefs`. Its `log_z` is minus the Kikuchi free energy.
    std::vector<RegionBelief> regions;

    /// A sampler gives the standard errors of `marginals`, row for row, and of `log_z`.
    RaggedArray standard_errors;
    std::optional<double> log_z_standard_error;
    /// The effective sample size of importance sampling, (Σ w)² / Σ w².
    std::optional<double> effective_samples;
    /// The largest R-hat of any state in Gibbs sampling. If it is well above 1, the chains disagree.
    std::optional<double> r_hat;

    /// With `Task::map`, a state per variable, and ln Π_a ψ_a there, soft evidence included. With
    /// `Task::mmap`, the variables outside the query are `kSummedOut`, and the product is summed over them.
    std::vector<State> assignment;
    std::optional<double> log_value;
    /// Set where that sum was beyond the limits, so that `log_value` only approximates it. There is then no
    /// gap.
    bool log_value_is_estimate = false;
    /// No assignment has a larger `log_value`. The difference of the two is the gap.
    std::optional<double> log_value_upper;
    /// Whether the gap is closed, up to rounding. An `exact` assignment is optimal too.
    bool proved_optimal = false;

    /// On request, the joint marginal of some variables, the last running fastest.
    std::vector<double> joint;
    /// On request, the likeliest assignments one after another, the best first, and the `log_value` of each.
    std::vector<State> best_assignments;
    std::vector<double> best_log_values;
    /// On request, independent draws from the posterior, one assignment after another.
    std::vector<State> samples;

    std::optional<double> gap() const {
        if (!log_value || !log_value_upper || log_value_is_estimate) return std::nullopt;
        return *log_value_upper > *log_value ? *log_value_upper - *log_value : 0;
    }
};

}  // namespace cavity
