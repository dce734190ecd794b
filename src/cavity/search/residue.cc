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

template <typename T>
std::span<T> Residue::allocate(size_t count) {
    return {static_cast<T*>(arena_.allocate(count * sizeof(T), alignof(T))), count};
}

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
    std::array<std::span<const State>, tables::kMaxAxes> kept;
    table.scope = allocate<VariableId>(scope.size());
    size_t arity = 0, size = 1;
    for (size_t place = 0; place < scope.size(); ++place) {
        const Variable* variable = find(scope[place]);
        kept[place] = variable != nullptr ? variable->states : held.subspan(scope[place], 1);
        if (kept[place].size() > 1) table.scope[arity++] = variable - variables_.data();
        size *= kept[place].size();
    }
    table.scope = table.scope.first(arity);
    table.entries = allocate_entries(size);
    work += Costs::kReducedTable * network_.slowness;

    double* entries = table.entries.data();
    entries[0] = 0;
    if (dual == nullptr) std::ranges::fill(table.entries, 0);
    for (size_t place = 0, count = 1; dual != nullptr && place < scope.size(); count *= kept[place++].size())
        branch_out(entries, count, kept[place],
                   [shift = dual->shift(index, place)](State x) { return shift[x]; });
    if (size == source.size()) {
        for (size_t i = 0; i < size; ++i) entries[i] += source[i];
        return false;
    }
    if (places_.size() < size) places_.resize(size);
    places_[0] = 0;
    for (size_t place = 0, count = 1, stride = source.size(); place < scope.size();
         count *= kept[place++].size()) {
        stride /= network_.states(scope[place]);
        branch_out(places_.data(), count, kept[place], [=](State x) { return x * stride; });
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

bool Residue::find_neighbours(VariableId variable, double most) {
    around_.clear();
    double size = 1;
    for (const uint32_t index : tables_of(variable)) {
        for (const VariableId other : tables_[index].scope) {
            if (other == variable || std::ranges::find(around_, other) != around_.end()) continue;
            around_.push_back(other);
            size *= states(other);
            if (size > most) return false;
        }
    }
    std::ranges::sort(around_);
    return true;
}

Residue::Table Residue::eliminate(VariableId variable) {
    Variable& gone = variables_[variable];
    gone.is_gone = true;
    eliminated_.push_back(variable);
    if (around_.empty()) {
        const auto best = allocate_entries(1);
        best[0] = std::ranges::max(gone.row);
        return {{}, best};
    }
    clique_ = around_;
    const tables::AxisMask own =
        tables::axis_bit(std::ranges::lower_bound(clique_, variable) - clique_.begin());
    clique_.insert(std::ranges::lower_bound(clique_, variable), variable);
    shape_.clear();
    for (const VariableId member : clique_) shape_.push_back(states(member));
    inputs_.assign(1, {own, gone.row.data()});
    for (const uint32_t index : gone.tables) {
        inputs_.push_back({tables::axes_among(clique_, tables_[index].scope), tables_[index].entries.data()});
        tables_[index].is_gone = true;
    }
    const tables::AxisMask others = tables::axis_bit(clique_.size()) - 1 - own;
    Table table{allocate<VariableId>(around_.size()), allocate_entries(tables::table_size(shape_, others))};
    std::ranges::copy(around_, table.scope.begin());
    std::ranges::fill(table.entries, kLogZero);
    contractor_.run({tables::Algebra::max_sum, shape_, inputs_,
                     std::array{tables::OutputTable{others, table.entries.data()}}});
    work += Costs::kEliminated + Costs::kEliminatedEntry * table.entries.size() * gone.row.size();
    return table;
}

void Residue::eliminate_where_it_shrinks() {
    std::vector<VariableId> waiting;
    std::vector<bool> is_waiting(variables_.size(), true);
    for (VariableId variable = variables_.size(); variable-- > 0;) waiting.push_back(variable);
    while (!waiting.empty()) {
        const VariableId variable = waiting.back();
        waiting.pop_back();
        is_waiting[variable] = false;
        if (variables_[variable].is_gone) continue;
        double entries = 0;
        for (const uint32_t index : tables_of(variable)) entries += tables_[index].entries.size();
        if (!find_neighbours(variable, entries)) continue;
        for (const VariableId other : around_) {
            if (!is_waiting[other]) waiting.push_back(other);
            is_waiting[other] = true;
        }
        Table table = eliminate(variable);
        drop_separate_axes(table);
        add(table, true);
    }
}

void Residue::eliminate_all(std::span<const VariableId> order) {
    for (const VariableId variable : order) {
        if (variables_[variable].is_gone) continue;
        find_neighbours(variable, HUGE_VAL);
        add(eliminate(variable), false);
    }
}

std::vector<Network> Residue::split() {
    constexpr uint32_t kNoPart = ~uint32_t{0};
    std::vector<uint32_t> part_of(variables_.size(), kNoPart);
    std::vector<std::pair<size_t, uint32_t>> sizes;
    for (VariableId root = 0; root < variables_.size(); ++root) {
        if (variables_[root].is_gone || part_of[root] != kNoPart) continue;
        part_of[root] = sizes.size();
        around_.assign(1, root);
        for (size_t next = 0; next < around_.size(); ++next) {
            for (const uint32_t index : tables_of(around_[next])) {
                for (const VariableId other : tables_[index].scope) {
                    if (std::exchange(part_of[other], sizes.size()) == kNoPart) around_.push_back(other);
                }
            }
        }
        sizes.emplace_back(around_.size(), sizes.size());
    }
    std::ranges::sort(sizes);
    std::vector<uint32_t> ranks(sizes.size());
    for (size_t rank = 0; rank < sizes.size(); ++rank) ranks[sizes[rank].second] = rank;
    parts_ = Lists<VariableId, uint32_t>::grouped(sizes.size(), [&](const auto& add) {
        for (VariableId variable = 0; variable < variables_.size(); ++variable) {
            if (part_of[variable] != kNoPart) add(ranks[part_of[variable]], variable);
        }
    });

    std::vector<Network> networks(parts_.size());
    std::vector<VariableId> number_in_part(variables_.size());
    for (size_t part = 0; part < parts_.size(); ++part) {
        Network& network = networks[part];
        size_t tables = 0, places = 0, entries = 0;
        for (const VariableId variable : parts_[part]) {
            number_in_part[variable] = network.add_variable(variables_[variable].row);
            places += variables_[variable].tables.size();
            for (const uint32_t index : variables_[variable].tables) {
                if (tables_[index].scope[0] != variable) continue;
                ++tables;
                entries += tables_[index].entries.size();
            }
        }
        network.scopes.reserve(tables, places);
        network.tables.reserve(tables, entries);
        for (const VariableId variable : parts_[part]) {
            for (const uint32_t index : variables_[variable].tables) {
                const Table& table = tables_[index];
                if (table.scope[0] != variable) continue;
                around_.clear();
                for (const VariableId member : table.scope) around_.push_back(number_in_part[member]);
                network.add_table(around_, table.entries);
            }
        }
        network.finish();
        work += Costs::kReducedPart;
    }
    return networks;
}

std::vector<State> Residue::project(size_t part, std::span<const State> assignment) const {
    std::vector<State> states;
    for (const VariableId member : parts_[part]) {
        const Variable& variable = variables_[member];
        const size_t place = std::ranges::lower_bound(variable.states, assignment[variable.original]) -
                             variable.states.begin();
        states.push_back(std::min(place, variable.states.size() - 1));
    }
    return states;
}

void Residue::set(size_t part, std::span<const State> assignment) {
    for (size_t i = 0; i < assignment.size(); ++i) variables_[parts_[part][i]].choice = assignment[i];
}

void Residue::expand(std::span<State> assignment) {
    std::vector<double> scores;
    for (size_t turn = eliminated_.size(); turn-- > 0;) {
        Variable& variable = variables_[eliminated_[turn]];
        scores.assign(variable.row.begin(), variable.row.end());
        for (const uint32_t index : variable.tables) {
            size_t first = 0, stride = 0;
            for (const VariableId member : tables_[index].scope) {
                const bool is_own = member == eliminated_[turn];
                first = first * states(member) + (is_own ? 0 : variables_[member].choice);
                stride = is_own ? 1 : stride * states(member);
            }
            for (size_t x = 0; x < scores.size(); ++x)
                scores[x] += tables_[index].entries[first + x * stride];
        }
        variable.choice = std::ranges::max_element(scores) - scores.begin();
    }
    for (const Variable& variable : variables_)
        assignment[variable.original] = variable.states[variable.choice];
}

}  // namespace cavity::search
