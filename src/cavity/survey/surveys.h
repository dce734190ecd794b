#pragma once

// The fixed point of survey propagation, in float64. The equations are those of Braunstein, Mézard and
// Zecchina (2005) for a formula, and of Mulet, Pagnani, Weigt and Zecchina (2002) for a colouring.

#include "cavity/base/buffer.h"
#include "cavity/base/options.h"
#include "cavity/base/progress.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/graph.h"

namespace cavity::survey {

/// Surveys count clusters of solutions; beliefs count solutions.
enum class Rule : unsigned char { survey, belief };
constexpr std::array<const char*, 2> names_of(Rule) {
    return {"sp", "bp"};
}

struct SurveyOptions {
    Rule rule = Rule::survey;
    uint32_t max_iter = 1000;
    double tol = 1e-6;
    double damping = 0;
    uint64_t seed = 0;
    ProgressCallback progress;
    std::optional<double> time_limit;  ///< Seconds from the call after which no further sweep starts.

    template <typename Visit>
    void describe(Visit&& visit) {
        visit("rule", rule, "Pass surveys or beliefs");
        visit("max_iter", max_iter, "Most sweeps to run");
        visit("tol", tol, "Stop when no message changes by this much");
        visit("damping", damping, "Weight of the old message");
        visit("seed", seed, "Seed of the first messages");
    }
    void check() const;
};

struct Surveys {
    /// For a formula, η(clause → variable) by edge; it is 0 in a tautology and for a literal's repeats.
    /// For a graph, [edge][from its first end, from its second][colour].
    Buffer<double> surveys;
    /// [variable][value]: the share of clusters in which it is frozen to each value (false and true, or the
    /// colours) and, last, in which it is free.
    Buffer<double> biases;
    /// Σ, the logarithm of the number of clusters, or under BP of solutions. It is not per variable.
    double complexity = 0;
    /// The mean chance that a variable is frozen. It is 0 at the trivial fixed point.
    double frozen = 0;
    bool converged = false;
    size_t iterations = 0;
    double change = 0;  ///< The largest change of a message in the last sweep.
};

/// Iterates the messages towards a fixed point. Throws `InputError` if unit propagation refutes the formula,
/// since its surveys are then undefined.
Surveys find_surveys(const Formula& formula, const SurveyOptions& options = {});
Surveys find_surveys(const Graph& graph, size_t colours, const SurveyOptions& options = {});

}  // namespace cavity::survey
