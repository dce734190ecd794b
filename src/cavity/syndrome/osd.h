#pragma once

// Ordered-statistics decoding (Panteleev and Kalachev 2021; the searches are those of Roffe et al. 2020).
//
// Take the columns from likeliest to least likely, keep the independent ones as a basis, and solve on the
// basis: that is order 0. Higher orders also set some columns outside the basis and keep the lightest
// solution. The combination sweep tries each one alone and each pair of the first `order`; the exhaustive
// search tries every subset of the first `order`. Parts of the matrix that share no check are searched one by
// one.

#include "cavity/parity/elimination.h"
#include "cavity/syndrome/options.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// An exhaustive search weighs 2^order candidates for each shot.
constexpr size_t kMaxExhaustiveOrder = 24;

/// Throws `LimitError` if min(order, n - rank) exceeds `kMaxExhaustiveOrder`.
void check_exhaustive_order(const BinaryMatrix& checks, size_t order);

class OrderedStatistics {
  public:
    OrderedStatistics(const parity::TannerGraph& graph, size_t order, OsdSearch search);

    /// Sets the shot's correction if its syndrome has a solution. A low LLR makes a column likely.
    void solve(Shot& shot, std::span<const float> llrs, std::span<const float> weights, Poll poll);

  private:
    using Image = parity::Elimination::Image;

    bool find_basis(const Shot& shot, std::span<const float> llrs, Poll poll);
    void search(const parity::Cluster& cluster, std::span<const uint32_t> outside, Support& correction,
                Poll poll);
    void sweep_combinations(const Image& target, std::span<const uint32_t> outside, Poll poll);
    void search_exhaustively(const Image& target, std::span<const uint32_t> outside, Poll poll);
    bool improves(const Image& image, double weight_outside);

    const parity::TannerGraph& graph_;
    size_t order_;
    OsdSearch search_;
    parity::Elimination elimination_;
    std::span<const float> weights_;
    std::vector<uint64_t> ranking_;
    Support outside_;                    ///< The columns outside the basis, likeliest first.
    std::vector<Image> outside_images_;  ///< The images of a cluster's first `order_` outside columns.
    std::vector<float> slot_weights_;

    double best_weight_ = 0;
    Image best_image_;
    Support best_outside_;
};

/// A key that sorts columns by LLR, then by index. Its low half is the column.
inline uint64_t ranking_key(float llr, uint32_t column) {
    const auto bits = std::bit_cast<uint32_t>(llr);
    return uint64_t{bits >> 31 ? ~bits : bits | 0x80000000} << 32 | column;
}

}  // namespace cavity::syndrome
