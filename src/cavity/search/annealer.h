#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/philox.h"
#include "cavity/search/network.h"

namespace cavity::search {

/// Simulated annealing by a heat bath on single variables. Hard zeros are finite penalties to it.
///
/// Each variable keeps a score for each of its states, so a visit that changes nothing reads one row.
class Annealer {
  public:
    /// A quick run from `start` finds the temperatures at which the network orders itself. The network must
    /// outlive this.
    Annealer(const Network& network, std::span<const State> start, RandomStream& random, Budget& budget);

    /// Cools from `start` with about so much work, through the colder share `heat` of those temperatures.
    std::vector<State> run(std::span<const State> start, double heat, double work, RandomStream& random,
                           Budget& budget) const;

    /// The work of a sweep that changes nothing.
    double sweep_work() const { return sweep_work_; }

    std::vector<State> first_result;  ///< Where the quick run ended.

  private:
    class Walk;

    void find_temperatures(std::span<const State> start, double hottest, double coldest, RandomStream& random,
                           Budget& budget);

    const Network& network_;
    Buffer<double> rows_, entries_;  ///< The network's, none below the penalty.
    std::vector<double> noise_;      ///< Gumbel variates: the best of the scores plus these is a draw.
    size_t noise_mask_;              ///< Picks where in them a row starts.
    std::vector<double> temperatures_;
    double sweep_work_;
};

}  // namespace cavity::search
