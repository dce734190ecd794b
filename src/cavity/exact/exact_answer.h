#pragma once

#include <string>

#include "cavity/exact/exact_query.h"
#include "cavity/graph/evidence.h"

namespace cavity {

/// Answers a query exactly, on a junction tree made for it and its evidence.
///
/// Throws `LimitError`, with the size needed and before any large allocation, if that passes the options'
/// limits. Only the marginals that were asked for are filled in. Parts of the model that do not affect them
/// may be left out to fit, and `log_z` is then absent. If the limits run out before the evidence is shown to
/// be possible in those parts, the answer is not `exact`.
Answer exact_answer(const FactorGraph& model, const Evidence& evidence, const Query& query,
                    const ExactOptions& options = {});

struct ExactForecast {
    std::optional<ExactCost> cost;        ///< Absent if the model is too wide even to measure.
    std::optional<std::string> obstacle;  ///< Why `exact_answer` would refuse.
};

/// What `exact_answer` would take, found without running it.
ExactForecast forecast_exact(const FactorGraph& model, const Evidence& evidence, const Query& query,
                             const ExactOptions& options = {});

/// What all the marginals take on a model without a cycle. `infer` needs no junction tree there, as each
/// factor serves as a clique.
ExactCost forest_cost(const FactorGraph& model);

}  // namespace cavity
