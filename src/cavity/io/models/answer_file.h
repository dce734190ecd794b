#pragma once

#include <string>

#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/io/plumbing/json_writer.h"

namespace cavity::io {

enum class AnswerFormat { table, json, csv, uai, npy };
constexpr auto names_of(AnswerFormat) {
    return std::array{"table", "json", "csv", "uai", "npy"};
}

/// "bp: approximate, converged in 31 sweeps".
std::string describe_status(const Answer& answer);

/// What to tell a user whose answer is approximate for this reason.
std::string describe_fallback(std::string_view why_not_exact);

/// The variables that an answer is about.
struct Reported {
    std::span<const VariableId> variables;  ///< If empty, all, but for `Task::mmap` none.
    std::span<const VariableId> joint;      ///< Those of the answer's joint marginal.
};

/// The UAI result format has no names, so it lists every variable, unless the task is `Task::mmap`. CSV and
/// .npy hold only one table: the joint marginal, the best assignments or the samples if the answer has one of
/// those.
void write_answer(const FactorGraph& model, Task task, const Answer& answer, const Reported& reported,
                  AnswerFormat format, Output& out, size_t threads = 1);

/// Throws unless these variables have equally many states, which their marginals need to form an array.
void require_equal_states(const FactorGraph& model, std::span<const VariableId> variables);

/// Adds to an open object the method, its status, and the marginals or the assignment of `variables`.
void write_answer_fields(const FactorGraph& model, Task task, const Answer& answer,
                         std::span<const VariableId> variables, JsonWriter& json, size_t threads = 1);

}  // namespace cavity::io
