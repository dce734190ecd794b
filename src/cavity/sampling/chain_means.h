#pragma once

// What several Markov chains say about each state's probability. With p_c the mean of chain c, of C,
//
//     standard error = sd(p_c) / √C          R-hat = √(1 + var(p_c) / mean p_c (1 - p_c))
//
// which is Gelman and Rubin's (1992) ratio for the state's indicator. Each chain is split into an earlier and
// a later half for R-hat, so that a drift that they share shows too.

#include <array>
#include <span>
#include <vector>

#include "cavity/graph/names.h"

namespace cavity::sampling {

class ChainMeans {
  public:
    struct Summary {
        std::vector<double> means, standard_errors;
        double r_hat = 1;  ///< The largest of any state.
    };

    /// `first_state`, as from `first_states`, must outlive it.
    ChainMeans(std::span<const size_t> first_state, size_t chains);
    static double bytes(size_t states, size_t chains) { return (2.0 * chains + 4) * states * sizeof(double); }

    /// Counts one more distribution of a variable in every chain. Each chain then adds its own to `sums`.
    void count(VariableId variable) { ++halves_[1].counts[variable]; }
    /// A number for each chain.
    double* sums(VariableId variable, size_t state) {
        return &halves_[1].sums[(first_state_[variable] + state) * chains_];
    }
    /// Makes the later half the earlier one, or a part of it, and starts a new one.
    void start_half(bool keeps_earlier);

    /// Every variable must have been counted.
    Summary summarise() const;

  private:
    struct Half {
        std::vector<double> counts, sums;
    };

    std::span<const size_t> first_state_;
    size_t chains_;
    std::array<Half, 2> halves_;
};

}  // namespace cavity::sampling
