#pragma once

#include <array>
#include <vector>

#include "cavity/survey/surveys.h"

namespace cavity::survey {

/// For each variable a truth value (0 or 1) or a colour, or `kUnset`.
using Values = std::vector<uint32_t>;
constexpr uint32_t kUnset = ~0U;

enum class Engine : unsigned char {
    unit_propagation,
    greedy,
    clique,
    sp,
    bsp,
    bp,
    local_search,
    cadical,
    reweighted_bp
};
constexpr std::array<const char*, 9> names_of(Engine) {
    return {"unit-propagation", "greedy",  "clique",       "sp", "bsp", "bp",
            "local-search",     "cadical", "reweighted-bp"};
}

struct DecimationPlan {
    Rule rule = Rule::survey;
    double fraction = 0.01;  ///< The largest share of the free variables that a step fixes.
    double backtrack = 0;    ///< The most variables that a step releases for each one fixed; below 1.
    /// Sweeps between steps go on until a message changes by less than this on average. A test of the largest
    /// change would cost larger problems more sweeps, for no gain.
    double tol = 1e-3;
    bool is_reweighted = false;  ///< Whether BP on a formula is reweighted to find a planted solution.

    Engine engine() const {
        if (is_reweighted) return Engine::reweighted_bp;
        return rule == Rule::belief ? Engine::bp : backtrack > 0 ? Engine::bsp : Engine::sp;
    }
};

/// The state of a decimation before a step.
struct Snapshot {
    size_t sweeps;
    size_t fixed;
    double complexity;  ///< Σ of the free variables, or under BP their entropy.
    double frozen;      ///< The mean chance that a free variable is frozen.
};

/// Why a decimation stopped. `trivial` means that the messages no longer favour any value, and `no_clusters`
/// that the complexity Σ is well below 0.
enum class Ending : unsigned char { trivial, unconverged, contradiction, no_clusters, out_of_time };
constexpr std::array<const char*, 5> names_of(Ending) {
    return {"trivial", "unconverged", "contradiction", "no-clusters", "out-of-time"};
}

struct Decimation {
    DecimationPlan plan;
    size_t variable_count = 0;  ///< The number at the start, after simplification.
    Ending ending = Ending::trivial;
    size_t steps = 0;
    size_t sweeps = 0;
    size_t fixed = 0;
    size_t released = 0;
    std::vector<Snapshot> history;  ///< The first step, the last, and one for every few sweeps.
};

/// `impossible` is reported only with a proof.
enum class Status : unsigned char { solved, impossible, unknown };
using StatusNames = std::array<const char*, 3>;
constexpr StatusNames kFormulaStatusNames = {"satisfiable", "unsatisfiable", "unknown"};
constexpr StatusNames kGraphStatusNames = {"colorable", "uncolorable", "unknown"};

struct Solution {
    Status status = Status::unknown;
    /// The engines that gave the answer, in the order in which they fixed variables; none if it is unknown.
    std::vector<Engine> engines;
    /// The solution, checked against the input. An unsolved formula has none, and an unsolved graph has the
    /// best colouring found.
    Values values;
    size_t conflicts = 0;                 ///< The edges whose ends have one colour.
    std::vector<Decimation> decimations;  ///< All that were run, in order.
    double seconds = 0;
};

}  // namespace cavity::survey
