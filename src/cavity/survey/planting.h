#pragma once

// A solution is *planted* by drawing only clauses that it satisfies. Its literals are then the commoner ones,
// unless a clause with t true literals is drawn with weight q^t, where (1 − q)(1 + q)^(k − 1) = 1 for k
// literals. That is *quiet* planting, and it leads surveys and beliefs away from the solution. Given the
// formula, though, a solution is the planted one with a chance proportional to q^(its true literals), which
// is a field on each variable. BP in that field is *reweighted*.

#include "cavity/survey/formula.h"

namespace cavity::survey {

/// For each variable, the logarithm of the weight of true over that of false.
std::vector<float> quiet_planting_fields(const Formula& formula);

}  // namespace cavity::survey
