#include "cli/query_flags.h"

#include "cavity/base/fail.h"
#include "cavity/io/evidence_file.h"

namespace cavity::cli {

void QueryFlags::check(Task task) const {
    if (path && !names.empty()) fail("give --query or --query-file, but not both");
    if (task == Task::mmap && !path && names.empty())
        fail(
            "the task 'mmap' needs --query or --query-file, the variables to maximise over; 'map' takes them "
            "all");
}

std::vector<VariableId> QueryFlags::variables(const FactorGraph& model) const {
    if (path) return load_query(*path, model);
    std::vector<VariableId> query;
    std::vector<bool> is_listed(model.variable_count());
    for (const std::string& name : names) {
        const VariableId variable = model.variable(name);
        if (!is_listed[variable]) query.push_back(variable);
        is_listed[variable] = true;
    }
    return query;
}

}  // namespace cavity::cli
