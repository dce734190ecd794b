#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/base/lists.h"
#include "cavity/survey/generalised/node_automaton.h"

namespace cavity::survey {

/// Nodes with their rules, and edges between them. Edge e has the *ends* 2e and 2e + 1.
struct CoverProblem {
    struct End {
        uint32_t node;
        uint8_t side;
    };

    std::vector<NodeAutomaton> rules;  ///< All read the same symbols.
    std::vector<uint8_t> rule_of;      ///< By node.
    std::vector<End> ends;

    State symbols() const { return rules[0].symbols; }
    const NodeAutomaton& rule(uint32_t node) const { return rules[rule_of[node]]; }
    /// The ends of the edges that pass a test.
    Lists<uint32_t> ends_by_node(FunctionRef<bool(size_t)> is_wanted) const {
        return Lists<uint32_t>::grouped(rule_of.size(), [&](const auto& add) {
            for (uint32_t end = 0; end < ends.size(); ++end) {
                if (is_wanted(end / 2)) add(ends[end].node, end);
            }
        });
    }
};

}  // namespace cavity::survey
