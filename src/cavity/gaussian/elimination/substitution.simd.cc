// The two passes of the mean messages. A front's part of the vector is gathered into a dense one, and its
// rows of R are taken a few at a time, so that each is read once and in order.

#include "cavity/gaussian/elimination/front_factor.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/gaussian/elimination/substitution.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::gaussian::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

// Short vectors suit the many small fronts, and large fronts are bound by memory anyway.
using Tag = hn::CappedTag<double, 4>;
constexpr size_t kLanes = hn::MaxLanes(Tag()), kGroup = 4;

/// Solves for the first `count` entries of t, at most `kRows`, and takes their terms off the others.
template <size_t kRows = kGroup>
HWY_INLINE void forward_rows(const ConstBlock& r, size_t count, double* t) {
    if constexpr (kRows > 1) {
        if (count < kRows) return forward_rows<kRows - 1>(r, count, t);
    }
    const Tag d;
    double known[kRows];
    for (size_t i = 0; i < kRows; ++i) {
        double sum = t[i];
        for (size_t k = 0; k < i; ++k) sum -= r.row(k)[i] * known[k];
        t[i] = known[i] = sum * r.row(i)[i];
    }
    for (size_t j = kRows; j < r.columns; j += kLanes) {
        auto sum = hn::LoadU(d, t + j);
        for (size_t i = 0; i < kRows; ++i)
            sum = hn::NegMulAdd(hn::Set(d, known[i]), hn::LoadU(d, r.row(i) + j), sum);
        hn::StoreU(sum, d, t + j);
    }
}

/// Solves for the first `count` entries of t, at most `kRows`, given the others. t must be padded with zeros.
template <size_t kRows = kGroup>
HWY_INLINE void backward_rows(const ConstBlock& r, size_t count, double* t) {
    if constexpr (kRows > 1) {
        if (count < kRows) return backward_rows<kRows - 1>(r, count, t);
    }
    const Tag d;
    hn::Vec<Tag> sums[kRows];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (size_t j = kRows; j < r.columns; j += kLanes) {
        for (size_t i = 0; i < kRows; ++i)
            sums[i] = hn::MulAdd(hn::LoadU(d, t + j), hn::LoadU(d, r.row(i) + j), sums[i]);
    }
    for (size_t i = kRows; i-- > 0;) {
        double sum = t[i] - hn::GetLane(hn::SumOfLanes(d, sums[i]));
        for (size_t k = kRows; --k > i;) sum -= r.row(i)[k] * t[k];
        t[i] = sum * r.row(i)[i];
    }
}

}  // namespace

void run_forward(const FrontFactor& factor, double* z) {
    Buffer<double> dense(factor.tree().widest + kRowSlack, 0.0);
    double* t = dense.data();
    for (const Front& front : factor.tree().fronts) {
        const ConstBlock r = factor.rows_of(front);
        const std::span<const uint32_t> separator = factor.tree().separator_of(front);
        for (size_t k = 0; k < r.rows; ++k) t[k] = z[front.first + k];
        for (size_t j = 0; j < separator.size(); ++j) t[r.rows + j] = z[separator[j]];
        for (size_t k = 0; k < r.rows; k += kGroup) forward_rows(r.from(k, k), r.rows - k, t + k);
        for (size_t k = 0; k < r.rows; ++k) z[front.first + k] = t[k];
        for (size_t j = 0; j < separator.size(); ++j) z[separator[j]] = t[r.rows + j];
    }
}

void run_backward(const FrontFactor& factor, double* z) {
    Buffer<double> dense(factor.tree().widest + kRowSlack);
    double* t = dense.data();
    for (size_t f = factor.tree().fronts.size(); f-- > 0;) {
        const Front& front = factor.tree().fronts[f];
        const ConstBlock r = factor.rows_of(front);
        const std::span<const uint32_t> separator = factor.tree().separator_of(front);
        for (size_t k = 0; k < r.rows; ++k) t[k] = z[front.first + k];
        for (size_t j = 0; j < separator.size(); ++j) t[r.rows + j] = z[separator[j]];
        hn::StoreU(hn::Zero(Tag()), Tag(), t + r.columns);
        for (size_t k = round_up(r.rows, kGroup); k > 0;) {
            k -= kGroup;
            backward_rows(r.from(k, k), r.rows - k, t + k);
        }
        for (size_t k = 0; k < r.rows; ++k) z[front.first + k] = t[k];
    }
}

}  // namespace cavity::gaussian::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::gaussian {

HWY_EXPORT(run_forward);
HWY_EXPORT(run_backward);

void substitute_forward(const FrontFactor& factor, std::span<double> z) {
    HWY_DYNAMIC_DISPATCH(run_forward)(factor, z.data());
}

void substitute_backward(const FrontFactor& factor, std::span<double> z) {
    HWY_DYNAMIC_DISPATCH(run_backward)(factor, z.data());
}

}  // namespace cavity::gaussian
#endif
