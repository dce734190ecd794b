#pragma once

// A spreadsheet or a data frame turns the state "1" into 1.0, "1,0" or "+1".

#include "cavity/graph/factor_graph.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

/// The number that a text spells, with a point or a comma as its decimal mark.
std::optional<double> spelled_number(std::string_view text);

/// The only state whose name spells the same number as `text`. A state without a name spells its index.
std::optional<State> find_numbered_state(const FactorGraph& model, VariableId variable,
                                         std::string_view text);

/// By its name, or else by `find_numbered_state`. Throws `InputError`, with the states that there are.
State state_spelled_by(const FactorGraph& model, VariableId variable, std::string_view text);

/// A string, or a number or a boolean as it is spelt, since states have names such as 1, 7.5 and TRUE.
std::string read_json_name(Tokenizer& in, std::string_view what);

}  // namespace cavity::io
