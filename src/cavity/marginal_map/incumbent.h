#pragma once

#include <string_view>

#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"

namespace cavity::marginal_map {

/// The best assignment of a search so far, and the least bound on any. The arguments must outlive it.
class Incumbent {
  public:
    Incumbent(const FactorGraph& model, const Evidence& evidence) : model_(model), evidence_(evidence) {}

    const std::vector<State>& assignment() const { return best_.assignment; }
    bool has_weight() const { return best_.log_value > kLogZero; }
    /// Whether the gap is within the rounding errors of a sum of a logarithm for each factor.
    bool is_proved() const;

    /// Keeps an assignment if its exact value is the best. `source` says how it was found.
    void offer(const std::vector<State>& assignment, double log_value, std::string_view source);
    /// Keeps an assignment unless another is known to have some weight. `sum` is an approximate answer for
    /// its value, and `log_term` is one term of that sum. Nothing may be offered after it.
    void offer_estimate(const std::vector<State>& assignment, const Answer& sum, double log_term,
                        std::string_view source);
    /// Throws `ImpossibleEvidence` for a bound of -infinity.
    void bound_by(std::optional<double> log_upper);

    /// Something must have been offered.
    Answer answer() const;

  private:
    const FactorGraph& model_;
    const Evidence& evidence_;
    Answer best_{.method = Method::search};
};

}  // namespace cavity::marginal_map
