// In a forest, each row of R has one entry beside the diagonal, in the column of that node's parent. Fronts
// would cost several times as much as these few operations.

#include <cmath>

#include "cavity/gaussian/elimination/block_graph.h"
#include "cavity/gaussian/elimination/factor.h"
#include "cavity/gaussian/leaves.h"

namespace cavity::gaussian {

namespace {

class ForestFactor final : public Factor {
  public:
    ForestFactor(const SymmetricMatrix& a, PrunedLeaves forest)
        : order_(std::move(forest.order)),
          parents_(std::move(forest.parents)),
          gains_(std::move(forest.values)),
          scales_(a.size()) {
        const Buffer<uint32_t> places = invert_order(order_);
        for (uint32_t k = 0; k < a.size(); ++k) {
            scales_[k] = a.diagonal()[order_[k]];
            const bool is_root = parents_[k] == PrunedLeaves::kNoParent;
            parents_[k] = is_root ? k : places[parents_[k]];
            gains_[k] = is_root ? 0 : gains_[k];
        }
        pivots_.resize(a.size());
        for (uint32_t k = 0; k < a.size(); ++k) {
            const double pivot = pivots_[order_[k]] = scales_[k], value = gains_[k];
            if (!(pivot > 0)) refuse_pivot(a, order_[k], pivot / a.diagonal()[order_[k]]);
            gains_[k] = value / pivot;
            scales_[parents_[k]] -= gains_[k] * value;
        }
        for (double& scale : scales_) scale = 1 / std::sqrt(scale);
    }

    void whiten(std::span<const double> g, std::span<double> z) const override {
        for (size_t k = 0; k < size(); ++k) z[k] = g[order_[k]];
        for (size_t k = 0; k < size(); ++k) {
            const double known = z[k];
            z[parents_[k]] -= gains_[k] * known;
            z[k] = scales_[k] * known;
        }
    }

    void colour(std::span<double> z, std::span<double> x) const override {
        for (size_t k = size(); k-- > 0;)
            x[order_[k]] = z[k] = scales_[k] * z[k] - gains_[k] * z[parents_[k]];
    }

    void invert(FunctionRef<DiagonalBlock(uint32_t)> block_at, ProgressReporter&) const override {
        Buffer<double> variances(size(), 0.0);
        for (size_t k = size(); k-- > 0;) {
            variances[k] = scales_[k] * scales_[k] + gains_[k] * (gains_[k] * variances[parents_[k]]);
            *block_at(order_[k]).entries = variances[k];
        }
    }

  private:
    Buffer<uint32_t> order_;
    /// The parents' places in `order_`. A root is its own parent, with a gain of 0.
    Buffer<uint32_t> parents_;
    Buffer<double> gains_;   ///< The entry towards the parent, over the pivot.
    Buffer<double> scales_;  ///< 1 / sqrt(pivot)
};

}  // namespace

std::unique_ptr<Factor> factorise_forest(const SymmetricMatrix& a) {
    std::optional<PrunedLeaves> forest = prune_forest(a);
    if (!forest) return nullptr;
    auto factor = std::make_unique<ForestFactor>(a, std::move(*forest));
    require_regular(a, *factor);
    return factor;
}

}  // namespace cavity::gaussian
