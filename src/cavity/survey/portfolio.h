#pragma once

#include "cavity/survey/problem.h"
#include "cavity/survey/solve.h"

namespace cavity::survey {

/// Gives the engines their turns, with more work in each round, until one of them answers.
///
/// Local search starts from `guess`, which violates `violated` constraints. If nothing solves the problem,
/// the result's values are the best met.
Solution run_portfolio(const Problem& problem, Values guess, const SolveOptions& options, Budget& budget,
                       size_t violated = std::numeric_limits<size_t>::max());

}  // namespace cavity::survey
