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
    double fraction = 0.01;  ///< The most of the free variables that a step fixes.
    double backtrack = 0;    ///< The most variables that it releases for each one fixed; below 1.
    /// Sweeps between steps go on until a message changes by less than this on average. The largest change
    /// would ask more sweeps of larger problems, for no gain.
    double tol = 1e-3;
    bool is_reweighted = false;  ///< Beliefs of a formula, in the fields of `planting.h`.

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

/// `trivial`: the messages have nothing more to say. `no_clusters`: Σ is well below 0.
enum class Ending : unsigned char { trivial, unconverged, contradiction, no_clusters, out_of_time };
constexpr std::array<const char*, 5> names_of(Ending) {
    return {"trivial", "unconverged", "contradiction", "no-clusters", "out-of-time"};
}

struct Decimation {
    DecimationPlan plan;
    size_t variable_count = 0;  ///< At its start, after simplification.
    Ending ending = Ending::trivial;
    size_t steps = 0;
    size_t sweeps = 0;
    size_t fixed = 0;
    size_t released = 0;
    std::vector<Snapshot> history;  ///< The first step, the last, and one for every few sweeps.
};

/// `impossible` is said only with a proof.
enum class Status : unsigned char { solved, impossible, unknown };
using StatusNames = std::array<const char*, 3>;
constexpr StatusNames kFormulaStatusNames = {"satisfiable", "unsatisfiable", "unknown"};
constexpr StatusNames kGraphStatusNames = {"colorable", "uncolorable", "unknown"};

struct Solution {
    Status status = Status::unknown;
    /// Those that gave the answer, in the order in which they fixed variables. Empty if it is unknown.
    std::vector<Engine> engines;
    /// Checked against the input. An unsolved formula has none, and an unsolved graph the best colouring met.
    Values values;
    size_t conflicts = 0;                 ///< The edges whose ends have one colour.
    std::vector<Decimation> decimations;  ///< All that were run, in order.
    double seconds = 0;
};

}  // namespace cavity::survey
