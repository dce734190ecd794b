#pragma once

#include <optional>

#include "cavity/base/options.h"
#include "cavity/base/progress.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/graph.h"
#include "cavity/survey/solution.h"

namespace cavity::survey {

enum class Method : unsigned char { automatic, sp, bsp, bp, local_search, complete };
constexpr std::array<const char*, 6> names_of(Method) {
    return {"auto", "sp", "bsp", "bp", "local-search", "complete"};
}

struct SolveOptions {
    Method method = Method::automatic;
    std::optional<double> time_limit;
    std::optional<uint32_t> attempts;
    std::optional<double> fraction;
    std::optional<double> backtrack;
    uint64_t seed = 0;
    size_t threads = 0;  ///< Accepted as everywhere; a search runs on one thread.
    ProgressCallback progress;

    template <typename Visit>
    void describe(Visit&& visit) {
        visit("method", method, "One engine, or a choice among them by the kind of problem");
        visit("time_limit", time_limit, "Seconds for which to go on trying");
        visit("attempts", attempts,
              "Most attempts, each more careful than the last (4 to 7 without a time limit)");
        visit("fraction", fraction, "Most of the free variables to fix in a step (falls with each attempt)");
        visit("backtrack", backtrack, "Most variables to release for each one fixed, below 1");
        visit("seed", seed, "Seed of the first messages and of the search");
        visit("threads", threads, "Has no effect here");
    }
    void check() const;
};

/// Searches for an assignment that satisfies the formula, or for a proof that none does.
Solution solve_sat(const Formula& formula, const SolveOptions& options = {});

/// Searches for a proper colouring, or for a proof that there is none. Colours count from 0.
Solution color(const Graph& graph, size_t colours, const SolveOptions& options = {});

/// Names the engines that gave the answer, as in "bsp + local-search", or returns "none".
std::string describe_engines(const Solution& solution);

}  // namespace cavity::survey
