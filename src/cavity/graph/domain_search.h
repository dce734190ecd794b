#pragma once

#include <optional>

#include "cavity/base/function_ref.h"
#include "cavity/graph/domains.h"

namespace cavity::graph {

/// A backtracking search that narrows the variables of `order` to one state each, in turn.
///
/// `choose` names a possible state of a variable, and `may_retreat` is asked each time that a variable's
/// choice has failed. Either can give up; this then returns false, with the domains arc consistent. Throws
/// `ImpossibleEvidence` once every choice has failed.
inline bool search_domains(Domains& domains, std::span<const VariableId> order, const Evidence& evidence,
                           FunctionRef<std::optional<State>(VariableId)> choose,
                           FunctionRef<bool(VariableId)> may_retreat) {
    struct Choice {
        size_t position, mark;
        State state;
    };
    std::vector<Choice> choices;
    for (size_t position = 0; position < order.size();) {
        if (domains.count(order[position]) == 1) {
            ++position;
            continue;
        }
        const std::optional<State> state = choose(order[position]);
        if (!state) return false;
        choices.push_back({position, domains.mark(), *state});
        domains.assign(order[position], *state);
        while (!domains.propagate()) {
            if (choices.empty()) evidence.fail_as_impossible();
            const Choice failed = choices.back();
            choices.pop_back();
            domains.undo(failed.mark);
            position = failed.position;
            if (!may_retreat(order[position])) return false;
            domains.exclude(order[position], failed.state);
        }
    }
    return true;
}

}  // namespace cavity::graph
