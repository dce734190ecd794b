#include "cavity/io/dimacs.h"

#include <optional>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity {

using namespace io;

namespace {

struct DimacsHeader {
    size_t position;
    size_t nodes;
    size_t items;
};

/// Skips the rest of the line if a comment starts here.
bool skip_dimacs_comment(Tokenizer& tokens) {
    if (tokens.at_end()) return false;
    const char first = tokens.remaining().front();
    if (first != 'c' && first != 'C' && first != '#') return false;
    tokens.rest_of_line();
    return true;
}

void end_dimacs_line(Tokenizer& tokens) {
    if (!skip_dimacs_comment(tokens)) tokens.expect_end();
}

/// Reads "p FORMAT nodes items" if that is the first line after the comments.
std::optional<DimacsHeader> read_dimacs_header(Tokenizer& tokens, std::initializer_list<const char*> formats,
                                               const char* nodes, const char* items) {
    while (tokens.next_line() && skip_dimacs_comment(tokens)) {
    }
    DimacsHeader header{tokens.position()};
    if (tokens.at_end())
        tokens.fail_at(header.position, fmt::format("the file has no 'p' line and no {}", items));
    if (!tokens.accept("p")) return std::nullopt;
    if (std::ranges::none_of(formats, [&](const char* format) { return tokens.accept(format); }))
        tokens.fail_expecting(fmt::format("'{}'", *formats.begin()));
    header.nodes = tokens.integer(fmt::format("the number of {}", nodes), kMaxVariables);
    header.items = tokens.integer(fmt::format("the number of {}", items), kMaxEdges);
    end_dimacs_line(tokens);
    return header;
}

/// A literal, or the 0 that ends a clause.
int32_t read_dimacs_literal(Tokenizer& tokens, size_t most, bool declared) {
    const size_t start = tokens.position();
    const int64_t number = tokens.signed_integer("a literal");
    if (static_cast<size_t>(std::abs(number)) > most) {
        tokens.fail_at(start, fmt::format("the literal {} is out of range: {} {} variables", number,
                                          declared ? "the 'p' line declares" : "the limit is", most));
    }
    return number;
}

uint32_t read_dimacs_vertex(Tokenizer& tokens, size_t most, bool declared) {
    const size_t start = tokens.position();
    const uint64_t number = tokens.integer("a vertex");
    if (number == 0) tokens.fail_at(start, "vertices count from 1, but got 0");
    if (number > most) {
        tokens.fail_at(start, fmt::format("the vertex {} is out of range: {} {} vertices", number,
                                          declared ? "the 'p' line declares" : "the limit is", most));
    }
    return number - 1;
}

}  // namespace

survey::Formula parse_cnf(std::string_view text, const std::string& name) {
    Tokenizer tokens(text, name, {.lines = true});
    const auto header = read_dimacs_header(tokens, {"cnf"}, "variables", "clauses");
    survey::Formula formula{header ? header->nodes : 0};
    if (header) formula.clauses.starts.reserve(std::min(header->items, text.size() / 2) + 1);
    size_t clause_start = 0;
    while (tokens.next_line() && tokens.remaining().front() != '%') {
        if (skip_dimacs_comment(tokens)) continue;
        if (formula.clauses.open().empty()) clause_start = tokens.position();
        const int32_t number =
            read_dimacs_literal(tokens, header ? header->nodes : kMaxVariables, header.has_value());
        if (number != 0) {
            formula.clauses.items.push_back(survey::from_dimacs(number));
            formula.variable_count = std::max<size_t>(formula.variable_count, std::abs(number));
        } else if (header && formula.clauses.size() == header->items) {
            tokens.fail_at(clause_start, fmt::format("the 'p' line declares {} clauses, but here is another",
                                                     header->items));
        } else {
            formula.clauses.close();
        }
    }
    if (!formula.clauses.open().empty())
        tokens.fail_at(clause_start, "this clause does not end with 0; is the file cut short?");
    if (header && formula.clauses.size() != header->items) {
        tokens.fail_at(header->position, fmt::format("the 'p' line declares {} clauses, but the file has {}",
                                                     header->items, formula.clauses.size()));
    }
    tokens.blame(header ? header->position : 0, [&] { formula.check(); });
    return formula;
}

survey::Formula read_cnf(const std::string& path) {
    return parse_whole(path, parse_cnf);
}

void write_cnf(const survey::Formula& formula, Output& out) {
    out << "p cnf " << formula.variable_count << ' ' << formula.clauses.size() << '\n';
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        for (const survey::Literal literal : formula.clauses[c]) out << survey::to_dimacs(literal) << ' ';
        out << "0\n";
    }
}

survey::Graph parse_col(std::string_view text, const std::string& name) {
    Tokenizer tokens(text, name, {.lines = true});
    const auto header = read_dimacs_header(tokens, {"edge", "edges", "col"}, "vertices", "edges");
    size_t vertex_count = header ? header->nodes : 0;
    const auto read_vertex = [&] {
        const uint32_t vertex =
            read_dimacs_vertex(tokens, header ? header->nodes : kMaxVariables, header.has_value());
        vertex_count = std::max<size_t>(vertex_count, vertex + 1);
        return vertex;
    };
    std::vector<survey::Edge> edges;
    while (tokens.next_line()) {
        const size_t start = tokens.position();
        if (tokens.accept("e")) {
            const auto [u, v] = edges.emplace_back(survey::Edge{read_vertex(), read_vertex()});
            if (u == v) {
                tokens.fail_at(
                    start,
                    fmt::format("vertex {} is joined to itself, so the graph cannot be coloured", u + 1));
            }
            end_dimacs_line(tokens);
        } else if (tokens.accept("n")) {  // A vertex's weight means nothing to a colouring.
            read_vertex();
            tokens.rest_of_line();
        } else if (!skip_dimacs_comment(tokens)) {
            tokens.fail_expecting("an edge such as 'e 1 2'");
        }
    }
    const size_t listed = edges.size();
    survey::Graph graph = tokens.blame(header ? header->position : 0,
                                       [&] { return survey::Graph(vertex_count, std::move(edges)); });
    const size_t distinct = graph.edges().size();
    if (header && header->items != listed && header->items != distinct && header->items != 2 * distinct) {
        tokens.fail_at(header->position, fmt::format("the 'p' line declares {} edges, but the file has {}",
                                                     header->items, listed));
    }
    return graph;
}

survey::Graph read_col(const std::string& path) {
    return parse_whole(path, parse_col);
}

void write_col(const survey::Graph& graph, Output& out) {
    out << "p edge " << graph.vertex_count() << ' ' << graph.edges().size() << '\n';
    for (const auto [u, v] : graph.edges()) out << "e " << u + 1 << ' ' << v + 1 << '\n';
}

}  // namespace cavity
