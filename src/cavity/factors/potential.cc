#include "cavity/factors/potential.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/factors/message_rule.h"

namespace cavity {

namespace {

double sparse_at(const PotentialView& potential, std::span<const State> assignment, Scale wanted) {
    const auto row = [&](size_t i) {
        return potential.states.subspan(i * potential.arity(), potential.arity());
    };
    const auto rows = std::views::iota(size_t{0}, potential.values.size());
    const auto found = std::ranges::partition_point(
        rows, [&](size_t i) { return std::ranges::lexicographical_compare(row(i), assignment); });
    if (found == rows.end() || !std::ranges::equal(row(*found), assignment)) return zero_of(wanted);
    return rescale(potential.values[*found], potential.scale, wanted);
}

double noisy_or_at(std::span<const double> probabilities, std::span<const State> assignment, Scale wanted) {
    double log_off = std::log1p(-probabilities.back());
    for (size_t i = 0; i + 1 < assignment.size(); ++i) {
        if (assignment[i] != 0) log_off += std::log1p(-probabilities[i]);
    }
    if (assignment.back() == 0) return rescale(log_off, Scale::log, wanted);
    return rescale(0 - std::expm1(log_off), Scale::linear, wanted);
}

std::vector<State> uniform_shape(size_t arity, State states) {
    require_memory(static_cast<double>(arity) * sizeof(State), "a factor of this arity");
    return std::vector<State>(arity, states);
}

}  // namespace

double PotentialView::table_size() const {
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
}

double PotentialView::at(std::span<const State> x, Scale wanted) const {
    const auto indicator = [&](bool holds) { return rescale(holds ? 1 : 0, Scale::linear, wanted); };
    const auto total = [&] { return std::accumulate(x.begin(), x.end(), size_t{0}); };
    switch (kind) {
        case PotentialKind::table:
            return rescale(values[table_index(x, shape)], scale, wanted);
        case PotentialKind::sparse:
            return sparse_at(*this, x, wanted);
        case PotentialKind::potts:
            return rescale(values[x[0] == x[1] ? 0 : 1], scale, wanted);
        case PotentialKind::truncated_linear:
        case PotentialKind::truncated_quadratic:
            return rescale(-std::min(values[0] * factors::distance(kind, 1.0 * x[0] - x[1]), values[1]),
                           Scale::log, wanted);
        case PotentialKind::parity:
            return indicator(total() % shape[0] == states[0]);
        case PotentialKind::logical_or:
            return indicator((total() - x.back() > 0) == (x.back() == 1));
        case PotentialKind::logical_and:
            return indicator((total() - x.back() == arity() - 1) == (x.back() == 1));
        case PotentialKind::noisy_or:
            return noisy_or_at(values, x, wanted);
        case PotentialKind::exactly_one:
            return indicator(total() == 1);
    }
    __builtin_unreachable();
}

std::vector<double> PotentialView::to_table(Scale wanted) const {
    if (table_size() > kMaxTableEntries) {
        fail<LimitError>("the full table of a factor of {} variables has {:.3g} entries; the limit is {}",
                         arity(), table_size(), kMaxTableEntries);
    }
    require_memory(table_size() * sizeof(double), "the full table of a factor");
    std::vector<double> table(static_cast<size_t>(table_size()));
    if (kind == PotentialKind::table) {
        std::ranges::transform(values, table.begin(),
                               [&](double value) { return rescale(value, scale, wanted); });
        return table;
    }
    std::vector<State> assignment(arity(), 0);
    for (double& entry : table) {
        entry = at(assignment, wanted);
        next_assignment(assignment, shape);
    }
    return table;
}

bool PotentialView::may_be_zero() const {
    if (is_truncated(kind)) return false;
    if (kind != PotentialKind::table && kind != PotentialKind::potts) return true;
    return std::ranges::find(values, zero_of(scale)) != values.end();
}

Potential::Potential(PotentialKind kind, Scale scale, std::vector<State> shape, std::vector<double> values,
                     std::vector<State> states)
    : kind_(kind),
      scale_(scale),
      shape_(std::move(shape)),
      values_(std::move(values)),
      states_(std::move(states)) {
    view().check();
}

Potential::Potential(const PotentialView& view)
    : Potential(view.kind, view.scale, {view.shape.begin(), view.shape.end()},
                {view.values.begin(), view.values.end()}, {view.states.begin(), view.states.end()}) {}

Potential Potential::table(std::vector<State> shape, std::vector<double> entries, Scale scale) {
    return {PotentialKind::table, scale, std::move(shape), std::move(entries)};
}

Potential Potential::sparse(std::vector<State> shape, std::span<const State> states,
                            std::span<const double> entries, Scale scale) {
    const size_t arity = shape.size();
    if (states.size() != entries.size() * arity) {
        fail("{} sparse entries of {} variables need {} states, but got {}", entries.size(), arity,
             entries.size() * arity, states.size());
    }
    const auto row = [&](size_t i) { return states.subspan(i * arity, arity); };
    std::vector<size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::ranges::lexicographical_compare, row);
    std::vector<double> sorted_entries;
    std::vector<State> sorted_states;
    for (const size_t i : order) {
        sorted_entries.push_back(entries[i]);
        sorted_states.insert(sorted_states.end(), row(i).begin(), row(i).end());
    }
    return {PotentialKind::sparse, scale, std::move(shape), std::move(sorted_entries),
            std::move(sorted_states)};
}

Potential Potential::potts(State states, double same, double different, Scale scale) {
    return {PotentialKind::potts, scale, {states, states}, {same, different}};
}

Potential Potential::truncated_linear(State states, double slope, double cap) {
    return {PotentialKind::truncated_linear, Scale::linear, {states, states}, {slope, cap}};
}

Potential Potential::truncated_quadratic(State states, double slope, double cap) {
    return {PotentialKind::truncated_quadratic, Scale::linear, {states, states}, {slope, cap}};
}

Potential Potential::parity(size_t arity, State modulus, State remainder) {
    return {PotentialKind::parity, Scale::linear, uniform_shape(arity, modulus), {}, {remainder}};
}

Potential Potential::logical_or(size_t inputs) {
    return {PotentialKind::logical_or, Scale::linear, uniform_shape(inputs + 1, 2)};
}

Potential Potential::logical_and(size_t inputs) {
    return {PotentialKind::logical_and, Scale::linear, uniform_shape(inputs + 1, 2)};
}

Potential Potential::noisy_or(std::vector<double> probabilities, double leak) {
    probabilities.push_back(leak);
    std::vector<State> shape = uniform_shape(probabilities.size(), 2);
    return {PotentialKind::noisy_or, Scale::linear, std::move(shape), std::move(probabilities)};
}

Potential Potential::exactly_one(size_t arity) {
    return {PotentialKind::exactly_one, Scale::linear, uniform_shape(arity, 2)};
}

}  // namespace cavity
