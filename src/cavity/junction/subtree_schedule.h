#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/junction/clique_tree.h"

namespace cavity::junction {

/// Cuts a clique tree into connected pieces, and groups into stages those that threads can take at once.
class SubtreeSchedule {
  public:
    /// A piece has about this much work. A clique with more is a stage by itself, and its own loops are
    /// shared out.
    static constexpr double kPieceWork = 1 << 20;

    explicit SubtreeSchedule(const CliqueTree& tree);

    /// Calls `run(cliques)` on every piece, children's before their parents' or the reverse. The cliques of a
    /// piece are always listed children first. `alone` says that no other piece runs meanwhile.
    void for_each_piece(size_t threads, bool upward,
                        FunctionRef<void(std::span<const uint32_t> cliques, bool alone)> run) const;

  private:
    Lists<uint32_t> pieces_;
    std::vector<size_t> stage_starts_;
};

}  // namespace cavity::junction
