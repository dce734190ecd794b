#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>
#include "cavity/base/scale.h"

namespace cavity {

/// The index of one of a variable's states; also a count of them.
using State = uint32_t;

/// The forms of a potential ψ(x_1, ..., x_k), with what `values` and `states` hold for each.
///
/// The kinds up to `potts` hold weights or their logarithms, and those from `parity` to `exactly_one` are
/// computed by small automata. Pickles store the enum's values, so new kinds go at the end.
enum class PotentialKind : unsigned char {
    table,   ///< values: every entry, the last variable running fastest.
    sparse,  ///< states: k per listed entry, in ascending order; values: those entries. The rest are zero.
    potts,   ///< values: {ψ where x_1 = x_2, ψ elsewhere}.
    truncated_linear,  ///< values: {slope, cap}; ln ψ = -min(slope |x_1 - x_2|, cap).
    parity,            ///< states: {r}; ψ = 1 where Σ x_i ≡ r modulo q, each variable having q states.
    logical_or,        ///< ψ = 1 where x_k = x_1 ∨ ... ∨ x_{k-1}.
    logical_and,       ///< ψ = 1 where x_k = x_1 ∧ ... ∧ x_{k-1}.
    noisy_or,          ///< values: {p_1, ..., p_{k-1}, leak}; P(x_k = 0 | x) = (1 - leak) Π (1 - p_i)^{x_i}.
    exactly_one,       ///< ψ = 1 where exactly one x_i is 1.
    truncated_quadratic,  ///< values: {slope, cap}; ln ψ = -min(slope (x_1 - x_2)², cap).
};

constexpr auto names_of(PotentialKind) {
    return std::array{"table", "sparse", "potts",    "truncated-linear", "parity",
                      "or",    "and",    "noisy-or", "exactly-one",      "truncated-quadratic"};
}

/// Whether the kind is a cost that grows with the distance between two states, up to a cap.
constexpr bool is_truncated(PotentialKind kind) {
    return kind == PotentialKind::truncated_linear || kind == PotentialKind::truncated_quadratic;
}

/// A non-negative function of a few discrete variables, in memory that something else owns.
struct PotentialView {
    PotentialKind kind = PotentialKind::table;
    Scale scale = Scale::linear;   ///< Applies to the kinds `table`, `sparse` and `potts`.
    std::span<const State> shape;  ///< The number of states of each variable.
    std::span<const double> values;
    std::span<const State> states;

    size_t arity() const { return shape.size(); }
    /// The number of entries in the full table. It is a double, as it can pass 2^64.
    double table_size() const;
    /// ψ, or ln ψ, at one state of each variable.
    double at(std::span<const State> assignment, Scale wanted) const;
    /// The full table, the last variable running fastest. Throws `LimitError` where it is too large.
    std::vector<double> to_table(Scale wanted) const;
    /// The scale in which no entry underflows.
    Scale lossless_scale() const {
        return is_truncated(kind) || kind == PotentialKind::noisy_or ? Scale::log : scale;
    }
    /// If this is false, every entry is positive.
    bool may_be_zero() const;
    /// Throws `InputError` unless the parts fit together and every number is in range.
    void check() const;
};

/// A potential that owns its numbers.
class Potential {
  public:
    /// Checks the view, and copies its numbers.
    explicit Potential(const PotentialView& view);

    static Potential table(std::vector<State> shape, std::vector<double> entries,
                           Scale scale = Scale::linear);
    /// `states` lists one assignment after another, in any order.
    static Potential sparse(std::vector<State> shape, std::span<const State> states,
                            std::span<const double> entries, Scale scale = Scale::linear);
    static Potential potts(State states, double same, double different, Scale scale = Scale::linear);
    static Potential truncated_linear(State states, double slope, double cap);
    static Potential truncated_quadratic(State states, double slope, double cap);
    static Potential parity(size_t arity, State modulus = 2, State remainder = 0);
    /// For OR, AND and noisy-OR, the output is the last variable of the factor's scope.
    static Potential logical_or(size_t inputs);
    static Potential logical_and(size_t inputs);
    static Potential noisy_or(std::vector<double> probabilities, double leak = 0);
    static Potential exactly_one(size_t arity);

    PotentialView view() const { return {kind_, scale_, shape_, values_, states_}; }
    operator PotentialView() const { return view(); }

  private:
    Potential(PotentialKind kind, Scale scale, std::vector<State> shape, std::vector<double> values = {},
              std::vector<State> states = {});

    PotentialKind kind_;
    Scale scale_;
    std::vector<State> shape_;
    std::vector<double> values_;
    std::vector<State> states_;
};

/// Steps to the next assignment in table order. After the last it returns false, with all states back at 0.
inline bool next_assignment(std::span<State> assignment, std::span<const State> shape) {
    for (size_t i = shape.size(); i-- > 0;) {
        if (++assignment[i] < shape[i]) return true;
        assignment[i] = 0;
    }
    return false;
}

/// The place of an assignment in a full table.
inline size_t table_index(std::span<const State> assignment, std::span<const State> shape) {
    size_t index = 0;
    for (size_t i = 0; i < shape.size(); ++i) index = index * shape[i] + assignment[i];
    return index;
}

}  // namespace cavity
