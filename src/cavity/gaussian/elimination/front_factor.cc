#include "cavity/gaussian/elimination/front_factor.h"

#include <algorithm>
#include <bit>

namespace cavity::gaussian {

namespace {

/// A power of two near 1 / sqrt(x). Scaling by it rounds nothing.
double rough_inverse_root(double x) {
    constexpr uint64_t kBias = 1023;
    return std::bit_cast<double>((3 * kBias - (std::bit_cast<uint64_t>(x) >> 52)) / 2 << 52);
}

}  // namespace

FrontFactor::FrontFactor(std::shared_ptr<const FrontTree> tree, std::span<const double> diagonal,
                         Decomposition decomposition, size_t threads)
    : tree_(std::move(tree)),
      decomposition_(decomposition),
      threads_(threads),
      scales_(tree_->size()),
      rows_(tree_->factor_numbers + kRowSlack) {
    pivots_.resize(tree_->size());
    for (size_t k = 0; k < size(); ++k) scales_[k] = rough_inverse_root(diagonal[tree_->order[k]]);
    std::fill_n(rows_.end() - kRowSlack, kRowSlack, 0.0);
}

void FrontFactor::note_pivots(const Front& front) {
    const ConstBlock rows = rows_of(front);
    for (size_t k = 0; k < front.pivots; ++k) {
        const double root = 1 / (rows(k, k) * scales_[front.first + k]);
        pivots_[tree_->order[front.first + k]] = root * root;
    }
}

void FrontFactor::whiten(std::span<const double> g, std::span<double> z) const {
    for (size_t k = 0; k < size(); ++k) z[k] = scales_[k] * g[tree_->order[k]];
    substitute_forward(*this, z);
}

void FrontFactor::colour(std::span<double> z, std::span<double> x) const {
    substitute_backward(*this, z);
    for (size_t k = 0; k < size(); ++k) x[tree_->order[k]] = scales_[k] * z[k];
}

}  // namespace cavity::gaussian
