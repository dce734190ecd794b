#pragma once

#include "cavity/base/lists.h"
#include "cavity/syndrome/decoder.h"

namespace cavity::syndrome {

/// The prior that one shot gives a column, in place of the model's.
struct ColumnPrior {
    uint32_t column;
    double prior;
};

/// For each shot, the priors in which it departs from its model, with their columns ascending.
using ShotPriors = Lists<ColumnPrior>;

inline bool has_own_priors(const SyndromeBatch& batch) {
    return !batch.priors.empty() || !batch.changes.starts.empty();
}

/// Throws `InputError` unless the batch's rows of priors, or its changes, fit the model.
void check_own_priors(const SyndromeBatch& batch, const FoldedModel& model);

/// Lists the priors of `count` shots from `first` on, in whichever form the batch has them. Throws
/// `InputError` if a shot gives a column two priors.
ShotPriors list_own_priors(const SyndromeBatch& batch, const FoldedModel& model, size_t first, size_t count);

}  // namespace cavity::syndrome
