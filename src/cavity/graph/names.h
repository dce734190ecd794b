#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cavity/factors/potential.h"

namespace cavity {

using VariableId = uint32_t;
constexpr VariableId kNoVariable = ~VariableId{0};

/// The names of variables and states. Those without a name go by their index, and cost no memory.
class Names {
  public:
    /// Records the names, either of which may be empty, of the newest variable. Throws on a repeated name.
    void add(VariableId variable, std::string name, std::vector<std::string> states);
    /// Throws if the index of one of `count` new unnamed variables is another variable's name.
    void check_unnamed(VariableId first, size_t count) const;

    bool has_name(VariableId variable) const {
        return variable < variables_.size() && !variables_[variable].empty();
    }
    bool has_state_names(VariableId variable) const {
        return variable < states_.size() && !states_[variable].empty();
    }
    /// Whether a variable was given exactly this name.
    bool is_declared(const std::string& name) const { return by_name_.contains(name); }
    /// Whether the same names were given. One that was left out differs from its index written out.
    bool operator==(const Names& other) const {
        return variables_ == other.variables_ && states_ == other.states_;
    }
    std::string variable(VariableId variable) const;
    std::string state(VariableId variable, State state) const;

    /// Matches the name exactly or, failing that, as the only one that differs in letter case alone.
    std::optional<VariableId> find_variable(std::string_view name, size_t variables) const;
    std::optional<State> find_state(VariableId variable, std::string_view name, State states) const;

  private:
    std::vector<std::string> variables_;
    std::vector<std::vector<std::string>> states_;
    std::unordered_map<std::string, VariableId> by_name_;
    /// The states in the order of their names, for the variables that have too many to search one by one.
    std::unordered_map<VariableId, std::vector<State>> sorted_states_;
};

}  // namespace cavity
