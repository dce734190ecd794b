#pragma once

#include "cavity/syndrome/learning/copies.h"
#include "cavity/syndrome/learning/walking_shots.h"

namespace cavity::syndrome {

/// The step of maximisation. A column has too few errors to be fitted alone, so its rate is shrunk towards
/// that of its close copies, theirs towards that of all its copies, and that towards the prior that it
/// started with.
class PriorFitter {
  public:
    /// The model must outlive the fitter.
    PriorFitter(const ErrorModel& start, double pooling);

    /// Moves the priors by `share` of the way to the fit. Returns the root mean square of the moves, in
    /// standard errors.
    double fit(const ExpectedErrors& expected, double share, std::vector<double>& priors) const;

  private:
    const ErrorModel& start_;
    double pooling_;
    Copies copies_;
    Support free_;  ///< The columns that are fitted.
};

}  // namespace cavity::syndrome
