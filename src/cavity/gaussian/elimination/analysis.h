#pragma once

#include "cavity/base/mutex.h"
#include "cavity/base/progress.h"
#include "cavity/gaussian/elimination/front_tree.h"

namespace cavity::gaussian {

/// The `FrontTree` of a pattern, found when it is first needed. Matrices with that pattern share one
/// `Analysis`, and any of them may be passed as `a`.
class Analysis {
  public:
    explicit Analysis(size_t threads = 1) : threads_(threads) {}

    std::shared_ptr<const FrontTree> tree(const SymmetricMatrix& a, ProgressReporter& reporter) const;
    /// Whether the tree is at hand, or forecast to be found in this time.
    bool takes_under(double nanoseconds, const SymmetricMatrix& a) const;
    /// Whether the tree is at hand, and has a place for every entry of a matrix whose pattern may differ.
    bool covers(const SymmetricMatrix& other) const;

  private:
    const BlockGraph& graph(const SymmetricMatrix& a) const;

    size_t threads_;
    Lazy<BlockGraph> graph_;
    Lazy<double> node_share_, ordering_cost_;
    Lazy<std::shared_ptr<const FrontTree>> tree_;
};

}  // namespace cavity::gaussian
