#include "cavity/search/residue.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cavity/base/costs.h"

namespace cavity::search {

namespace {

/// Differences this close, against the entries, are equal but for rounding. A dual's shifts have rounded
/// them on the scale of the constant too.
constexpr double kSameDifference = 1e-14;

/// Replaces each of the first `size` items by one for each state, which runs fastest.
template <typename T>
void branch_out(T* items, size_t size, std::span<const State> states, const auto& term) {
    for (size_t i = size; i-- > 0;) {
        const T item = items[i];
        for (size_t x = 0; x < states.size(); ++x) items[i * states.size() + x] = item + term(states[x]);
    }
}

/// Whether a table of shape (any, `states`, `stride`) is a row on its middle axis plus a table on the others.
/// If so, this writes the row, whose largest entry is 0, and returns the state that has it.
std::optional<State> find_separate_row(std::span<const double> table, size_t states, size_t stride,
                                       double scale, std::vector<double>& row) {
    std::optional<State> best;
    for (size_t block = 0; block < table.size(); block += states * stride) {
        for (const double* line = &table[block]; line < &table[block] + stride; ++line) {
            if (!best) {
                row.resize(states);
                for (size_t x = 0; x < states; ++x) row[x] = line[x * stride];
                const auto largest = std::ranges::max_element(row);
                if (*largest == kLogZero) continue;
                best = largest - row.begin();
                for (const double top = *largest; double& entry : row) entry -= top;
                continue;
            }
            for (size_t x = 0; x < states; ++x) {
                const double entry = line[x * stride], expected = line[*best * stride] + row[x];
                if (entry != expected &&
                    !(std::abs(entry - expected) < kSameDifference * (scale - std::max(entry, expected))))
                    return std::nullopt;
            }
        }
    }
    return best;
}

}  // namespace

std::span<double> Residue::allocate_entries(size_t count) {
    entries_ += count;
    const auto padded = allocate<double>(count + tables::kTablePadding);
    std::ranges::fill(padded.last(tables::kTablePadding), 0);
    return padded.first(count);
}

void Residue::take(const auto& variables, Allowed allowed, std::span<const State> held, const Dual* dual) {
    variables_.reserve(variables.size());
    for (const VariableId original : variables) {
        const auto row = dual != nullptr ? dual->row(original) : network_.rows[original];
        Variable& variable = variables_.emplace_back(Variable{
            original, allocate<State>(row.size()), allocate_entries(row.size()), Vector<uint32_t>(&arena_)});
        size_t count = 0;
        for (State x = 0; x < row.size(); ++x) {
            if (row[x] == kLogZero || !allowed(original, x)) continue;
            variable.states[count] = x;
            variable.row[count++] = row[x];
        }
        if (count == 0) {
            constant = kLogZero;
            variables_.clear();
            return;
        }
        variable.states = variable.states.first(count);
        variable.row = variable.row.first(count);
        variable.is_gone = count == 1;
        if (variable.is_gone)
            constant += variable.row[0];
        else
            variable.tables.reserve(network_.slots[original].size() + 2);
    }

    // Tables that keep their scopes overlap no more than they did, so they go first and need no search.
    std::vector<Table> narrowed;
    const auto is_taken = [&](VariableId variable) {
        return held.empty() || std::ranges::binary_search(variables, variable);
    };
    for (const VariableId original : variables) {
        for (const Network::Slot& slot : network_.slots[original]) {
            if (std::ranges::any_of(network_.scopes[slot.table].first(slot.place), is_taken)) continue;
            Table table;
            slice(slot.table, held, dual, table) ? narrowed.push_back(table) : add(table, false);
        }
    }
    for (const Table& table : narrowed) add(table, true);
    work += Costs::kReducedVariable * variables.size() + Costs::kReducedEntry * entries_;
}

Residue::Residue(const Network& network, const Dual* dual, Allowed allowed, tables::Contractor& contractor)
    : constant(dual != nullptr ? dual->bound : 0), network_(network), contractor_(contractor) {
    take(std::views::iota(VariableId{0}, static_cast<VariableId>(network.size())), allowed, {}, dual);
}

Residue::Residue(const Network& network, std::span<const VariableId> variables, Allowed allowed,
                 std::span<const State> held, tables::Contractor& contractor)
    : constant(0), network_(network), contractor_(contractor) {
    take(variables, allowed, held, nullptr);
}

bool Residue::slice(size_t index, std::span<const State> held, const Dual* dual, Table& table) {
    const auto scope = network_.scopes[index];
    const auto source = network_.tables[index];
    const auto find = [&](VariableId original) -> const Variable* {
        if (held.empty()) return &variables_[original];
        const auto found = std::ranges::lower_bound(variables_, original, {}, &Variable::original);
        return found != variables_.end() && found->original == original ? &*found : nullptr;
    };
    kept_.resize(scope.size());
    table.scope = allocate<VariableId>(scope.size());
    size_t arity = 0, size = 1;
    for (size_t place = 0; place < scope.size(); ++place) {
        const Variable* variable = find(scope[place]);
        kept_[place] = variable != nullptr ? variable->states : held.subspan(scope[place], 1);
        if (kept_[place].size() > 1) table.scope[arity++] = variable - variables_.data();
        size *= kept_[place].size();
    }
    table.scope = table.scope.first(arity);
    table.entries = allocate_entries(size);
    work += Costs::kReducedTable * network_.slowness;

    double* entries = table.entries.data();
    entries[0] = 0;
    if (dual == nullptr) std::ranges::fill(table.entries, 0);
    for (size_t place = 0, count = 1; dual != nullptr && place < scope.size(); count *= kept_[place++].size())
        branch_out(entries, count, kept_[place],
                   [shift = dual->shift(index, place)](State x) { return shift[x]; });
    if (size == source.size()) {
        for (size_t i = 0; i < size; ++i) entries[i] += source[i];
        return false;
    }
    if (places_.size() < size) places_.resize(size);
    places_[0] = 0;
    for (size_t place = 0, count = 1, stride = source.size(); place < scope.size();
         count *= kept_[place++].size()) {
        stride /= network_.states(scope[place]);
        branch_out(places_.data(), count, kept_[place], [=](State x) { return x * stride; });
    }
    for (size_t i = 0; i < size; ++i) entries[i] += source[places_[i]];
    return drop_separate_axes(table) || arity < scope.size();
}

bool Residue::drop_separate_axes(Table& table) {
    const size_t arity = table.scope.size();
    for (size_t place = arity, stride = 1; place-- > 0 && table.scope.size() > 1;) {
        Variable& variable = variables_[table.scope[place]];
        const size_t states = variable.states.size();
        const std::optional<State> best = find_separate_row(table.entries, states, stride, -constant, row_);
        if (!best) {
            stride *= states;
            continue;
        }
        for (size_t x = 0; x < states; ++x) variable.row[x] += row_[x];
        for (size_t block = 0; block * states < table.entries.size(); block += stride)
            std::copy_n(&table.entries[block * states + *best * stride], stride, &table.entries[block]);
        table.entries = table.entries.first(table.entries.size() / states);
        std::shift_left(table.scope.begin() + place, table.scope.end(), 1);
        table.scope = table.scope.first(table.scope.size() - 1);
    }
    return table.scope.size() < arity;
}

void Residue::add_into(const Table& host, const Table& guest) {
    if (places_.size() < host.entries.size()) places_.resize(host.entries.size());
    places_[0] = 0;
    size_t count = 1, stride = guest.entries.size();
    for (auto next = guest.scope.begin(); const VariableId variable : host.scope) {
        const bool is_shared = next != guest.scope.end() && *next == variable;
        if (is_shared) stride /= states(*next++);
        for (size_t i = count, width = states(variable); i-- > 0;) {
            const size_t place = places_[i];
            for (size_t x = 0; x < width; ++x) places_[i * width + x] = place + (is_shared ? x * stride : 0);
        }
        count *= states(variable);
    }
    for (size_t i = 0; i < count; ++i) host.entries[i] += guest.entries[places_[i]];
    work += Costs::kReducedEntry * count;
}

void Residue::add(const Table& table, bool may_overlap) {
    if (table.scope.empty()) {
        constant += table.entries[0];
        return;
    }
    if (table.scope.size() == 1) {
        const auto row = variables_[table.scope[0]].row;
        std::ranges::transform(row, table.entries, row.begin(), std::plus());
        return;
    }
    // A table that holds this one has its first variable. One that it holds has one of those before its last.
    for (const VariableId variable : table.scope.first(may_overlap ? table.scope.size() - 1 : 0)) {
        work += Costs::kComparedScope * variables_[variable].tables.size();
        for (const uint32_t index : variables_[variable].tables) {
            Table& other = tables_[index];
            if (other.is_gone) continue;
            if (other.scope.size() >= table.scope.size()) {
                if (std::ranges::includes(other.scope, table.scope)) return add_into(other, table);
            } else if (std::ranges::includes(table.scope, other.scope)) {
                add_into(table, other);
                other.is_gone = true;
            }
        }
    }
    for (const VariableId variable : table.scope) variables_[variable].tables.push_back(tables_.size());
    tables_.push_back(table);
}

std::span<const uint32_t> Residue::tables_of(VariableId variable) {
    std::erase_if(variables_[variable].tables, [&](uint32_t index) { return tables_[index].is_gone; });
    return variables_[variable].tables;
}

}  // namespace cavity::search
