#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/factor_graph.h"
#include "cavity/io/plumbing/json_writer.h"

namespace cavity::io {

/// A part of an answer that is a list of assignments: a joint marginal, the best assignments or the samples.
struct AssignmentRows {
    /// Returns the lists that the answer has. The best assignments and the samples show only `variables`. All
    /// the arguments must outlive the result.
    static std::vector<AssignmentRows> in(const FactorGraph& model, const Answer& answer,
                                          std::span<const VariableId> variables,
                                          std::span<const VariableId> joint);

    void write_table(Output& out) const;
    void write_csv(Output& out) const;
    /// As .npy: a joint marginal with an axis for each variable, or else the rows of states.
    void write_array(Output& out) const;
    /// A field `title`: {"variables": [names], "states": [[a name for each]], and the numbers if any}.
    void write_json(JsonWriter& json) const;

    const FactorGraph& model;
    std::string_view title;
    std::span<const VariableId> variables;
    size_t rows;
    /// A state for every variable of the model, row after row. If empty, the rows are all the assignments in
    /// order.
    std::span<const State> states;
    std::string_view number_name;  ///< Empty if a row has no number.
    std::span<const double> numbers;

  private:
    void for_each_row(FunctionRef<void(size_t, std::span<const std::string>)> visit) const;
};

}  // namespace cavity::io
