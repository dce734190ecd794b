// Graphviz DOT: arrows from parents to children where every factor is conditional, else the factor graph.

#include "cavity/base/options.h"
#include "cavity/io/models/model_formats.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

namespace {

/// Graphviz reads backslash escapes and HTML entities inside a quoted label.
void write_dot_label(Output& out, std::string_view text) {
    out << "label=\"";
    for (const char c : to_utf8(text)) {
        if (c == '"' || c == '\\') out << '\\';
        out << (c == '&' ? "&amp;" : c == '\n' ? "\\n" : c >= 0 && c < ' ' ? " " : std::string_view(&c, 1));
    }
    out << '"';
}

}  // namespace

void write_dot(const FactorGraph& model, Output& out) {
    bool directed = true;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor)
        directed &= model.is_conditional(factor);
    out << (directed ? "digraph" : "graph") << " model {\n";
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        out << "  v" << variable << " [";
        write_dot_label(out, model.variable_name(variable));
        out << "];\n";
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (directed) {
            for (const VariableId parent : scope.first(scope.size() - 1)) {
                out << "  v" << parent << " -> v" << scope.back() << ";\n";
            }
            continue;
        }
        const PotentialKind kind = model.potential(factor).kind;
        out << "  f" << factor << " [shape=box, width=0.2, height=0.2, style=filled, ";
        write_dot_label(out, kind == PotentialKind::table ? "" : name_of(kind));
        out << "];\n";
        for (const VariableId variable : scope) out << "  f" << factor << " -- v" << variable << ";\n";
    }
    out << "}\n";
}

}  // namespace cavity::io
