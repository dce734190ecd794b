#include "cavity/codes/trellis/turbo_pass.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/trellis/turbo_pass.simd.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/codes/trellis/recursion-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

namespace {

constexpr LteTrellis kLte;
constexpr size_t kStates = LteTrellis::states();

/// ln(e^a + e^b) = max(a, b) + ln(1 + e^-|a - b|). Taking max(0, c - |a - b| / 2) for the last term makes
/// that the largest of a, b and their mean plus c, which unsigned lanes find in four instructions.
template <typename V>
struct NearlyAllPaths {
    static HWY_INLINE V correction() { return hn::Set(hn::DFromV<V>(), 13); }  // c, which is 0.8 nats.

    HWY_INLINE V operator()(V a, V b) const {
        return hn::Max(hn::Max(a, b), hn::Add(hn::AverageRound(a, b), correction()));
    }
    /// Branches that meet have opposite labels, so their mean is the same throughout a step. The two states
    /// of a butterfly then share the mean of their paths.
    HWY_INLINE V extensions(Extension<V> a, Extension<V> b) const {
        return hn::Max(hn::Max(a.metric(), b.metric()),
                       hn::Add(hn::AverageRound(a.state, b.state), corrected_branch));
    }

    V corrected_branch;  ///< The mean metric of two branches that meet, plus c.
};

/// One pass over the lanes that fill a vector.
///
/// In int16 a branch adds at most G = 2 kChannel + kExtrinsic, and states differ by at most 3 G. A row's
/// alpha and beta have together drifted by at most `kPeriod` G since they were normalised.
template <typename T, bool kMaxLog>
class WindowPass {
    using Range = TurboRange<T>;

    static constexpr bool kFloat = std::is_floating_point_v<T>;
    using D = hn::CappedTag<T, kTurboLanes>;
    /// The mean in `NearlyAllPaths` needs unsigned metrics, which wrap when an LLR is added.
    static constexpr bool kUnsigned = !kFloat && !kMaxLog;
    using M = hn::Rebind<std::conditional_t<kUnsigned, uint16_t, T>, D>;
    using Llr = hn::Vec<D>;
    using Metric = hn::Vec<M>;
    /// Alphas are stored every `kStride` rows. With plain max, recomputing them is quicker than the traffic
    /// to the second-level cache.
    static constexpr size_t kStride = kMaxLog ? 2 : 1;
    /// Every `kPeriod` rows, state 0 is brought to `kLevel`. Then each metric and alpha + beta fit 16 bits.
    static constexpr size_t kPeriod = kMaxLog ? 8 : 4;
    static constexpr T kLevel = kUnsigned ? 1 << 14 : 0;

  public:
    static constexpr size_t kWidth = hn::MaxLanes(D());

    WindowPass(const TurboPass<T>& pass, size_t lane) : pass_(pass), lane_(lane) {}

    /// Finds the metrics at the far ends of the windows, for their neighbours.
    HWY_INLINE void warm_up(TurboRow<T>* last_alphas, TurboRow<T>* first_betas) const {
        Metric metrics[kStates];
        load_edge(pass_.edges->late_alphas, metrics);
        for (size_t row = pass_.rows - warm_up_rows_; row < pass_.rows; ++row) {
            advance(row, metrics);
            if (row % kPeriod == kPeriod - 1) normalise(metrics);
        }
        store_edge(metrics, last_alphas);
        load_edge(pass_.edges->early_betas, metrics);
        for (size_t row = warm_up_rows_; row-- > 0;) {
            retreat(row, metrics, metrics);  // The LLR is not used.
            if (row % kPeriod == 0) normalise(metrics);
        }
        store_edge(metrics, first_betas);
    }

    HWY_INLINE void forward() const {
        Metric alpha[kStates];
        load_edge(pass_.edges->first_alphas, alpha);
        for (size_t row = 0; row < pass_.rows; row += kStride) {
            copy(alpha, stored_alphas(row));
#pragma GCC unroll 2
            for (size_t i = 0; i < kStride; ++i) advance(row + i, alpha);
            if ((row + kStride) % kPeriod == 0) normalise(alpha);
        }
        copy(stored_alphas(pass_.rows - warm_up_rows_), alpha);
        store_edge(alpha, pass_.edges->late_alphas);
    }

    HWY_INLINE void backward(TurboPassResult<T>& result) const {
        Metric beta[kStates];
        load_edge(pass_.edges->last_betas, beta);
        const Llr limit = hn::Set(D(), Range::kExtrinsic), lowest = hn::Neg(limit);
        const Llr scale = load(*pass_.scales);
        Llr least = limit, flips = hn::Zero(D());
        const auto update = [&](size_t row, const Metric* alpha) HWY_ATTR {
            if (const size_t i = (pass_.rows - 1 - row) * kFetchedPerRow; i < pass_.upcoming.size())
                hwy::Prefetch(&pass_.upcoming[i]);
            const Llr input = systematic(row);
            Llr extrinsic = hn::Sub(retreat(row, alpha, beta), input);
            if constexpr (!kFloat) extrinsic = hn::MulFixedPoint15(extrinsic, scale);
            extrinsic = hn::Clamp(extrinsic, lowest, limit);
            const Llr posterior = hn::Add(input, extrinsic);
            least = hn::Min(least, hn::Abs(posterior));
            flips = hn::Or(flips, hn::Xor(posterior, load(posterior_row(row))));
            store(extrinsic, pass_.extrinsics[row]);
            store(posterior, posterior_row(row));
        };
        for (size_t row = pass_.rows; row > 0;) {
            row -= kStride;
            if constexpr (kStride == 2) {
                Metric alpha[kStates];
                copy(stored_alphas(row), alpha);
                advance(row, alpha);
                update(row + 1, alpha);
            }
            update(row, stored_alphas(row));
            if (row % kPeriod == 0) normalise(beta);
            if (HWY_UNLIKELY(row == warm_up_rows_)) store_edge(beta, pass_.edges->early_betas);
        }
        store(least, result.least);
        store(flips, result.flips);
    }

  private:
    static HWY_INLINE auto rule(const Metric* gamma) {
        if constexpr (kMaxLog || kFloat) {
            return std::conditional_t<kMaxLog, BestPath, AllPaths>();
        } else {
            const Metric mean = hn::BitCast(M(), hn::ShiftRight<1>(hn::BitCast(D(), gamma[0])));
            return NearlyAllPaths<Metric>{hn::Add(mean, NearlyAllPaths<Metric>::correction())};
        }
    }

    HWY_INLINE void advance(size_t row, Metric* alpha) const {
        Metric gamma[4], next[kStates];
        set_gamma(row, gamma);
        forward_step(kLte, rule(gamma), alpha, gamma, next);
        copy(next, alpha);
    }

    /// Returns the step's posterior LLR.
    HWY_INLINE Llr retreat(size_t row, const Metric* alpha, Metric* beta) const {
        Metric gamma[4], before[kStates];
        set_gamma(row, gamma);
        const Metric llr = backward_step(kLte, rule(gamma), alpha, gamma, beta, before);
        copy(before, beta);
        return hn::BitCast(D(), llr);
    }

    HWY_INLINE Llr load(const TurboRow<T>& row) const { return hn::Load(D(), row.lanes + lane_); }
    HWY_INLINE void store(Llr llr, TurboRow<T>& row) const { hn::Store(llr, D(), row.lanes + lane_); }
    HWY_INLINE TurboRow<T>& posterior_row(size_t row) const {
        return pass_.posteriors[row * pass_.posterior_stride];
    }
    HWY_INLINE Metric* stored_alphas(size_t row) const {
        return reinterpret_cast<Metric*>(pass_.alphas) + row / kStride * kStates;
    }

    HWY_INLINE Llr systematic(size_t row) const {
        return hn::Sub(load(posterior_row(row)), load(pass_.extrinsics[row]));
    }

    /// A branch gains the LLR of each 0 that it sends.
    HWY_INLINE void set_gamma(size_t row, Metric* gamma) const {
        gamma[3] = hn::Zero(M());
        gamma[2] = hn::BitCast(M(), systematic(row));
        gamma[1] = hn::BitCast(M(), load(pass_.parities[3 * row]));
        gamma[0] = hn::Add(gamma[1], gamma[2]);
    }

    static HWY_INLINE void copy(const Metric* from, Metric* to) {
#pragma GCC unroll 8
        for (size_t state = 0; state < kStates; ++state) to[state] = from[state];
    }
    static HWY_INLINE void normalise(Metric* metrics) {
        lower_metrics(kLte, hn::Sub(metrics[0], hn::Set(M(), kLevel)), metrics);
    }
    HWY_INLINE void load_edge(const TurboRow<T>* edge, Metric* metrics) const {
#pragma GCC unroll 8
        for (size_t state = 0; state < kStates; ++state) metrics[state] = hn::BitCast(M(), load(edge[state]));
        normalise(metrics);
    }
    HWY_INLINE void store_edge(const Metric* metrics, TurboRow<T>* edge) const {
#pragma GCC unroll 8
        for (size_t state = 0; state < kStates; ++state) store(hn::BitCast(D(), metrics[state]), edge[state]);
    }

    TurboPass<T> pass_;  // A copy, which no store can alias.
    size_t lane_;
    size_t warm_up_rows_ = std::clamp<size_t>(pass_.rows / 12 * 2, 16, 32);
};

/// Gives each window the metrics that the window `offset` lanes away ended on, except for window `outermost`.
template <typename T>
void hand_over(const TurboRow<T>* ends, int offset, size_t windows, size_t outermost, TurboRow<T>* starts) {
    const hn::CappedTag<T, kTurboLanes> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    for (size_t lane = 0; lane < kTurboLanes; lane += hn::Lanes(d)) {
        const auto window = hn::And(hn::Iota(du, lane), hn::Set(du, windows - 1));
        const auto stays = hn::RebindMask(d, hn::Eq(window, hn::Set(du, outermost)));
        for (size_t state = 0; state < kStates; ++state) {
            T* start = starts[state].lanes + lane;
            const auto handed = hn::LoadU(d, reinterpret_cast<const T*>(ends + state) + lane + offset);
            hn::Store(hn::IfThenElse(stays, hn::Load(d, start), handed), d, start);
        }
    }
}

template <typename T, bool kMaxLog>
HWY_NOINLINE HWY_FLATTEN void pass_with(const TurboPass<T>& pass, TurboPassResult<T>& result) {
    using Pass = WindowPass<T, kMaxLog>;
    if constexpr (std::is_integral_v<T>) {
        if (pass.windows > 1) {
            // Betas precede alphas, so that `hand_over`'s loads, one lane off, stay inside the array.
            TurboRow<T> ends[2 * kStates] = {};
            for (size_t lane = 0; lane < pass.lanes; lane += Pass::kWidth)
                Pass(pass, lane).warm_up(ends + kStates, ends);
            hand_over(ends + kStates, -1, pass.windows, 0, pass.edges->first_alphas);
            hand_over(ends, 1, pass.windows, pass.windows - 1, pass.edges->last_betas);
        }
    }
    for (size_t lane = 0; lane < pass.lanes; lane += Pass::kWidth) {
        const Pass windows(pass, lane);
        windows.forward();
        windows.backward(result);
    }
}

}  // namespace

void integer_turbo_pass_here(const TurboPass<int16_t>& pass, TurboPassResult<int16_t>& result) {
    pass.max_log ? pass_with<int16_t, true>(pass, result) : pass_with<int16_t, false>(pass, result);
}

void float_turbo_pass_here(const TurboPass<float>& pass, TurboPassResult<float>& result) {
    pass_with<float, false>(pass, result);
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(integer_turbo_pass_here);
HWY_EXPORT(float_turbo_pass_here);

void run_turbo_pass(const TurboPass<int16_t>& pass, TurboPassResult<int16_t>& result) {
    HWY_DYNAMIC_DISPATCH(integer_turbo_pass_here)(pass, result);
}

void run_turbo_pass(const TurboPass<float>& pass, TurboPassResult<float>& result) {
    HWY_DYNAMIC_DISPATCH(float_turbo_pass_here)(pass, result);
}

}  // namespace cavity::codes
#endif
