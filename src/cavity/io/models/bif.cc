// The Bayesian Interchange Format, version 0.15:
//
//     variable rain { type discrete [2] { yes, no }; }
//     probability (wet | rain) { (yes) 0.9, 0.1; default 0.2, 0.8; }

#include <fmt/format.h>

#include <algorithm>

#include "cavity/base/text.h"
#include "cavity/io/models/bif_names.h"
#include "cavity/io/models/model_formats.h"
#include "cavity/io/models/network_builder.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

namespace {

constexpr Syntax kBifSyntax{.punctuation = "{}()[];",
                            .separators = ",|",
                            .line_comment = "//",
                            .block_comments = true,
                            .quotes = true};

class BifReader {
  public:
    BifReader(std::string_view text, const std::string& name) : in_(text, name, kBifSyntax) {}

    FactorGraph read() {
        std::vector<size_t> early_blocks;  // Distributions that come before one of their variables.
        do {
            if (in_.accept("network")) {
                skip_block();
            } else if (in_.accept("variable")) {
                read_variable();
            } else if (!in_.accept("probability")) {
                in_.fail_expecting("'network', 'variable' or 'probability'");
            } else if (family_is_declared()) {
                read_distribution();
            } else {
                early_blocks.push_back(in_.position());
                skip_block();
            }
            in_.accept(";");
        } while (!in_.at_end());
        for (const size_t position : early_blocks) {
            in_.seek(position);
            read_distribution();
        }
        return network_.finish();
    }

  private:
    /// A property is free text. It ends at a semicolon or, where that was left out, with its line or its
    /// block.
    std::string_view read_property(size_t keyword_position) {
        const size_t start = keyword_position + std::string_view("property").size();
        in_.seek(start);
        const std::string_view text = in_.remaining();
        size_t length = 0;
        for (int depth = 0; length < text.size(); ++length) {
            const char c = text[length];
            depth += (c == '{') - (c == '}');
            if (c == '\n' || c == '\r' || depth < 0 || (c == ';' && depth == 0)) break;
            if (c == '"' && (length == 0 || !std::isalnum(static_cast<unsigned char>(text[length - 1])))) {
                if (const size_t close = text.find('"', length + 1); close != std::string_view::npos)
                    length = close;
            }
        }
        in_.seek(start + length);
        return text.substr(0, length);
    }

    /// Calls `read_entry(position)` for each entry between braces that is no property.
    template <typename ReadEntry>
    void read_block(const ReadEntry& read_entry) {
        in_.expect("{");
        while (!in_.accept("}")) {
            const size_t position = in_.position();
            if (in_.accept("property")) {
                noisy_max_ |= trim(read_property(position)) == "function max";
            } else if (!in_.accept(";")) {
                read_entry(position);
            }
        }
    }

    void skip_block() {
        while (in_.peek() != "{") in_.token("'{'");
        read_block([&](size_t) { in_.token("'}'"); });
    }

    std::string read_declared_name() {
        const size_t start = in_.position();
        const std::string_view rest = in_.remaining();
        std::string name = in_.name("a variable's name");
        if (in_.peek() == "{" || rest.starts_with('"')) return name;
        const size_t brace = rest.find_first_of("{;\r\n");
        if (brace == std::string_view::npos || rest[brace] != '{') return name;
        in_.seek(start + brace);
        name = to_utf8(trim(rest.substr(0, brace)));
        longest_unquoted_ = std::max(longest_unquoted_, name.size());
        return name;
    }

    /// Reads up to the closing brace: a state from each token or, failing that, from between commas.
    std::vector<std::string> read_states(size_t count) {
        const size_t start = in_.position();
        const std::string_view list = in_.remaining().substr(0, in_.remaining().find('}'));
        std::vector<std::string> states;
        while (!in_.at_end() && !in_.at_punctuation()) states.push_back(in_.name("a state's name"));
        if (states.size() != count || in_.peek() != "}") {
            if (std::vector<std::string> unquoted = split_unquoted_names(list, count); !unquoted.empty()) {
                states = std::move(unquoted);
                for (const std::string& state : states)
                    longest_unquoted_ = std::max(longest_unquoted_, state.size());
                in_.seek(start + list.size());
            }
        }
        if (!in_.accept("}")) in_.fail_expecting("a state's name or '}'");
        return states;
    }

    /// Reads a name that has been declared. Without quotes, only the declarations show where it ends.
    std::string read_known_name(std::string_view what, FunctionRef<bool(const std::string&)> is_name) {
        const size_t start = in_.position();
        const std::string_view rest = in_.remaining();
        const std::optional<size_t> length =
            longest_unquoted_ > 0 ? match_unquoted_name(rest, longest_unquoted_, is_name) : std::nullopt;
        if (!length) return in_.name(what);
        in_.seek(start + *length);
        return to_utf8(rest.substr(0, *length));
    }

    void read_variable() {
        const size_t start = in_.position();
        std::string name = read_declared_name();
        std::vector<std::string> states;
        read_block([&](size_t position) {
            if (!states.empty() || !in_.accept("type")) in_.fail_expecting("one 'type', a 'property' or '}'");
            in_.expect("discrete");
            in_.expect("[");
            const uint64_t count = in_.integer("the number of states");
            in_.expect("]");
            in_.expect("{");
            states = read_states(count);
            if (states.size() == count) return;
            in_.fail_at(
                position,
                fmt::format(
                    "variable '{}' claims {} states, but lists {}{}", name, count, states.size(),
                    states.size() > count ? "; a name with spaces needs quotes, or commas around it" : ""));
        });
        network_.add_variable(start, std::move(name), std::move(states));
    }

    /// Calls `visit(position, name)` for the child and each parent.
    template <typename Visit>
    void read_family(const Visit& visit) {
        in_.expect("(");
        do {
            const size_t position = in_.position();
            visit(position, read_known_name("a variable's name", [&](const std::string& name) {
                      return network_.model().names().is_declared(name);
                  }));
        } while (!in_.accept(")"));
    }

    bool family_is_declared() {
        const FactorGraph& model = network_.model();
        const size_t start = in_.position();
        bool declared = true;
        read_family([&](size_t, const std::string& name) { declared &= model.names().is_declared(name); });
        in_.seek(start);
        return declared;
    }

    void read_distribution() {
        const size_t start = in_.position();
        std::vector<VariableId> family;
        read_family([&](size_t position, const std::string& name) {
            family.push_back(network_.variable(position, name));
        });
        network_.begin_distribution(start, family);
        noisy_max_ = false;
        read_block([&](size_t position) {
            if (in_.accept("(")) {
                const size_t row = read_row_label(std::span(family).subspan(1));
                network_.read_weights();
                network_.take_row(position, row);
            } else if (in_.accept("table")) {
                network_.read_weights();
                network_.take_table(position, NetworkBuilder::ChildRuns::slowest);
            } else if (in_.accept("default")) {
                network_.read_weights();
                network_.take_default_row(position);
            } else {
                in_.fail_expecting("a row's '(', 'table', 'default' or '}'");
            }
        });
        network_.end_distribution(
            noisy_max_ ? ": this is a noisy-max node, and the file does not say whether its rows "
                         "include the leak; export the network with full tables"
                       : "");
    }

    size_t read_row_label(std::span<const VariableId> parents) {
        const FactorGraph& model = network_.model();
        size_t row = 0;
        for (const VariableId parent : parents) {
            const size_t position = in_.position();
            const std::string state =
                read_known_name("a state for each parent", [&](const std::string& name) {
                    return model.names().find_state(parent, name, model.cardinality(parent)).has_value();
                });
            row = row * model.cardinality(parent) +
                  in_.blame(position, [&] { return model.state(parent, state); });
        }
        in_.expect(")");
        return row;
    }

    Tokenizer in_;
    NetworkBuilder network_{in_, NetworkBuilder::Rows::probabilities};
    bool noisy_max_ = false;
    size_t longest_unquoted_ = 0;  ///< The bytes in the longest name that is not one token.
};

/// Quotes a name only where it must, since not every reader takes quotes.
std::string bif_name(std::string_view name) {
    std::string text = to_utf8(name);
    const auto is_plain = [](unsigned char c) { return c > ' ' && std::strchr("{}()[];,|\"", c) == nullptr; };
    const bool opens_comment = text.find("//") != std::string::npos || text.find("/*") != std::string::npos;
    if (!text.empty() && !opens_comment && std::ranges::all_of(text, is_plain)) return text;
    std::string quoted = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') quoted += '\\';
        quoted += c;
    }
    return quoted + '"';
}

void write_bif_distribution(const FactorGraph& model, FactorId factor, Output& out) {
    const PotentialView potential = model.potential(factor);
    const auto parents = model.scope(factor).first(potential.arity() - 1);
    out << "probability ( " << bif_name(model.variable_name(model.scope(factor).back()));
    for (size_t i = 0; i < parents.size(); ++i)
        out << (i == 0 ? " | " : ", ") << bif_name(model.variable_name(parents[i]));
    out << " ) {\n";
    const Weights table = Weights::table_of(potential);
    std::vector<State> given(parents.size(), 0);
    for (size_t first = 0; first < table.values.size(); first += potential.shape.back()) {
        for (size_t i = 0; i < parents.size(); ++i) {
            out << (i == 0 ? "  (" : ", ") << bif_name(model.state_name(parents[i], given[i]));
        }
        out << (parents.empty() ? "  table " : ") ");
        table.write(out, first, potential.shape.back(), ", ");
        out << ";\n";
        next_assignment(given, potential.shape.first(parents.size()));
    }
    out << "}\n";
}

}  // namespace

FactorGraph read_bif(std::string_view text, const std::string& name) {
    return BifReader(text, name).read();
}

void write_bif(const FactorGraph& model, Output& out) {
    out << "network unknown {\n}\n";
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        out << "variable " << bif_name(model.variable_name(variable)) << " {\n";
        out << "  type discrete [ " << model.cardinality(variable) << " ] { ";
        for (State state = 0; state < model.cardinality(variable); ++state) {
            out << (state == 0 ? "" : ", ") << bif_name(model.state_name(variable, state));
        }
        out << " };\n}\n";
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor)
        write_bif_distribution(model, factor, out);
}

}  // namespace cavity::io
