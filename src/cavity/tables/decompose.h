#pragma once

#include <optional>

#include "cavity/base/semiring.h"
#include "cavity/graph/evidence.h"

namespace cavity::tables {

/// The same distribution with each structured factor of more than `most_entries` entries made of small ones
/// over new variables, or nothing if there is no such factor. Old variables and factors keep their numbers.
///
/// A gate becomes a chain that carries its running result. A sparse factor becomes a factor on one new
/// variable, whose states are the listed entries, tied to each variable of its scope. The new variables are
/// functions of the old, so maxima are kept too. A noisy-OR's are not: for a maximum, unless its output is
/// seen to be off, the chains count its inputs of equal probability instead. With few such ties it is left
/// whole.
std::optional<FactorGraph> decompose(const FactorGraph& model, const Evidence& evidence, Reduction reduction,
                                     double most_entries);

}  // namespace cavity::tables
