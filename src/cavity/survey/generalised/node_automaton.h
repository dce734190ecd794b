#pragma once

// Survey propagation is BP on the model of *covers*. Each edge of the formula or graph has a symbol, and each
// node allows some patterns of the symbols around it. An automaton reads those symbols in any order and
// accepts a pattern by exactly one path, so a node splits into a chain of small tables whatever its degree.

#include <array>
#include <vector>

#include <cmath>
#include "cavity/factors/potential.h"

namespace cavity::survey {

/// The symbols on an edge of a formula.
enum ClauseSymbol : State {
    kRequest,  ///< The clause needs the variable, as all its others are frozen against it.
    kWarning,  ///< The variable is frozen against the clause.
    kNeither,
};

/// The symbols on an edge of a graph: what its first end sends and what its second does. Each is a colour, or
/// `colours` for none, and they are not the same colour.
std::vector<std::array<State, 2>> colour_symbols(State colours);

struct NodeAutomaton {
    static constexpr State kRejected = ~State{0};

    struct Step {
        State symbol, next;
    };

    State symbols;
    State outcomes;  ///< The values to which the node can be frozen and, last, free.
    std::vector<State> initial;
    std::vector<State> outcome_of;  ///< By final state.
    /// By the edge's side, then by state. The side is whether a literal is negated, or the end of an edge.
    std::array<std::vector<std::vector<Step>>, 2> steps;

    State states() const { return outcome_of.size(); }
    /// The size of a table that reads some edges in the middle of a node's chain.
    double link_entries(size_t edges) const { return std::pow(symbols, edges) * states() * states(); }
    /// The size of a table that is the whole chain. If the node has other edges too, it starts from any
    /// state.
    double chain_entries(size_t edges, bool has_others) const {
        return std::pow(symbols, edges) * (has_others ? states() : 1) * outcomes;
    }

    /// One request and the rest warnings, or no request and at least two of neither.
    static NodeAutomaton clause();
    /// Free, with neither on every edge; or warnings to the clauses of one sign, and a request from at least
    /// one of the others.
    static NodeAutomaton variable();
    /// It may not receive every colour, and sends along each edge the one colour that its other edges leave.
    static NodeAutomaton vertex(State colours);
};

}  // namespace cavity::survey
