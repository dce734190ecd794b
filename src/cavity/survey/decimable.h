#pragma once

#include "cavity/survey/decimation.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/list_colouring.h"

namespace cavity::survey {

/// `formula` is normalised. `surveys` has the first messages, in the order that `Surveys` describes.
/// `fields` are as for `ClauseMessages`.
std::unique_ptr<Decimable> make_decimable(Formula formula, std::span<const float> surveys, Rule rule,
                                          std::vector<float> fields = {});
std::unique_ptr<Decimable> make_decimable(ListColouring problem, std::span<const float> surveys, Rule rule);

}  // namespace cavity::survey
