#include "cavity/codes/ldpc/quantizer.h"

#include <algorithm>
#include <cmath>

#include "cavity/codes/ldpc/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/ldpc/quantizer.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/codes/ldpc/byte_table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace {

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

/// The sizes of a frame's LLRs, as bytes that count quarter octaves: the top bits of their floats.
class LlrGrades {
  public:
    static constexpr int kTop = 255;
    /// The grade of 1/2 when `octave` is 0.
    static constexpr int kHalf = 124;

    /// Grade 128 is the size 2^octave. Sizes 32 octaves below that count as erased.
    LlrGrades(std::span<const float> llrs, int octave, Buffer<uint8_t>& scratch) {
        scratch.resize(round_up(llrs.size(), hn::Lanes(d_)));
        grades_ = scratch;
        uint8_t* grades = scratch.data();
        hn::Store(hn::Zero(d_), d_, grades + scratch.size() - hn::Lanes(d_));
        const int32_t lowest = std::max(4 * (127 + octave) - 128, 0);
        cover<float>(llrs.size(), [&](auto d, size_t i) HWY_ATTR {
            const hn::RebindToSigned<decltype(d)> whole;
            const hn::Rebind<uint8_t, decltype(d)> bytes;
            const auto top_bits =
                hn::ShiftRight<21>(hn::BitCast(whole, hn::Abs(hn::LoadU(d, llrs.data() + i))));
            hn::StoreU(hn::DemoteTo(bytes, hn::Sub(top_bits, hn::Set(whole, lowest))), bytes, grades + i);
        });
        blanks_ = count(0);
    }

    size_t heard() const { return grades_.size() - blanks_; }
    uint8_t largest() const {
        uint8_t most = 0;
        for (const uint8_t grade : grades_) most = std::max(most, grade);
        return most;
    }
    size_t count(uint8_t grade) const {
        size_t sum = 0;
        for (size_t i = 0; i < grades_.size(); i += hn::Lanes(d_)) {
            sum += hn::CountTrue(d_, hn::Eq(hn::Load(d_, &grades_[i]), hn::Set(d_, grade)));
        }
        return sum;
    }
    /// The bits in doubt among those heard, if grade `half` were half a nat.
    float doubt(int half) const {
        // 255 h(1 / (1 + e^x)) in the middle of each grade.
        alignas(16) static constexpr uint8_t kDoubt[16] = {255, 235, 227, 218, 205, 185, 165, 144,
                                                           116, 83,  58,  40,  22,  10,  4,   0};
        const ByteTable<Bytes> table(kDoubt);
        const hn::ScalableTag<uint64_t> wide;
        auto sums = hn::Zero(wide);
        for (size_t i = 0; i < grades_.size(); i += hn::Lanes(d_)) {
            const auto above = hn::SaturatedSub(hn::Load(d_, &grades_[i]), hn::Set(d_, half));
            sums = hn::Add(sums, hn::SumsOf8(table(above)));
        }
        return static_cast<float>(hn::GetLane(hn::SumOfLanes(wide, sums)) - 255 * blanks_) / 255;
    }

  private:
    using Bytes = hn::ScalableTag<uint8_t>;
    Bytes d_;
    std::span<const uint8_t> grades_;
    size_t blanks_;  // Erasures and padding.
};

}  // namespace

float calibrate_llrs_here(std::span<const float> llrs, size_t k, Buffer<uint8_t>& scratch) {
    constexpr int kFarOctave = 56;
    int octave = 0;
    LlrGrades grades(llrs, octave, scratch);
    while (grades.heard() == 0 && octave > -kFarOctave) grades = {llrs, octave -= kFarOctave, scratch};
    while (grades.heard() > 0 && grades.count(LlrGrades::kTop) == grades.heard() && octave < 2 * kFarOctave) {
        grades = {llrs, octave += kFarOctave, scratch};
    }
    const float heard = grades.heard();
    if (heard == 0) return 1;

    const float redundancy = std::max(heard - k, heard / 64);
    const float margin = std::min<float>(k, redundancy);
    const float doubt = grades.doubt(LlrGrades::kHalf);
    const bool timid = octave < 0 || (octave == 0 && doubt > redundancy + margin / 2);
    if (octave == 0 && !timid && doubt >= 0.3F * redundancy) return 1;

    const auto gain_for = [&](int half) { return std::exp2(0.25F * (LlrGrades::kHalf - half) - octave); };
    const int largest = grades.largest();
    const size_t ties = grades.count(largest);
    // One size and some erasures: the erasure channel, whose bits are certain.
    if (ties == grades.heard() && ties < llrs.size()) return kCertainSteps * gain_for(largest);
    // Otherwise the largest size may mark bits that the caller knows, and says nothing of the scale.
    const float share = timid || ties == grades.heard() ? 1 : 1 - ties / heard;
    if (octave == 0 && !timid && doubt >= 0.3F * redundancy * share) return 1;

    int half = 0;
    for (int step = 128; step > 0; step /= 2) {
        if (grades.doubt(half + step) <= (redundancy - margin / 4) * share) half += step;
    }
    return gain_for(half);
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
HWY_EXPORT(quantize_to_int8);
HWY_EXPORT(quantize_to_float);
HWY_EXPORT(read_int8_decisions);
HWY_EXPORT(read_float_decisions);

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
