#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::cli {

inline constexpr const char* kQueryFileHelp =
    "The query as a UAI .query file: a count, then that many indices";

/// The values of --query and --query-file.
struct QueryFlags {
    std::vector<std::string> names;
    std::optional<std::string> path;

    /// Throws unless the flags suit the task.
    void check(Task task) const;
    /// A variable that was named twice is listed once.
    std::vector<VariableId> variables(const FactorGraph& model) const;
};

}  // namespace cavity::cli
