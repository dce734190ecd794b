#include "cavity/codes/ldpc/quantizer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "cavity/codes/ldpc/numbers.h"
#include "cavity/codes/llr_range.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/ldpc/quantizer.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/codes/ldpc/byte_table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace {

/// The floats in the widest vector, so that every processor takes the same path.
constexpr size_t kLeastUsualFrame = 16;

/// Calls `visit(d, i)` on vectors that cover `count` numbers; the last may overlap the one before it.
template <typename T, typename Visit>
HWY_INLINE void cover(size_t count, const Visit& visit) {
    const hn::ScalableTag<T> d;
    const size_t lanes = hn::Lanes(d);
    if (count < lanes) {
        for (size_t i = 0; i < count; ++i) visit(hn::CappedTag<T, 1>(), i);
        return;
    }
    for (size_t i = 0; i + lanes < count; i += lanes) visit(d, i);
    visit(d, count - lanes);
}

/// Σ doubt(byte) / 255 over whole vectors.
template <typename Doubt>
HWY_INLINE float sum_doubts(std::span<const uint8_t> bytes, size_t blanks, const Doubt& doubt) {
    const hn::ScalableTag<uint8_t> d;
    const hn::ScalableTag<uint64_t> wide;
    auto sums = hn::Zero(wide);
    for (size_t i = 0; i < bytes.size(); i += hn::Lanes(d))
        sums = hn::Add(sums, hn::SumsOf8(doubt(hn::Load(d, &bytes[i]))));
    return static_cast<float>(hn::GetLane(hn::SumOfLanes(wide, sums)) - 255 * blanks) / 255;
}

/// The bits in doubt that a frame of `heard` LLRs may claim.
struct DoubtRange {
    DoubtRange(float heard, float k) {
        const float redundancy = std::max(heard - k, heard / 64), margin = std::min(k, redundancy);
        const float chance = std::sqrt(heard);  // Short frames stray further.
        least = std::max(0.3F * redundancy, redundancy - k - chance);
        near_threshold = redundancy - margin / 4;
        most = redundancy + margin / 8 + chance;
    }
    float least, near_threshold, most;
};

/// The sizes of a frame's LLRs, as bytes that count quarter octaves: the top bits of their floats.
class LlrGrades {
  public:
    /// Grades this many octaves from the middle still have room around them.
    static constexpr int kNearOctaves = 16;
    /// The grade of 1/2 when `octave` is 0.
    static constexpr int kHalf = 124;

    /// Grade 128 is the size 2^octave. Sizes 32 octaves below that count as erased.
    LlrGrades(std::span<const float> llrs, int octave, Buffer<uint8_t>& scratch) {
        scratch.resize(round_up(llrs.size(), hn::Lanes(d_)));
        grades_ = scratch;
        uint8_t* grades = scratch.data();
        hn::Store(hn::Zero(d_), d_, grades + scratch.size() - hn::Lanes(d_));
        const int32_t lowest = 4 * (127 + octave) - 128;
        cover<float>(llrs.size(), [&](auto d, size_t i) HWY_ATTR {
            const hn::RebindToSigned<decltype(d)> whole;
            const hn::Rebind<uint8_t, decltype(d)> bytes;
            const auto top_bits =
                hn::ShiftRight<21>(hn::BitCast(whole, hn::Abs(hn::LoadU(d, llrs.data() + i))));
            hn::StoreU(hn::DemoteTo(bytes, hn::Sub(top_bits, hn::Set(whole, lowest))), bytes, grades + i);
        });
        blanks_ = count(0, 0);
    }

    size_t heard() const { return grades_.size() - blanks_; }
    size_t near_middle() const { return count(128 - 4 * kNearOctaves, 128 + 4 * kNearOctaves); }
    uint8_t largest() const {
        uint8_t most = 0;
        for (const uint8_t grade : grades_) most = std::max(most, grade);
        return most;
    }
    /// How many grades lie from `low` to `high`.
    size_t count(uint8_t low, uint8_t high) const {
        size_t sum = 0;
        for (size_t i = 0; i < grades_.size(); i += hn::Lanes(d_)) {
            const auto grades = hn::Load(d_, &grades_[i]);
            sum += hn::CountTrue(d_, hn::Eq(grades, hn::Clamp(grades, hn::Set(d_, low), hn::Set(d_, high))));
        }
        return sum;
    }
    /// The bits in doubt among those heard, if grade `half` were half a nat.
    float doubt(int half) const {
        // 255 h(1 / (1 + e^x)) in the middle of each grade.
        alignas(16) static constexpr uint8_t kDoubt[16] = {255, 235, 227, 218, 205, 185, 165, 144,
                                                           116, 83,  58,  40,  22,  10,  4,   0};
        const ByteTable<Bytes> table(kDoubt);
        return sum_doubts(grades_, blanks_, [&](hn::Vec<Bytes> grades) HWY_ATTR {
            return table(hn::SaturatedSub(grades, hn::Set(d_, half)));
        });
    }

  private:
    using Bytes = hn::ScalableTag<uint8_t>;
    Bytes d_;
    std::span<const uint8_t> grades_;
    size_t blanks_;  // Erasures and padding.
};

}  // namespace

float calibrate_llrs_here(std::span<const float> llrs, size_t k, Buffer<uint8_t>& scratch) {
    // Beyond these, grades or gains would leave the range of a float.
    constexpr int kLowestOctave = -95, kHighestOctave = 112;
    constexpr float kLargestGain = 0x1p120F;
    int octave = 0;
    LlrGrades grades(llrs, octave, scratch);
    if (2 * grades.near_middle() <= llrs.size()) {
        if (const int typical = typical_octave(llrs); std::abs(typical) > LlrGrades::kNearOctaves) {
            octave = std::clamp(typical, kLowestOctave, kHighestOctave);
            grades = {llrs, octave, scratch};
        }
    }
    const float heard = grades.heard();
    if (heard == 0) return 1;

    const DoubtRange range(heard, k);
    const float doubt = grades.doubt(LlrGrades::kHalf);
    const bool timid = octave < 0 || (octave == 0 && doubt > range.most);
    if (octave == 0 && !timid && doubt >= range.least) return 1;

    const auto gain_for = [&](float half) { return std::exp2(0.25F * (LlrGrades::kHalf - half) - octave); };
    const int largest = grades.largest();
    const size_t ties = grades.count(largest, largest);
    // One size and some erasures: the erasure channel, whose bits are certain.
    if (ties == grades.heard() && ties < llrs.size())
        return std::min(kCertainSteps * gain_for(largest), kLargestGain);
    // Otherwise the largest size may mark bits that the caller knows, and says nothing of the scale.
    const float share = timid || ties == grades.heard() ? 1 : 1 - ties / heard;
    if (octave == 0 && !timid && doubt >= range.least * share) return 1;

    const float wanted = range.near_threshold * share;
    int half = 0;
    float below = 0, above = heard;
    for (int step = 128; step > 0; step /= 2) {
        const float found = grades.doubt(half + step);
        (found <= wanted ? below : above) = found;
        if (found <= wanted) half += step;
    }
    return std::min(gain_for(half + (wanted - below) / (above - below)), kLargestGain);
}

bool quantize_usual_llrs_here(std::span<const float> llrs, size_t k, const StepDoubts& steps,
                              int8_t* beliefs) {
    const hn::ScalableTag<float> d;
    const hn::RebindToUnsigned<decltype(d)> bits;
    const hn::ScalableTag<uint8_t> bytes;
    const size_t n = llrs.size(), padded = round_up(n, hn::Lanes(bytes));
    if (n < kLeastUsualFrame) return false;
    auto* out = reinterpret_cast<uint8_t*>(beliefs);
    hn::Store(hn::Zero(bytes), bytes, out + padded - hn::Lanes(bytes));

    // Adding the rounder leaves the nearest integer in the lowest bits. As integers, sizes keep their order
    // and NaN comes last.
    constexpr float kRounder = 0x1.8p23F;
    const auto gain = hn::Set(d, steps.steps_per_nat), top = hn::Set(d, kLargestInt8Input);
    auto least = hn::Set(bits, ~0U), most = hn::Zero(bits);
    const float* source = llrs.data();
    const auto round = [&](size_t i) HWY_ATTR {
        const auto x = hn::Mul(hn::LoadU(d, source + i), gain);
        least = hn::Min(least, hn::BitCast(bits, hn::Abs(x)));
        most = hn::Max(most, hn::BitCast(bits, hn::Abs(x)));
        return hn::BitCast(bits, hn::Add(hn::Clamp(x, hn::Neg(top), top), hn::Set(d, kRounder)));
    };
    size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
    const auto pair = [&](size_t i) HWY_ATTR {
        const hn::ScalableTag<uint16_t> halves;
        return hn::BitCast(bytes, hn::ConcatEven(halves, hn::BitCast(halves, round(i + hn::Lanes(d))),
                                                 hn::BitCast(halves, round(i))));
    };
    for (; done + hn::Lanes(bytes) <= n; done += hn::Lanes(bytes))
        hn::Store(hn::ConcatEven(bytes, pair(done + 2 * hn::Lanes(d)), pair(done)), bytes, out + done);
#endif
    for (; done < n; done += hn::Lanes(d)) {
        const size_t first = std::min(done, n - hn::Lanes(d));
        const hn::Rebind<uint8_t, decltype(d)> narrow;
        hn::StoreU(hn::TruncateTo(narrow, round(first)), narrow, out + first);
    }
    const auto certain = hn::BitCast(bits, hn::Set(d, kCertainSteps));
    if (!hn::AllFalse(bits, hn::Eq(least, hn::Zero(bits))) || !hn::AllTrue(bits, hn::Lt(most, certain)))
        return false;

    const ByteTable<hn::ScalableTag<uint8_t>> table(steps.of_half_size);
    const float doubt = sum_doubts({out, padded}, padded - n, [&](auto belief) HWY_ATTR {
        const auto size = hn::BitCast(bytes, hn::Abs(hn::BitCast(hn::ScalableTag<int8_t>(), belief)));
        return table(hn::AverageRound(size, hn::Zero(bytes)));
    });
    const DoubtRange range(n, k);
    return doubt >= range.least && doubt <= range.most;
}

void quantize_to_int8(std::span<const float> llrs, float gain, int8_t* beliefs) {
    cover<float>(llrs.size(), [&](auto d, size_t i) HWY_ATTR {
        const hn::Rebind<int8_t, decltype(d)> bytes;
        const auto x = hn::Mul(hn::LoadU(d, llrs.data() + i), hn::Set(d, gain));
        const auto size =
            hn::IfThenElse(hn::Ge(hn::Abs(x), hn::Set(d, kCertainSteps)), hn::Set(d, kCertainBelief<int8_t>),
                           hn::Min(hn::Abs(x), hn::Set(d, kLargestInt8Input)));
        hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::CopySignToAbs(size, x))), bytes, beliefs + i);
    });
}

void quantize_to_float(std::span<const float> llrs, float gain, float* beliefs) {
    cover<float>(llrs.size(), [&](auto d, size_t i) HWY_ATTR {
        const auto x = hn::Mul(hn::LoadU(d, llrs.data() + i), hn::Set(d, gain));
        hn::StoreU(hn::Clamp(x, hn::Set(d, -kCertainBelief<float>), hn::Set(d, kCertainBelief<float>)), d,
                   beliefs + i);
    });
}

bool read_int8_decisions(std::span<const int8_t> beliefs, float gain, uint8_t* bits, float* llrs) {
    bool decided = true;
    cover<int8_t>(beliefs.size(), [&](auto d, size_t i) HWY_ATTR {
        const hn::RebindToUnsigned<decltype(d)> bytes;
        const auto x = hn::LoadU(d, beliefs.data() + i);
        decided &= hn::AllFalse(d, hn::Eq(x, hn::Zero(d)));
        hn::StoreU(hn::ShiftRight<7>(hn::BitCast(bytes, x)), bytes, bits + i);
    });
    if (llrs == nullptr) return decided;
    const float step = 1 / std::max(gain, std::numeric_limits<float>::min());
    cover<float>(beliefs.size(), [&](auto d, size_t i) HWY_ATTR {
        const auto x = hn::LoadU(hn::Rebind<int8_t, decltype(d)>(), beliefs.data() + i);
        hn::StoreU(
            hn::Mul(hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), x)), hn::Set(d, step)),
            d, llrs + i);
    });
    return decided;
}

bool read_float_decisions(std::span<const float> beliefs, float gain, uint8_t* bits, float* llrs) {
    bool decided = true;
    cover<float>(beliefs.size(), [&](auto d, size_t i) HWY_ATTR {
        const hn::RebindToSigned<decltype(d)> whole;
        const hn::Rebind<uint8_t, decltype(d)> bytes;
        const auto x = hn::LoadU(d, beliefs.data() + i);
        decided &= hn::AllFalse(d, hn::Eq(x, hn::Zero(d)));
        const auto ones =
            hn::IfThenElseZero(hn::RebindMask(whole, hn::Lt(x, hn::Zero(d))), hn::Set(whole, 1));
        hn::StoreU(hn::DemoteTo(bytes, ones), bytes, bits + i);
        if (llrs != nullptr) hn::StoreU(hn::Mul(x, hn::Set(d, 1 / gain)), d, llrs + i);
    });
    return decided;
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(calibrate_llrs_here);
HWY_EXPORT(quantize_usual_llrs_here);
HWY_EXPORT(quantize_to_int8);
HWY_EXPORT(quantize_to_float);
HWY_EXPORT(read_int8_decisions);
HWY_EXPORT(read_float_decisions);

StepDoubts::StepDoubts(float steps) : steps_per_nat(steps) {
    for (int half = 1; half < 15; ++half) {
        const double x = (2 * half - 0.5) / steps;
        of_half_size[half] =
            std::lround(255 * (std::log1p(std::exp(-x)) + x / (1 + std::exp(x))) / std::numbers::ln2);
    }
}

bool quantize_usual_llrs(std::span<const float> llrs, size_t k, const StepDoubts& steps, int8_t* beliefs) {
    return HWY_DYNAMIC_DISPATCH(quantize_usual_llrs_here)(llrs, k, steps, beliefs);
}
float calibrate_llrs(std::span<const float> llrs, size_t k, Buffer<uint8_t>& scratch) {
    return HWY_DYNAMIC_DISPATCH(calibrate_llrs_here)(llrs, k, scratch);
}
void quantize_llrs(std::span<const float> llrs, float gain, int8_t* beliefs) {
    HWY_DYNAMIC_DISPATCH(quantize_to_int8)(llrs, gain, beliefs);
}
void quantize_llrs(std::span<const float> llrs, float gain, float* beliefs) {
    HWY_DYNAMIC_DISPATCH(quantize_to_float)(llrs, gain, beliefs);
}
bool read_decisions(std::span<const int8_t> beliefs, float gain, uint8_t* bits, float* llrs) {
    return HWY_DYNAMIC_DISPATCH(read_int8_decisions)(beliefs, gain, bits, llrs);
}
bool read_decisions(std::span<const float> beliefs, float gain, uint8_t* bits, float* llrs) {
    return HWY_DYNAMIC_DISPATCH(read_float_decisions)(beliefs, gain, bits, llrs);
}

}  // namespace cavity
#endif
