#pragma once

#include <string>

#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/io/output.h"

namespace cavity {

enum class AnswerFormat { table, json, csv, uai };
constexpr auto names_of(AnswerFormat) {
    return std::array{"table", "json", "csv", "uai"};
}

/// "bp: approximate, converged in 31 sweeps".
std::string describe_status(const Answer& answer);

/// Writes the answer to `task` for the variables in `query`, or for all if it is empty.
/// The UAI result format has no names, so it always lists every variable.
void write_answer(const FactorGraph& model, Task task, const Answer& answer,
                  std::span<const VariableId> query, AnswerFormat format, Output& out);

}  // namespace cavity
