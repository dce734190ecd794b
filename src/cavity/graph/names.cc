#include "cavity/graph/names.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"

namespace cavity {

namespace {

constexpr size_t kFewStates = 32;

/// The index below `count` that is written exactly as `name`.
std::optional<uint32_t> as_index(std::string_view name, size_t count) {
    uint32_t index = 0;
    std::from_chars(name.data(), name.data() + name.size(), index);
    if (index < count && name == std::to_string(index)) return index;
    return std::nullopt;
}

std::optional<uint32_t> only_match_ignoring_case(const std::vector<std::string>& names,
                                                 std::string_view name) {
    const auto matches = [&](const std::string& other) {
        return !name.empty() && equal_ignoring_case(other, name);
    };
    if (std::ranges::count_if(names, matches) != 1) return std::nullopt;
    return std::ranges::find_if(names, matches) - names.begin();
}

}  // namespace

void Names::add(VariableId variable, std::string name, std::vector<std::string> states) {
    std::vector<State> sorted(states.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    const auto name_of_state = [&](State state) { return std::string_view(states[state]); };
    std::ranges::sort(sorted, {}, name_of_state);
    if (const auto twice = std::ranges::adjacent_find(sorted, {}, name_of_state); twice != sorted.end()) {
        fail("variable '{}' has two states named '{}'", name.empty() ? std::to_string(variable) : name,
             states[*twice]);
    }
    if (name.empty()) {
        check_unnamed(variable, 1);
    } else {
        const auto index = as_index(name, variable);
        if ((index && !has_name(*index)) || !by_name_.emplace(name, variable).second) {
            fail("there is already a variable named '{}'", name);
        }
        variables_.resize(variable);
        variables_.push_back(std::move(name));
    }
    if (states.size() > kFewStates) sorted_states_[variable] = std::move(sorted);
    if (!states.empty()) {
        states_.resize(variable);
        states_.push_back(std::move(states));
    }
}

void Names::check_unnamed(VariableId first, size_t count) const {
    if (by_name_.empty()) return;
    for (size_t variable = first; variable < first + count; ++variable) {
        if (by_name_.contains(std::to_string(variable))) {
            fail("variable {0} needs a name, because another one is named '{0}'", variable);
        }
    }
}

std::string Names::variable(VariableId variable) const {
    return has_name(variable) ? variables_[variable] : std::to_string(variable);
}

std::string Names::state(VariableId variable, State state) const {
    return has_state_names(variable) ? states_[variable][state] : std::to_string(state);
}

std::optional<VariableId> Names::find_variable(std::string_view name, size_t variables) const {
    if (const auto found = by_name_.find(std::string(name)); found != by_name_.end()) return found->second;
    if (const auto index = as_index(name, variables); index && !has_name(*index)) return index;
    return only_match_ignoring_case(variables_, name);
}

std::optional<State> Names::find_state(VariableId variable, std::string_view name, State states) const {
    if (!has_state_names(variable)) return as_index(name, states);
    const std::vector<std::string>& names = states_[variable];
    if (names.size() > kFewStates) {
        const std::vector<State>& sorted = sorted_states_.at(variable);
        const auto found =
            std::ranges::partition_point(sorted, [&](State state) { return names[state] < name; });
        if (found != sorted.end() && names[*found] == name) return *found;
    } else if (const auto found = std::ranges::find(names, name); found != names.end()) {
        return found - names.begin();
    }
    return only_match_ignoring_case(names, name);
}

}  // namespace cavity
