#pragma once

#include <string>
#include <string_view>

#include "cavity/graph/evidence.h"

namespace cavity {

/// Reads a UAI .evid file in either layout, or a JSON object that gives variables a state (`"rain": "yes"`),
/// a likelihood (`"rain": [0.8, 0.1]`) or `null`. The content decides which. "-" is standard input.
Evidence load_evidence(const std::string& path, const FactorGraph& model);

/// `name` stands for the text in error messages.
Evidence parse_evidence(std::string_view text, const FactorGraph& model, const std::string& name = "<text>");

class Tokenizer;

/// A string, or a number or a boolean as it is spelt, since states have names such as 1, 7.5 and TRUE.
std::string read_json_name(Tokenizer& in, std::string_view what);

}  // namespace cavity
