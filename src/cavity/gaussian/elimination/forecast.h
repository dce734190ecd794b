#pragma once

#include "cavity/gaussian/elimination/front_factor.h"

namespace cavity::gaussian {

/// The memory that an elimination will take.
class MemoryForecast {
  public:
    /// `inputs` counts A's edges for Cholesky's decomposition, and the factors for QR.
    MemoryForecast(const FrontTree& tree, Decomposition decomposition, size_t inputs, bool with_variances);

    /// The bytes needed on one thread.
    double bytes() const { return shared_bytes_ + walk_bytes_; }
    /// Returns how many of `threads` fit within `limit`, where 0 is all the memory at hand. Throws
    /// `LimitError` if none does.
    size_t require_room(size_t limit, size_t threads) const;

  private:
    double shared_bytes_, walk_bytes_;
    bool with_variances_;
};

}  // namespace cavity::gaussian
