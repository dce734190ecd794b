#pragma once

#include <memory_resource>

#include "cavity/search/dual.h"
#include "cavity/tables/contraction.h"

namespace cavity::search {

/// What is left of a network when some states are ruled out, and the way back to its assignments.
///
/// A variable with one state is fixed. A table loses the variables that it depends on only through a term of
/// their own, and joins any table whose scope holds its own. Variables can then be eliminated exactly, and
/// the rest falls into independent parts.
class Residue {
  public:
    /// Whether a variable may take a state.
    using Allowed = FunctionRef<bool(VariableId, State)>;

    static constexpr auto kAny = [](VariableId, State) { return true; };

    /// Takes the whole network, and as a `dual` has rewritten it if there is one. The network must outlive
    /// this.
    Residue(const Network& network, const Dual* dual, Allowed allowed, tables::Contractor& contractor);
    /// Takes some `variables`, which ascend, and their tables. The others are held at their states in `held`,
    /// and the constant leaves out what depends on them alone.
    Residue(const Network& network, std::span<const VariableId> variables, Allowed allowed,
            std::span<const State> held, tables::Contractor& contractor);

    /// Eliminates the variables for which that leaves no more entries than before.
    void eliminate_where_it_shrinks();
    /// Eliminates all the variables, in this order.
    void eliminate_all(std::span<const VariableId> order);

    /// The connected parts. Smaller ones come first.
    std::vector<Network> split();
    /// The states that a part's variables have in an assignment of the network, or near ones if those are
    /// ruled out.
    std::vector<State> project(size_t part, std::span<const State> assignment) const;
    void set(size_t part, std::span<const State> assignment);
    /// Once each part is set, this writes the best states that go with them into an assignment of the
    /// network.
    void expand(std::span<State> assignment);

    double constant;  ///< What the fixed and the eliminated variables add. It is a bound.
    double work = 0;
    double bytes() const { return sizeof(double) * entries_; }

  private:
    template <typename T>
    using Vector = std::pmr::vector<T>;

    struct Table {
        std::span<VariableId> scope;
        std::span<double> entries;
        bool is_gone = false;
    };
    struct Variable {
        VariableId original;
        std::span<State> states;  ///< Those of the original that are allowed.
        std::span<double> row;
        Vector<uint32_t> tables;  ///< Once it is eliminated, those that it had then.
        bool is_gone = false;
        State choice = 0;
    };

    template <typename T>
    std::span<T> allocate(size_t count) {
        return {static_cast<T*>(arena_.allocate(count * sizeof(T), alignof(T))), count};
    }
    std::span<double> allocate_entries(size_t count);
    State states(VariableId variable) const { return variables_[variable].states.size(); }
    void take(const auto& variables, Allowed allowed, std::span<const State> held, const Dual* dual);
    /// Returns whether the table has lost a variable.
    bool slice(size_t index, std::span<const State> held, const Dual* dual, Table& table);
    bool drop_separate_axes(Table& table);
    void add(const Table& table, bool may_overlap);
    void add_into(const Table& host, const Table& guest);
    /// Drops the tables that are gone from a variable's list.
    std::span<const uint32_t> tables_of(VariableId variable);
    /// Lists a variable's neighbours in `around_`. Gives up, with false, once a table on them would pass
    /// `most`.
    bool find_neighbours(VariableId variable, double most);
    /// Returns the table that it leaves on `around_`.
    Table eliminate(VariableId variable);
    void find_parts();

    const Network& network_;
    tables::Contractor& contractor_;
    std::pmr::monotonic_buffer_resource arena_;
    size_t entries_ = 0;
    std::vector<Variable> variables_;
    std::vector<Table> tables_;
    std::vector<VariableId> eliminated_;
    Lists<VariableId, uint32_t> parts_;

    // Scratch space.
    std::vector<std::span<const State>> kept_;
    std::vector<VariableId> around_, clique_;
    std::vector<State> shape_;
    std::vector<size_t> places_;
    std::vector<tables::InputTable> inputs_;
    std::vector<double> row_;
};

}  // namespace cavity::search
