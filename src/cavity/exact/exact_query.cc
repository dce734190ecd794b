#include "cavity/exact/exact_query.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/options.h"

namespace cavity {

void Query::check(const FactorGraph& model) const {
    for (const VariableId variable : variables) model.check_variable(variable);
    double entries = 1;
    for (auto variable = joint.begin(); variable != joint.end(); ++variable) {
        model.check_variable(*variable);
        if (std::find(joint.begin(), variable, *variable) != variable) {
            fail("a joint marginal names '{}' twice", model.variable_name(*variable));
        }
        entries *= model.cardinality(*variable);
    }
    if (entries > kMaxTableEntries) {
        fail<LimitError>("the joint marginal has {:.3g} entries; the limit is {}", entries, kMaxTableEntries);
    }
    if (task != Task::marginals && (!joint.empty() || factor_beliefs)) {
        fail("{} with the task 'marginals', not '{}'",
             factor_beliefs ? "factor beliefs come" : "a joint marginal comes", name_of(task));
    }
    if (best != 0 && task != Task::map)
        fail("the best assignments come with the task 'map', not '{}'", name_of(task));
    if (samples != 0 && finds_assignment(task))
        fail("samples come with the task 'marginals' or 'log-z', not '{}'", name_of(task));
}

void Query::check_for_cases(const FactorGraph& model, std::span<const VariableId> columns) const {
    check(model);
    if (!is_plain()) {
        fail(
            "a table of cases gives marginals, log Z or one assignment for each row; ask for joint "
            "marginals, best assignments, samples and factor beliefs one case at a time");
    }
    std::vector<bool> seen(model.variable_count());
    for (const VariableId variable : columns) {
        model.check_variable(variable);
        if (seen[variable]) fail("the cases have two columns for '{}'", model.variable_name(variable));
        seen[variable] = true;
    }
}

std::vector<VariableId> Query::variables_or_all(const FactorGraph& model) const {
    if (!variables.empty() || task == Task::mmap) return variables;
    std::vector<VariableId> all(model.variable_count());
    std::iota(all.begin(), all.end(), 0);
    return all;
}

size_t ExactOptions::memory_allowed() const {
    return memory_limit != 0 ? std::min(memory_limit, usable_memory()) : usable_memory();
}

}  // namespace cavity
