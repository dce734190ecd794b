#include "cavity/io/models/numbered_state.h"

#include <cmath>
#include <utility>

#include <nlohmann/json.hpp>
#include "cavity/base/text.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

std::optional<double> spelled_number(std::string_view text) {
    std::string digits(text.substr(text.starts_with('+')));
    // Before three digits, a comma could also mark thousands.
    if (const size_t comma = digits.find(','); comma != std::string::npos && digits.size() != comma + 4)
        digits[comma] = '.';
    return to_number<double>(digits);
}

std::optional<State> find_numbered_state(const FactorGraph& model, VariableId variable,
                                         std::string_view text) {
    const double number = spelled_number(text).value_or(std::nan(""));
    if (std::isnan(number)) return std::nullopt;
    if (!model.names().has_state_names(variable)) {
        if (number >= 0 && number < model.cardinality(variable) && number == std::floor(number))
            return number;
        return std::nullopt;
    }
    std::optional<State> found;
    for (State state = 0; state < model.cardinality(variable); ++state) {
        if (spelled_number(model.state_name(variable, state)) != number) continue;
        if (std::exchange(found, state)) return std::nullopt;
    }
    return found;
}

State state_spelled_by(const FactorGraph& model, VariableId variable, std::string_view text) {
    std::optional<State> state = model.names().find_state(variable, text, model.cardinality(variable));
    if (!state) state = find_numbered_state(model, variable, text);
    return state ? *state : model.state(variable, text);
}

std::string read_json_name(Tokenizer& in, std::string_view what) {
    if (!in.peek().starts_with('"')) return in.name(what);
    const nlohmann::json text =
        nlohmann::json::parse(to_utf8(in.peek()), nullptr, /*allow_exceptions=*/false);
    if (!text.is_string()) in.fail_expecting("a valid JSON string");
    in.token(what);
    return text.get<std::string>();
}

}  // namespace cavity::io
