#pragma once

// An energy has no minimum if along some direction d no term ever rises, and one falls for ever. For labels,
// that is separation (Albert and Anderson, 1984): the regulariser is flat along d, no row gets a negative
// margin y [A d], and some row a positive one. The slope underflows on the way, which looks like a minimum.

#include "cavity/glm/terms.h"

namespace cavity::glm {

class Separation {
  public:
    /// The energy must be convex.
    Separation(const Nodes& nodes, Design& design);

    /// Whether such a d is found near the direction of `x`.
    bool shows_at(std::span<const double> x) const;

  private:
    Tail tail(size_t k, double move) const { return (move > 0 ? upward_ : downward_)[k]; }
    Buffer<double> slopes_at(std::span<const double> arguments, double length) const;

    Design& design_;
    std::optional<Terms> terms_;  ///< Empty if the tails leave no room for such a d.
    std::vector<Tail> upward_, downward_;
};

}  // namespace cavity::glm
