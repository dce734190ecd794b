#pragma once

#include <optional>

#include "cavity/matching/matcher.h"
#include "cavity/syndrome/options.h"
#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// Whether no column has more than two ones, so that matching finds the lightest correction.
inline bool is_graphlike(const BinaryMatrix& checks) {
    return checks.largest_column_weight() <= 2;
}

/// A matrix that is solved as it stands: by matching if it is graphlike, and otherwise by Relay-BP.
class DirectGraph {
  public:
    DirectGraph(const BinaryMatrix& checks, std::vector<uint64_t> classes);

    bool is_matched() const { return matching_graph_.has_value(); }

    /// This graph and the weights must outlive the solver.
    std::unique_ptr<Solver> make_solver(std::span<const float> weights, const SyndromeOptions& options) const;

  private:
    std::optional<matching::MatchingGraph> matching_graph_;
    std::optional<SearchGraph> relay_graph_;
};

}  // namespace cavity::syndrome
