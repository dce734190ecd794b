// Draws a state of one variable for each member of a batch. Arrays have a row of `kDraws` for each state.

#if defined(CAVITY_SAMPLING_DRAW_STATES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_SAMPLING_DRAW_STATES_INL_H
#undef CAVITY_SAMPLING_DRAW_STATES_INL_H
#else
#define CAVITY_SAMPLING_DRAW_STATES_INL_H
#endif

#include <hwy/highway.h>

#include "cavity/base/vector_math-inl.h"
#include "cavity/sampling/draw_batch.h"
#include "cavity/tables/contraction.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::sampling::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

constexpr size_t kDraws = DrawBatch::kCount;
constexpr hn::CappedTag<double, tables::kTablePadding> doubles;
constexpr size_t kDrawLanes = hn::MaxLanes(doubles);

/// Adds w q to `mixture` and, if there is a `geometric`, w ln q to that. A draw with no state left adds
/// zeros.
inline void add_conditional(double* logs, State states, double weight, double* mixture, double* geometric) {
    constexpr auto d = doubles;
    const size_t end = states * kDraws;
    for (size_t first = 0; first < kDraws; first += kDrawLanes) {
        auto largest = hn::Set(d, -1e300);
        for (size_t i = first; i < end; i += kDraws) largest = hn::Max(largest, hn::Load(d, logs + i));
        auto sum = hn::Zero(d);
        for (size_t i = first; i < end; i += kDraws) {
            const auto shifted = hn::Sub(hn::Load(d, logs + i), largest);
            if (geometric != nullptr)
                hn::Store(hn::MulAdd(hn::Set(d, weight), shifted, hn::Load(d, geometric + i)), d,
                          geometric + i);
            const auto term = vector_exp(d, shifted);
            hn::Store(term, d, logs + i);
            sum = hn::Add(sum, term);
        }
        sum = hn::Max(sum, hn::Set(d, 1.0));
        const auto share = hn::Div(hn::Set(d, weight), sum);
        for (size_t i = first; i < end; i += kDraws)
            hn::Store(hn::MulAdd(share, hn::Load(d, logs + i), hn::Load(d, mixture + i)), d, mixture + i);
        if (geometric == nullptr) continue;
        const auto log_share = hn::Mul(hn::Set(d, weight), vector_log(d, sum));
        for (size_t i = first; i < end; i += kDraws)
            hn::Store(hn::Sub(hn::Load(d, geometric + i), log_share), d, geometric + i);
    }
}

/// The last state of positive probability whose predecessors sum to no more than a uniform number.
inline void choose_states(const double* mixture, State states, RandomStream& random, State* chosen) {
    constexpr auto d = doubles;
    alignas(64) std::array<double, kDraws> points;
    for (double& point : points) point = (random.bits32() + 0.5) * 0x1p-32;
    for (size_t first = 0; first < kDraws; first += kDrawLanes) {
        auto left = hn::Load(d, &points[first]);
        auto choice = hn::Zero(d);
        for (State state = 0; state < states; ++state) {
            const auto probability = hn::Load(d, mixture + state * kDraws + first);
            const auto takes = hn::And(hn::Gt(left, hn::Zero(d)), hn::Gt(probability, hn::Zero(d)));
            choice = hn::IfThenElse(takes, hn::Set(d, static_cast<double>(state)), choice);
            left = hn::Sub(left, probability);
        }
        hn::Store(choice, d, &points[first]);
    }
    for (size_t i = 0; i < kDraws; ++i) chosen[i] = static_cast<int32_t>(points[i]);
}

}  // namespace cavity::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
