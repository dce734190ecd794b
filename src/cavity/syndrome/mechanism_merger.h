#pragma once

#include "cavity/parity/column_index.h"
#include "cavity/syndrome/error_model.h"

namespace cavity::syndrome {

/// Builds an error model in which mechanisms with the same checks and observables are one, of probability
/// p + q - 2pq. Columns keep the order in which they first came.
class MechanismMerger {
  public:
    /// Both lists must ascend strictly. Returns the mechanism's column.
    uint32_t add(std::span<const uint32_t> checks, std::span<const uint32_t> observables, double probability);

    const ErrorModel& model() const { return model_; }
    /// The counts are lower bounds: a model may declare checks and observables that no mechanism flips.
    ErrorModel finish(size_t check_count, size_t observable_count) &&;

  private:
    ErrorModel model_;
    parity::ColumnIndex index_;
};

}  // namespace cavity::syndrome
