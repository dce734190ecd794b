#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <cmath>
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/options.h"
#include "cavity/factors/potential.h"

namespace cavity {

namespace {

void check_entries(const PotentialView& potential) {
    for (const double value : potential.values) {
        if (potential.scale == Scale::log) {
            if (!(value <= kMaxLogPotential)) {
                fail("a log-potential must be a number up to {}, or -inf, but got {}", kMaxLogPotential,
                     value);
            }
        } else if (!(value >= 0 && std::isfinite(value))) {
            fail("a potential must be finite and not negative, but got {}{}", value,
                 value < 0 ? "; are these logarithms?" : "");
        }
    }
}

void check_table(const PotentialView& table) {
    if (table.arity() > kMaxTableArity) {
        fail<LimitError>("a table has {} variables; the limit is {}", table.arity(), kMaxTableArity);
    }
    if (table.table_size() != table.values.size()) {
        fail("a table of shape ({}) has {} entries, but got {}", fmt::join(table.shape, ", "),
             table.table_size(), table.values.size());
    }
    if (table.values.size() > kMaxTableEntries) {
        fail<LimitError>("a table has {} entries; the limit is {}", table.values.size(), kMaxTableEntries);
    }
}

void check_sparse_rows(const PotentialView& sparse) {
    const auto row = [&](size_t i) { return sparse.states.subspan(i * sparse.arity(), sparse.arity()); };
    for (size_t i = 0; i < sparse.values.size(); ++i) {
        if (!std::ranges::equal(row(i), sparse.shape, std::less())) {
            fail("the sparse entry ({}) lies outside the shape ({})", fmt::join(row(i), ", "),
                 fmt::join(sparse.shape, ", "));
        }
        if (i > 0 && !std::ranges::lexicographical_compare(row(i - 1), row(i))) {
            fail("the sparse entry ({}) is listed twice, or out of order", fmt::join(row(i), ", "));
        }
    }
}

void check_sizes(const PotentialView& potential, size_t values, size_t states) {
    if (potential.values.size() == values && potential.states.size() == states) return;
    fail("a {} potential takes {} values and {} states, but got {} and {}", name_of(potential.kind), values,
         states, potential.values.size(), potential.states.size());
}

void check_uniform_shape(const PotentialView& potential, size_t arity, State states) {
    const auto fitting = static_cast<size_t>(std::ranges::count(potential.shape, states));
    if (potential.arity() == arity && fitting == arity) return;
    fail("a {} potential needs {} variables of {} states each, but got the shape ({})",
         name_of(potential.kind), arity, states, fmt::join(potential.shape, ", "));
}

}  // namespace

void PotentialView::check() const {
    for (const State count : shape) check_state_count(count);
    if (kind != PotentialKind::table && shape.empty()) fail("a {} potential needs a variable", name_of(kind));
    switch (kind) {
        case PotentialKind::table:
            check_table(*this);
            return check_entries(*this);
        case PotentialKind::sparse:
            check_sizes(*this, values.size(), values.size() * arity());
            check_sparse_rows(*this);
            return check_entries(*this);
        case PotentialKind::potts:
            check_uniform_shape(*this, 2, shape[0]);
            check_sizes(*this, 2, 0);
            return check_entries(*this);
        case PotentialKind::truncated_linear:
        case PotentialKind::truncated_quadratic:
            check_uniform_shape(*this, 2, shape[0]);
            check_sizes(*this, 2, 0);
            if (values[0] >= 0 && values[0] <= kMaxLogPotential && values[1] >= 0) return;
            fail("a truncated {} cost needs a finite slope and a cap, neither negative, but got {} and {}",
                 kind == PotentialKind::truncated_linear ? "linear" : "quadratic", values[0], values[1]);
        case PotentialKind::parity:
            check_uniform_shape(*this, arity(), shape[0]);
            check_sizes(*this, 0, 1);
            if (states[0] < shape[0]) return;
            fail("a remainder modulo {} must be below it, but got {}", shape[0], states[0]);
        case PotentialKind::noisy_or:
            for (const double p : values) {
                if (!(p >= 0 && p <= 1)) fail("a noisy-OR probability must lie in [0, 1], but got {}", p);
            }
            check_uniform_shape(*this, arity(), 2);
            return check_sizes(*this, arity(), 0);
        case PotentialKind::logical_or:
        case PotentialKind::logical_and:
        case PotentialKind::exactly_one:
            check_uniform_shape(*this, arity(), 2);
            return check_sizes(*this, 0, 0);
    }
    fail("unknown kind of potential {}", static_cast<int>(kind));
}

}  // namespace cavity
