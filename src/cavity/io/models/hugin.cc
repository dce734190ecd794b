// Hugin's NET language, for discrete Bayesian networks. The child runs fastest, and rows may be counts.
//
//     node rain { states = ("yes" "no"); }
//     potential (wet | rain) { data = ((9 1) (2 8)); }

#include <fmt/format.h>

#include <algorithm>

#include "cavity/base/function_ref.h"
#include "cavity/base/text.h"
#include "cavity/io/models/model_formats.h"
#include "cavity/io/models/network_builder.h"

namespace cavity::io {

namespace {

class HuginReader {
  public:
    HuginReader(std::string_view text, const std::string& name)
        : in_(text, name,
              {.punctuation = "{}()=;|", .separators = ",", .line_comment = "%", .quotes = true}) {}

    FactorGraph read() {
        if (in_.accept("class")) {
            in_.name("the class's name");
            in_.expect("{");
            while (!in_.accept("}")) read_statement();
            in_.expect_end();
        } else {
            do read_statement();
            while (!in_.at_end());
        }
        return network_.finish();
    }

  private:
    void read_statement() {
        const size_t position = in_.position();
        in_.accept("discrete");
        for (const char* kind : {"continuous", "decision", "utility", "function", "instance"}) {
            if (!in_.accept(kind)) continue;
            in_.fail_at(position,
                        fmt::format("{} nodes are not supported, only discrete chance nodes", kind));
        }
        if (in_.accept("node")) return read_node();
        if (in_.accept("potential")) return read_potential();
        if (in_.accept("net")) return read_attributes([](std::string_view) { return false; });
        // What is left is an attribute of the class.
        if (!in_.at_end()) in_.token("an attribute");
        if (in_.accept("=")) return skip_value();
        in_.seek(position);
        in_.fail_expecting("'net', 'node' or 'potential'");
    }

    /// `read_value(attribute)` returns false for the attributes that it leaves to be skipped.
    void read_attributes(FunctionRef<bool(std::string_view)> read_value) {
        in_.expect("{");
        while (!in_.accept("}")) {
            const std::string attribute = in_.name("an attribute or '}'");
            in_.expect("=");
            if (read_value(attribute)) {
                in_.expect(";");
            } else {
                skip_value();
            }
        }
    }

    void skip_value() {
        while (!in_.accept(";")) {
            if (in_.peek() == "}") in_.fail_expecting("';'");
            in_.token("';'");
        }
    }

    void read_node() {
        const size_t position = in_.position();
        std::string name = in_.name("a node's name");
        std::vector<std::string> states;
        std::vector<std::string> values;
        read_attributes([&](std::string_view attribute) {
            const bool is_states = equal_ignoring_case(attribute, "states");
            if (!is_states && !equal_ignoring_case(attribute, "state_values")) return false;
            in_.expect("(");
            while (!in_.accept(")")) (is_states ? states : values).push_back(in_.name("a state or ')'"));
            return true;
        });
        // Numbered and interval nodes leave their labels blank.
        if (std::ranges::all_of(states, &std::string::empty)) {
            for (size_t i = 0; i < states.size(); ++i) {
                states[i] = values.size() == states.size()       ? values[i]
                            : values.size() == states.size() + 1 ? values[i] + " - " + values[i + 1]
                                                                 : std::to_string(i);
            }
        }
        network_.add_variable(position, std::move(name), std::move(states));
    }

    void read_potential() {
        const size_t start = in_.position();
        std::vector<VariableId> family;
        const auto read_member = [&] {
            const size_t position = in_.position();
            family.push_back(network_.variable(position, in_.name("a node's name")));
        };
        in_.expect("(");
        read_member();
        if (in_.accept("|")) {
            while (!in_.at_punctuation()) read_member();
        }
        in_.expect(")");
        network_.begin_distribution(start, family);
        read_attributes([&](std::string_view attribute) {
            if (!equal_ignoring_case(attribute, "data")) return false;
            const size_t position = in_.position();
            do network_.read_weights();
            while (in_.accept("(") || in_.accept(")"));
            network_.take_table(position, NetworkBuilder::ChildRuns::fastest);
            return true;
        });
        network_.end_distribution(": the potential has no 'data', and expressions are not evaluated");
    }

    Tokenizer in_;
    NetworkBuilder network_{in_, NetworkBuilder::Rows::counts};
};

}  // namespace

FactorGraph read_hugin(std::string_view text, const std::string& name) {
    return HuginReader(text, name).read();
}

}  // namespace cavity::io
