#pragma once

#include "cavity/base/lists.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::search {

/// A sum of logarithms to maximise: a row for each variable, and tables on two variables or more.
///
/// No entry is above 0. A search makes a smaller network at each step, so this
/// holds little beyond the numbers.
struct Network {
    /// A variable's place in a table.
    struct Slot {
        uint32_t table;
        uint32_t place;   ///< The variable's index in the table's scope.
        uint32_t stride;  ///< The distance between the entries for two of its states in a row.
    };

    /// The graph must be that of a `TableModel` with merged scopes.
    static Network of(const FactorGraph& graph);

    /// A row or a table is added after its variables, and `finish` comes last. Scopes ascend.
    VariableId add_variable(std::span<const double> row);
    void add_table(std::span<const VariableId> scope, std::span<const double> entries);
    void finish();

    size_t size() const { return rows.size(); }
    State states(VariableId variable) const { return rows.starts[variable + 1] - rows.starts[variable]; }
    double value(std::span<const State> assignment) const;
    /// The place of an assignment in one of the tables.
    size_t entry(size_t table, std::span<const State> assignment) const {
        size_t index = 0;
        for (const VariableId variable : scopes[table])
            index = index * states(variable) + assignment[variable];
        return index;
    }
    double bytes() const { return rows.bytes() + tables.bytes() + scopes.bytes() + slots.bytes(); }

    double slowness = 1;  ///< Multiplies the work of each step, where the tables are scattered.
    Lists<double, uint32_t> rows;
    Lists<VariableId, uint32_t> scopes;
    Lists<double> tables;
    Lists<Slot, uint32_t> slots;  ///< Each variable's places in the tables.
};

}  // namespace cavity::search
