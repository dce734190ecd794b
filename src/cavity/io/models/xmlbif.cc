// XMLBIF 0.3. In a TABLE the child runs fastest and the first GIVEN slowest.

#include <algorithm>
#include <pugixml.hpp>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/models/model_formats.h"
#include "cavity/io/models/network_builder.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

namespace {

std::vector<pugi::xml_node> xml_children(pugi::xml_node parent, std::string_view tag) {
    std::vector<pugi::xml_node> found;
    for (const pugi::xml_node child : parent) {
        if (equal_ignoring_case(child.name(), tag)) found.push_back(child);
    }
    return found;
}

size_t xml_position(pugi::xml_node node) {
    return std::max<ptrdiff_t>(node.offset_debug(), 0);
}

pugi::xml_node only_xml_child(const Tokenizer& in, pugi::xml_node parent, std::string_view tag) {
    const std::vector<pugi::xml_node> found = xml_children(parent, tag);
    if (found.size() == 1) return found[0];
    in.fail_at(xml_position(parent),
               fmt::format("expected one <{}> in here, but found {}", tag, found.size()));
}

std::string xml_text(pugi::xml_node node) {
    std::string text;
    for (const pugi::xml_node piece : node) text += piece.value();
    return to_utf8(trim(text));
}

void read_xmlbif_variable(const Tokenizer& in, pugi::xml_node variable, NetworkBuilder& network) {
    std::string name = xml_text(only_xml_child(in, variable, "NAME"));
    for (const pugi::xml_attribute attribute : variable.attributes()) {
        const std::string_view type = attribute.value();
        if (equal_ignoring_case(attribute.name(), "TYPE") &&
            (equal_ignoring_case(type, "decision") || equal_ignoring_case(type, "utility"))) {
            in.fail_at(xml_position(variable),
                       fmt::format("'{}' is a {} node; influence diagrams are not supported", name, type));
        }
    }
    std::vector<std::string> states;
    for (const pugi::xml_node outcome : xml_children(variable, "OUTCOME"))
        states.push_back(xml_text(outcome));
    network.add_variable(xml_position(variable), std::move(name), std::move(states));
}

void read_xmlbif_definition(Tokenizer& in, pugi::xml_node definition, NetworkBuilder& network) {
    const auto variable = [&](pugi::xml_node node) {
        return network.variable(xml_position(node), xml_text(node));
    };
    std::vector<VariableId> family{variable(only_xml_child(in, definition, "FOR"))};
    for (const pugi::xml_node given : xml_children(definition, "GIVEN")) family.push_back(variable(given));
    network.begin_distribution(xml_position(definition), family);
    // The numbers are read from the file's own text, so that an error among them has its line.
    const pugi::xml_node table = only_xml_child(in, definition, "TABLE");
    for (const pugi::xml_node piece : table) {
        in.seek(xml_position(piece));
        network.read_weights();
    }
    network.take_table(xml_position(table), NetworkBuilder::ChildRuns::fastest);
    network.end_distribution();
}

void check_xml_name(const std::string& name) {
    if (trim(name) == name && std::ranges::none_of(name, [](unsigned char c) { return c < ' '; })) return;
    fail("XMLBIF cannot hold the name '{}', which has a control character or a space at one end; BIF can",
         name);
}

void write_xml_element(Output& out, std::string_view tag, const std::string& text) {
    out << "  <" << tag << '>';
    for (const char c : to_utf8(text)) {
        out << (c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string_view(&c, 1));
    }
    out << "</" << tag << ">\n";
}

}  // namespace

FactorGraph read_xmlbif(std::string_view text, const std::string& name) {
    Tokenizer in(text, name, {.punctuation = "<]", .separators = ","});
    const std::string_view xml = in.remaining();
    pugi::xml_document document;
    const pugi::xml_parse_result parsed =
        document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!parsed)
        in.fail_at(parsed.offset, fmt::format("this is not well-formed XML: {}", parsed.description()));
    const pugi::xml_node root = only_xml_child(in, only_xml_child(in, document, "BIF"), "NETWORK");

    NetworkBuilder network(in, NetworkBuilder::Rows::probabilities);
    for (const pugi::xml_node variable : xml_children(root, "VARIABLE"))
        read_xmlbif_variable(in, variable, network);
    for (const pugi::xml_node definition : xml_children(root, "DEFINITION")) {
        read_xmlbif_definition(in, definition, network);
    }
    return network.finish();
}

void write_xmlbif(const FactorGraph& model, Output& out) {
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        check_xml_name(model.variable_name(variable));
        for (State state = 0; state < model.cardinality(variable); ++state)
            check_xml_name(model.state_name(variable, state));
    }
    out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<BIF "
           "VERSION=\"0.3\">\n<NETWORK>\n<NAME>unknown</NAME>\n";
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        out << "<VARIABLE TYPE=\"nature\">\n";
        write_xml_element(out, "NAME", model.variable_name(variable));
        for (State state = 0; state < model.cardinality(variable); ++state) {
            write_xml_element(out, "OUTCOME", model.state_name(variable, state));
        }
        out << "</VARIABLE>\n";
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        out << "<DEFINITION>\n";
        write_xml_element(out, "FOR", model.variable_name(scope.back()));
        for (const VariableId parent : scope.first(scope.size() - 1)) {
            write_xml_element(out, "GIVEN", model.variable_name(parent));
        }
        const Weights table = Weights::table_of(model.potential(factor));
        out << "  <TABLE>";
        table.write(out, 0, table.values.size(), " ");
        out << "</TABLE>\n</DEFINITION>\n";
    }
    out << "</NETWORK>\n</BIF>\n";
}

}  // namespace cavity::io
