#pragma once

// An *expansion* offers one state to every node at once, and a minimum cut finds the best set to take it
// (Boykov, Veksler and Zabih, 2001). TRW-S spreads news by diffusion, which takes thousands of sweeps where
// few nodes have terms of their own, as in segmenting from scribbles. A cut crosses such stretches at once.

#include "cavity/pairwise/field_values.h"
#include "cavity/pairwise/min_cut.h"

namespace cavity::pairwise {

/// Applies the best expansion of `offer` to the states, and returns their logarithm by the flow. It returns
/// nothing, and leaves them, if the budget ends first. The field must be `Field::is_metric`.
template <typename T>
std::optional<double> expand(const FieldValues<T>& values, State offer, std::span<State> states, MinCut& cut,
                             Budget& budget);

}  // namespace cavity::pairwise
