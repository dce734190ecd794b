#pragma once

// TRW-S for tables of any arity (Kolmogorov, 2006 and 2015), as a rewriting of a network that keeps every
// assignment's value. Each table has a *shift* n_ai(x_i) for each of its variables, and stands for
//
//     θ_a(x_a) + Σ_i n_ai(x_i).
//
// A variable takes the maxima of its tables into its row, gives the row's largest entry to the bound, and
// deals the rest out to the tables that have a variable later in the sweep. Nothing ever rises above 0, so
// the bound holds at every moment, and the bound plus a row bounds each of that variable's states.

#include "cavity/base/budget.h"
#include "cavity/base/function_ref.h"
#include "cavity/search/network.h"

namespace cavity::search {

class Dual {
  public:
    /// The network must outlive it.
    explicit Dual(const Network& network);

    /// Forwards, then backwards. It rules out the states whose bounds are not above `threshold`, and returns
    /// false as soon as that is all of a variable's.
    bool sweep(double threshold);

    std::span<const double> row(VariableId variable) const { return part(rows_, variable); }
    /// A variable's row as it was before it was dealt out. A state that is ruled out has -infinity.
    std::span<const double> belief(VariableId variable) const { return part(beliefs_, variable); }
    const double* shift(size_t table, size_t place) const {
        return &shifts_[first_shifts_[network_.scopes.starts[table] + place]];
    }
    double bytes() const {
        return sizeof(double) * (2.0 * rows_.size() + shifts_.size() + first_shifts_.size() / 2.0);
    }

    double bound = 0;
    double sweep_work = 0;
    size_t states, ruled_out = 0;  ///< These count the states of all the variables.

  private:
    std::span<const double> part(const Buffer<double>& all, VariableId variable) const {
        return {all.data() + network_.rows.starts[variable], network_.states(variable)};
    }
    template <typename States>
    bool update(VariableId variable, States states, bool is_backward, double threshold);
    template <typename States>
    void find_maxima(const Network::Slot& slot, States states, double* maxima);

    const Network& network_;
    Buffer<double> rows_, beliefs_, shifts_;
    Buffer<uint32_t> first_shifts_;  ///< Where the shift of each place in each scope starts.
    std::vector<double> maxima_, before_, after_;
};

}  // namespace cavity::search
