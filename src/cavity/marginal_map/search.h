#pragma once

#include "cavity/marginal_map/problem.h"

namespace cavity::marginal_map {

/// Answers `Task::map` or `Task::log_z` by the default method, within a budget.
using Oracle = FunctionRef<Answer(const FactorGraph&, const Evidence&, Task, uint64_t seed, Budget&)>;

/// Marginal MAP within a budget, for models on which no constrained order fits.
///
/// The likeliest assignment of a `Relaxation` gives a bound and a candidate, and that of the whole model
/// another candidate. A `WindowAscent` improves the better one. Where the sum over the rest is within the
/// limits, each candidate is judged by its exact value, so the answer is never below either start. Time that
/// is left goes to new starts.
Answer search(const FactorGraph& model, const Evidence& evidence, std::span<const VariableId> query,
              const SearchOptions& options, Oracle ask, Budget& budget);

}  // namespace cavity::marginal_map
