#pragma once

#include <optional>
#include <vector>

#include "cavity/base/progress.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"

namespace cavity {

/// What to compute. The less is asked for, the more of a model can be left out.
struct Query {
    Task task = Task::marginals;
    /// The variables whose marginals are wanted. If empty, they are those of `joint`, or else all.
    /// With `Task::mmap` they are the variables to maximise over, and if there are none, all are summed out.
    std::vector<VariableId> variables;
    std::vector<VariableId> joint;  ///< Variables whose joint marginal is wanted.
    size_t best = 0;                ///< With `Task::map`, how many of the likeliest assignments to list.
    size_t samples = 0;
    bool factor_beliefs = false;

    /// Throws `InputError` unless the parts suit the model and the task.
    void check(const FactorGraph& model) const;
    /// Checks the query for a table of cases with these columns. It may ask only for marginals, log Z or one
    /// assignment.
    void check_for_cases(const FactorGraph& model, std::span<const VariableId> columns) const;
    bool needs_cliques() const { return !joint.empty() || best != 0 || samples != 0; }
    /// Whether it asks for no more than marginals, log Z or one assignment.
    bool is_plain() const { return !needs_cliques() && !factor_beliefs; }
    /// The variables that the answer is about.
    std::vector<VariableId> variables_or_all(const FactorGraph& model) const;
};

struct ExactOptions {
    size_t memory_limit = 0;  ///< In bytes; 0 allows what the process may use.
    /// Work whose operation count puts it above this many seconds is refused. No clock is read.
    std::optional<double> work_limit;
    /// Work that is still running after this many seconds is stopped.
    std::optional<double> time_limit;
    /// If set, the search for an order stops early on a model far beyond the limits. The refusal then cannot
    /// give the size needed.
    bool gives_up_early = false;
    uint64_t seed = 0;
    size_t threads = 0;
    ProgressCallback progress;
    /// Set if the caller will anneal the order and condition on variables, so that memory is no obstacle.
    bool anneals = false;

    size_t memory_allowed() const;
};

/// What an exact answer takes, with the best elimination order that was found.
struct ExactCost {
    /// A cautious speed for one thread. It is fixed, so that choices based on it repeat.
    static constexpr double kOperationsPerSecond = 3e9;

    size_t width = 0;  ///< The number of variables in the widest clique, less one.
    size_t cliques = 0;
    double largest_clique = 0;  ///< In table entries. The whole table is never stored.
    double operations = 0;
    double bytes = 0;

    double seconds() const { return operations / kOperationsPerSecond; }
};

}  // namespace cavity
