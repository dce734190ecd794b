#pragma once

#include "cavity/base/disjoint_sets.h"
#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// The difference between a correction and another set of variables, cut into connected *pieces*. A piece
/// that flips no check is a *cycle*: either side of it may be taken, whatever is done with the others.
class Pieces {
  public:
    struct Piece {
        double gain = 0;  ///< The weight that taking the other side saves.
        uint64_t logical_class = 0;
        uint64_t residual = 0;  ///< The fingerprint of the checks that it flips.
        bool is_open = true;    ///< Whether it lies wholly in a window's open end.

        bool is_logical() const { return residual == 0 && !is_open && (logical_class & ~kOpenEnd) != 0; }
        /// Whether it saves weight within the class.
        bool improves() const { return residual == 0 && !is_logical() && gain > kLeastGain; }
    };
    static constexpr uint32_t kNoPiece = ~uint32_t{0};

    explicit Pieces(const SearchGraph& graph) : graph_(graph) {}

    /// Both sets ascend.
    void find(const Support& own, std::span<const uint32_t> other, std::span<const float> weights);

    /// A piece's number is its first place in the difference, and the other places hold empty pieces.
    std::span<const Piece> all() const { return pieces_; }
    /// Whether any piece is logical, or improves.
    bool have_news() const;
    /// Appends the variables of every piece that improves, and of the one with the number `also`.
    void list_improvements(Support& variables, uint32_t also = kNoPiece);

  private:
    const SearchGraph& graph_;
    Support difference_;
    Support first_place_;  ///< For each check, the first place in `difference_` that touches it.
    DisjointSets places_;
    std::vector<Piece> pieces_;
};

}  // namespace cavity::syndrome
