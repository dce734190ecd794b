#include "cavity/codes/trellis/trellis_sweeps.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/base/limits.h"
#include "cavity/base/transpose.h"
#include "cavity/parity/bits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/trellis/trellis_sweeps.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/codes/trellis/recursion-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

namespace {

using D = hn::CappedTag<float, kTrellisLanes>;
using V = hn::Vec<D>;

constexpr size_t kWidth = hn::MaxLanes(D());

/// A sum of thousands of certain LLRs stays far above the metric of an impossible state, which is itself far
/// from overflow.
constexpr float kCertainLlr = 1e30F, kImpossibleMetric = -1e36F;

/// A segment's records may take this much, since below it keeping every step is quicker than sweeping twice.
constexpr size_t kSegmentBytes = size_t{8} << 20;

/// The forward sweeps over one vector of frames, which both algorithms share.
class Segments {
  public:
    /// The algorithm keeps `record_bytes` for each step of a segment.
    Segments(const TrellisFrames& frames, size_t record_bytes, Buffer<std::byte>& workspace)
        : trellis(frames.trellis.view()), frames_(frames), steps_(frames.steps()) {
        const size_t outputs = frames.trellis.outputs(), states = trellis.states();
        length_ =
            std::min(steps_, std::max(kSegmentBytes / record_bytes, static_cast<size_t>(std::sqrt(steps_))));
        count_ = (steps_ + length_ - 1) / length_;
        const size_t vectors = length_ * outputs + (size_t{1} << outputs) + (4 + count_) * states;
        const size_t bytes = vectors * sizeof(V) + (length_ + 1) * record_bytes;
        if (bytes > workspace.size()) {
            require_memory(bytes, "the trellis");
            workspace.resize(bytes);
        }
        V* free = reinterpret_cast<V*>(workspace.data());
        const auto take = [&](size_t size) { return std::exchange(free, free + size); };
        llrs_ = take(length_ * outputs);
        gamma_ = take(size_t{1} << outputs);
        checkpoints_ = take(count_ * states);
        alphas_ = take(2 * states);
        betas = take(2 * states);
        records = free;
    }

    size_t frame_count() const { return frames_.llrs.size() / (steps_ * frames_.trellis.outputs()); }

    /// Calls `advance(i, alpha, gamma, next)` to take step i of a segment. Then, from the last segment to the
    /// first, it calls `unwind(first step, steps, final alphas)` right after that segment's steps. If
    /// `kKeepAlphas`, the records are then the alphas before each step.
    template <bool kKeepAlphas, typename Advance, typename Unwind>
    HWY_INLINE void run(size_t first_frame, size_t lanes, const std::function<void()>& poll,
                        const Advance& advance, const Unwind& unwind) {
        const size_t states = trellis.states();
        start_in_zero(checkpoints_);
        for (size_t turn = 0; turn < 2 * count_ - 1; ++turn) {
            const size_t segment = std::min(turn, 2 * count_ - 2 - turn), first = segment * length_;
            const size_t steps = std::min(length_, steps_ - first);
            const bool is_way_back = turn + 1 >= count_, keeps = kKeepAlphas && is_way_back;
            if (poll) poll();
            load_llrs(first_frame, lanes, first, steps);
            V *alpha = keeps ? static_cast<V*>(records) : alphas_, *next = alpha + states;
            std::copy_n(checkpoints_ + segment * states, states, alpha);
            for (size_t i = 0; i < steps; ++i) {
                advance(i, alpha, gamma(i), next);
                normalise(first + i, next);
                alpha = std::exchange(next, keeps ? next + states : alpha);
            }
            if (is_way_back) {
                unwind(first, steps, alpha);
            } else {
                std::copy_n(alpha, states, checkpoints_ + (segment + 1) * states);
            }
        }
    }

    /// A branch loses the |LLR| of each bit that it contradicts. Thus certain bits cost the right path
    /// nothing, and take no precision from the others.
    HWY_INLINE const V* gamma(size_t i) const {
        const size_t outputs = frames_.trellis.outputs();
        const V zero = hn::Zero(D()), lowest = hn::Set(D(), -kCertainLlr);
        gamma_[0] = zero;
        for (size_t bit = 0, labels = 1; bit < outputs; ++bit, labels *= 2) {
            const V llr = llrs_[i * outputs + bit];
            const V if_zero = hn::Clamp(llr, lowest, zero), if_one = hn::Clamp(hn::Neg(llr), lowest, zero);
            for (size_t label = 0; label < labels; ++label) {
                gamma_[labels + label] = hn::Add(gamma_[label], if_one);
                gamma_[label] = hn::Add(gamma_[label], if_zero);
            }
        }
        return gamma_;
    }

    HWY_INLINE void normalise(size_t step, V* metrics) const {
        if (step % 8 != 0) return;
        V even = metrics[0], odd = metrics[1];
        for (size_t state = 2; state < trellis.states(); state += 2) {
            even = hn::Max(even, metrics[state]);
            odd = hn::Max(odd, metrics[state + 1]);
        }
        lower_metrics(trellis, hn::Max(even, odd), metrics);
    }

    void start_in_zero(V* metrics) const {
        std::fill_n(metrics, trellis.states(), hn::Set(D(), kImpossibleMetric));
        metrics[0] = hn::Zero(D());
    }

    const TrellisView trellis;
    V* betas;  ///< Room for two steps.
    void* records;

  private:
    void load_llrs(size_t first_frame, size_t lanes, size_t first_step, size_t steps) const {
        const size_t outputs = frames_.trellis.outputs(), stride = steps_ * outputs;
        if (lanes < kWidth) std::fill_n(llrs_, steps * outputs, hn::Zero(D()));
        transpose(&frames_.llrs[first_frame * stride + first_step * outputs], stride, lanes, steps * outputs,
                  reinterpret_cast<float*>(llrs_), kWidth);
    }

    const TrellisFrames& frames_;
    size_t steps_, length_, count_;
    V *llrs_, *gamma_, *checkpoints_, *alphas_;
};

/// For each lane, whether the path from the even state won outright, and whether that from the odd state did.
struct Choice {
    uint8_t even[kTrellisLanes / 8], odd[kTrellisLanes / 8];
};

/// One frame's position in the traceback of its likeliest path.
struct Survivor {
    uint32_t state = 0;
    bool unique = true;
};

Survivor best_state(const V* alpha, size_t states, size_t lane) {
    const auto metric = [&](size_t state) { return reinterpret_cast<const float*>(alpha + state)[lane]; };
    Survivor best;
    for (uint32_t state = 1; state < states; ++state) {
        if (metric(state) >= metric(best.state)) best = {state, metric(state) > metric(best.state)};
    }
    return best;
}

template <typename Merge>
HWY_NOINLINE void bcjr_with(const TrellisFrames& frames, float least_llr, const DecodedFrames& out,
                            Buffer<std::byte>& workspace) {
    const size_t states = frames.trellis.states(), k = frames.k;
    Segments segments(frames, states * sizeof(V), workspace);
    const TrellisView trellis = segments.trellis;
    V* alphas = static_cast<V*>(segments.records);
    for (size_t frame = 0; frame < segments.frame_count(); frame += kWidth) {
        const size_t lanes = std::min(kWidth, segments.frame_count() - frame);
        V *beta = segments.betas, *before = beta + states;
        V least = hn::Set(D(), kCertainLlr);
        std::fill_n(beta, states, hn::Zero(D()));
        if (frames.terminated) segments.start_in_zero(beta);
        const auto advance = [=](size_t, const V* alpha, const V* gamma, V* next)
                                 HWY_ATTR { forward_step(trellis, Merge(), alpha, gamma, next); };
        const auto unwind = [&](size_t first, size_t steps, const V*) HWY_ATTR {
            for (size_t i = steps; i-- > 0;) {
                const V llr =
                    backward_step(trellis, Merge(), alphas + i * states, segments.gamma(i), beta, before);
                std::swap(beta, before);
                segments.normalise(first + i, beta);
                if (first + i >= k) continue;
                least = hn::Min(least, hn::Abs(llr));
                HWY_ALIGN float values[kWidth];
                hn::Store(llr, D(), values);
                for (size_t lane = 0, at = frame * k + first + i; lane < lanes; ++lane, at += k) {
                    out.bits[at] = values[lane] < 0;
                    if (!out.llrs.empty()) out.llrs[at] = values[lane];
                }
            }
        };
        segments.run<true>(frame, lanes, out.poll, advance, unwind);
        HWY_ALIGN float smallest[kWidth];
        hn::Store(least, D(), smallest);
        for (size_t lane = 0; lane < lanes; ++lane) out.valid[frame + lane] = smallest[lane] > least_llr;
    }
}

}  // namespace

void viterbi_sweeps_here(const TrellisFrames& frames, const DecodedFrames& out,
                         Buffer<std::byte>& workspace) {
    const size_t states = frames.trellis.states(), k = frames.k;
    Segments segments(frames, states * sizeof(Choice), workspace);
    const TrellisView trellis = segments.trellis;
    auto* choices = static_cast<Choice*>(segments.records);
    for (size_t frame = 0; frame < segments.frame_count(); frame += kWidth) {
        const size_t lanes = std::min(kWidth, segments.frame_count() - frame);
        Survivor survivors[kWidth];
        const auto advance = [=](size_t i, const V* alpha, const V* gamma, V* next) HWY_ATTR {
            Choice* choice = choices + i * states;
            const auto choose = [&](V even, V odd) HWY_ATTR {
                hn::StoreMaskBits(D(), hn::Gt(even, odd), choice->even);
                hn::StoreMaskBits(D(), hn::Gt(odd, even), choice++->odd);
                return BestPath()(even, odd);
            };
            forward_step(trellis, choose, alpha, gamma, next);
        };
        const auto unwind = [&, trellis, choices, bits = &out.bits[frame * k]](size_t first, size_t steps,
                                                                               const V* alpha) HWY_ATTR {
            if (!frames.terminated && first + steps == k) {
                for (size_t lane = 0; lane < lanes; ++lane) survivors[lane] = best_state(alpha, states, lane);
            }
            for (size_t i = steps; i-- > 0;) {
                for (size_t lane = 0; lane < lanes; ++lane) {
                    auto& [state, unique] = survivors[lane];
                    const Choice& choice = choices[i * states + state];
                    const bool odd = test_bit(choice.odd, lane);
                    const uint32_t branch = 2 * state + odd;
                    unique &= odd != test_bit(choice.even, lane);
                    state = branch & (states - 1);
                    if (first + i < k) bits[lane * k + first + i] = trellis.input(branch);
                }
            }
        };
        segments.run<false>(frame, lanes, out.poll, advance, unwind);
        for (size_t lane = 0; lane < lanes; ++lane) out.valid[frame + lane] = survivors[lane].unique;
    }
}

void bcjr_sweeps_here(const TrellisFrames& frames, bool max_log, const DecodedFrames& out,
                      Buffer<std::byte>& workspace) {
    if (max_log) return bcjr_with<BestPath>(frames, 0, out, workspace);
    bcjr_with<AllPaths>(frames, 2e-5F, out, workspace);  // Rounding leaves an erased bit a smaller |LLR|.
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(viterbi_sweeps_here);
HWY_EXPORT(bcjr_sweeps_here);

void viterbi_sweeps(const TrellisFrames& frames, const DecodedFrames& out, Buffer<std::byte>& workspace) {
    HWY_DYNAMIC_DISPATCH(viterbi_sweeps_here)(frames, out, workspace);
}

void bcjr_sweeps(const TrellisFrames& frames, bool max_log, const DecodedFrames& out,
                 Buffer<std::byte>& workspace) {
    HWY_DYNAMIC_DISPATCH(bcjr_sweeps_here)(frames, max_log, out, workspace);
}

}  // namespace cavity::codes
#endif
