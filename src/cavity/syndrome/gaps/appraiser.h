#pragma once

#include "cavity/base/mutex.h"
#include "cavity/syndrome/gaps/basis_appraiser.h"
#include "cavity/syndrome/gaps/judge.h"

namespace cavity::syndrome {

/// A matrix compiled for finding gaps. It is judged whole, or a basis at a time if it has two.
class GapGraph {
  public:
    GapGraph(const BinaryMatrix& checks, std::vector<float> weights, std::vector<uint64_t> classes);

    /// Whether matching finds every rival, so that nothing is left to an estimate.
    bool is_matched() const;
    /// Sets the headroom of the graphs that need Relay-BP. The first to ask measures it into `shared`.
    void measure(const Lazy<double>& shared, Poll poll);

    /// An *appraiser* takes shots that have a valid correction, which ascends, and sets their gaps. Where it
    /// finds a likelier correction, it replaces the shot's. This graph must outlive it.
    std::unique_ptr<Solver> make_appraiser(const SyndromeOptions& options) const;

  private:
    std::vector<float> weights_;
    Support undetectable_;  ///< The variables that flip an observable and no check.
    // Exactly one of these two is set.
    std::optional<JudgedGraph> whole_;
    std::optional<JudgedBases> bases_;
};

}  // namespace cavity::syndrome
