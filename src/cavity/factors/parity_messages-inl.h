// A parity check's messages as log-likelihood ratios, with an independent check in each lane.
//
// A rule takes the incoming LLRs through `incoming(i)`, once each and in order, and then hands `outgoing(i,
// q, r)` the message r for the edge whose incoming LLR was q. `odd` marks the lanes whose variables must sum
// to one.

#if defined(CAVITY_FACTORS_PARITY_MESSAGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_FACTORS_PARITY_MESSAGES_INL_H
#undef CAVITY_FACTORS_PARITY_MESSAGES_INL_H
#else
#define CAVITY_FACTORS_PARITY_MESSAGES_INL_H
#endif

#include <type_traits>
#include <utility>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::factors::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

/// Arithmetic on LLRs held as float, or as int8, which saturates.
template <typename D>
struct LlrMath {
    using V = hn::Vec<D>;
    static constexpr bool kFloat = std::is_floating_point_v<hn::TFromD<D>>;
    /// Magnitudes of integers are unsigned, so that -128 has one.
    using Magnitudes = std::conditional_t<kFloat, D, hn::RebindToUnsigned<D>>;

    static HWY_INLINE V add(V a, V b) {
        if constexpr (kFloat) return hn::Add(a, b);
        if constexpr (!kFloat) return hn::SaturatedAdd(a, b);
    }
    static HWY_INLINE V subtract(V a, V b) {
        if constexpr (kFloat) return hn::Sub(a, b);
        if constexpr (!kFloat) return hn::SaturatedSub(a, b);
    }
    static HWY_INLINE hn::Vec<Magnitudes> magnitude(V a) { return hn::BitCast(Magnitudes(), hn::Abs(a)); }
    /// `value`, negated where `sign` has its sign bit set.
    static HWY_INLINE V with_sign_of(V sign, V value) {
        if constexpr (kFloat) return hn::Xor(value, hn::And(sign, hn::SignBit(D())));
        if constexpr (!kFloat) return hn::IfThenElse(hn::Lt(sign, hn::Zero(D())), hn::Neg(value), value);
    }

    /// int8 has no multiplication, so its even and odd lanes are widened apart and take their factors,
    /// in 1.15 fixed point, from a vector each.
    using Wide =
        std::conditional_t<hn::MaxLanes(D()) == 1, hn::Rebind<int16_t, D>, hn::Repartition<int16_t, D>>;
    static HWY_INLINE V multiply(V a, hn::Vec<Wide> even_factors, hn::Vec<Wide> odd_factors) {
        const Wide wide;
        if constexpr (hn::MaxLanes(D()) == 1) {
            return hn::DemoteTo(D(), hn::MulFixedPoint15(hn::PromoteTo(wide, a), even_factors));
        } else {
            const auto pairs = hn::BitCast(wide, a);
            const auto even = hn::MulFixedPoint15(hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs)), even_factors);
            const auto odd = hn::MulFixedPoint15(hn::ShiftRight<8>(pairs), odd_factors);
            return hn::BitCast(D(), hn::OrAnd(hn::ShiftLeft<8>(odd), even, hn::Set(wide, 0xff)));
        }
    }
    /// `factor` is in (0, 1].
    static HWY_INLINE V scale(V a, float factor) {
        if constexpr (kFloat) {
            return hn::Mul(a, hn::Set(D(), factor));
        } else {
            const auto factors = hn::Set(Wide(), static_cast<int16_t>(factor * 32767));
            return multiply(a, factors, factors);
        }
    }
};

/// The rules that send one size to the least certain edge and another to all the rest, with the product of
/// the other signs. Zero counts as positive. `scratch` holds `degree` vectors.
///
/// From `rule.start()`, `rule.join` folds every |q| but the least into `others`. The two sizes are
/// `rule.shape(others)` and `rule.shape(rule.join_least(others, least))`.
template <typename D, typename Rule, typename Incoming, typename Outgoing>
HWY_INLINE void two_size_messages(D d, size_t degree, hn::Mask<D> odd, const Rule& rule,
                                  hn::TFromD<D>* HWY_RESTRICT scratch, const Incoming& incoming,
                                  const Outgoing& outgoing) {
    using Math = LlrMath<D>;
    if (degree == 0) return;
    const size_t lanes = hn::Lanes(d);
    const auto first = incoming(0);
    hn::Store(first, d, scratch);
    auto least = Math::magnitude(first);
    auto others = rule.start();
    auto signs = hn::Xor(hn::VecFromMask(d, odd), first);
    for (size_t i = 1; i < degree; ++i) {
        const auto q = incoming(i);
        hn::Store(q, d, scratch + i * lanes);
        signs = hn::Xor(signs, q);
        others = rule.join(others, hn::Max(least, Math::magnitude(q)));
        least = hn::Min(least, Math::magnitude(q));
    }
    const auto to_most = Math::with_sign_of(signs, rule.shape(rule.join_least(others, least)));
    const auto to_least = Math::with_sign_of(signs, rule.shape(others));
    for (size_t i = 0; i < degree; ++i) {
        const auto q = hn::Load(d, scratch + i * lanes);
        const auto is_least = hn::RebindMask(d, hn::Eq(Math::magnitude(q), least));
        outgoing(i, q, Math::with_sign_of(q, hn::IfThenElse(is_least, to_least, to_most)));
    }
}

/// |r| = max(0, scaling min(limit, the least other |q|) - offset).
template <typename D>
struct MinSumRule {
    using Math = LlrMath<D>;
    using Size = hn::Vec<typename Math::Magnitudes>;

    HWY_INLINE Size start() const { return Math::magnitude(limit); }
    HWY_INLINE Size join(Size a, Size b) const { return hn::Min(a, b); }
    HWY_INLINE Size join_least(Size a, Size b) const { return hn::Min(a, b); }
    HWY_INLINE hn::Vec<D> shape(Size size) const {
        auto r = hn::BitCast(D(), size);
        if (scaling != 1) r = Math::scale(r, scaling);
        if (offset == 0) return r;
        return hn::Max(hn::Sub(r, hn::Set(D(), offset)), hn::Zero(D()));
    }

    hn::Vec<D> limit;
    float scaling = 1;
    hn::TFromD<D> offset = 0;
};

/// Normalised min-sum.
template <typename D, typename Incoming, typename Outgoing>
HWY_INLINE void min_sum_messages(D d, size_t degree, hn::Mask<D> odd, hn::Vec<D> limit, float scaling,
                                 hn::TFromD<D>* HWY_RESTRICT scratch, const Incoming& incoming,
                                 const Outgoing& outgoing) {
    two_size_messages(d, degree, odd, MinSumRule<D>{limit, scaling}, scratch, incoming, outgoing);
}

/// The largest |r|, in nats, whose chance of being wrong, e^-|r|, a float holds with room to spare.
constexpr float kLargestPlainMessage = 80;

/// Where the other |q| are all large, |r| = -ln Σ e^-|q|. The sum is taken relative to its largest term.
template <typename D>
class LargeMessages {
    using V = hn::Vec<D>;

  public:
    HWY_INLINE explicit LargeMessages(V limit) : least_(limit), second_(limit), rest_(hn::Zero(D())) {}

    /// The incoming LLRs lie `stride` apart. Only the first call does anything.
    HWY_NOINLINE void prepare(size_t degree, const hn::TFromD<D>* llrs, size_t stride) {
        const D d;
        if (std::exchange(prepared_, true)) return;
        for (size_t i = 0; i < degree; ++i) {
            const V size = hn::Abs(hn::Load(d, llrs + i * stride));
            second_ = hn::Min(second_, hn::Max(least_, size));
            least_ = hn::Min(least_, size);
        }
        rest_ = hn::Set(d, degree > 1 ? -1 : 0);
        for (size_t i = 0; i < degree; ++i)
            rest_ = hn::Add(rest_, term(hn::Abs(hn::Load(d, llrs + i * stride))));
    }

    /// |r| for the edge whose incoming LLR has this size.
    HWY_NOINLINE V operator()(V size) const {
        const D d;
        const auto is_least = hn::Le(size, least_);
        const V others =
            hn::MulAdd(vector_exp(d, hn::Sub(least_, second_)), hn::Sub(rest_, term(size)), hn::Set(d, 1));
        const V sum = hn::Max(hn::IfThenElse(is_least, rest_, others), hn::Set(d, 1));
        return hn::Sub(hn::IfThenElse(is_least, second_, least_), hn::Log(d, sum));
    }

  private:
    HWY_INLINE V term(V size) const { return vector_exp(D(), hn::Sub(second_, hn::Max(size, second_))); }

    V least_, second_;
    V rest_;  // Σ e^(second - |q|) over all edges but the least.
    bool prepared_ = false;
};

/// 1 / (1 + e^x) for x ≥ 0, as precise as x is, and 0 from 87 on. It is exactly 1/2 at 0.
template <typename D>
HWY_INLINE hn::Vec<D> doubt_of(D d, hn::Vec<D> x) {
    // e^x = 2^n e^r with |r| ≤ ln 2 / 2. Adding `rounder` leaves n in the lowest bits.
    const hn::RebindToUnsigned<D> bits;
    const auto one = hn::Set(d, 1), rounder = hn::Set(d, 0x1.8p23F), top = hn::Set(d, 87);
    const auto rounded = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<float>), rounder);
    const auto r = hn::NegMulAdd(hn::Sub(rounded, rounder), hn::Set(d, std::numbers::ln2_v<float>), x);
    auto power = hn::Set(d, 0.0082615235F);
    for (const float term : {0.041898807F, 0.16668115F, 0.4999914F, 0.99999953F, 1.0F})
        power = hn::MulAdd(power, r, hn::Set(d, term));
    const auto odds = hn::Add(hn::BitCast(bits, power), hn::ShiftLeft<23>(hn::BitCast(bits, rounded)));
    return hn::IfThenElseZero(hn::Lt(x, top), hn::Div(one, hn::Add(one, hn::BitCast(d, odds))));
}

/// ln((1 - p) / p) for a normal p ≤ 1/2, with one division. It is exactly 0 at 1/2.
template <typename D>
HWY_INLINE hn::Vec<D> certainty_of(D d, hn::Vec<D> p) {
    // With b = 2^n p near a = 1 - p, it is n ln 2 + 2 atanh((a - b) / (a + b)).
    const hn::RebindToSigned<D> bits;
    const auto a = hn::Sub(hn::Set(d, 1), p);
    const auto gap = hn::Add(hn::Sub(hn::BitCast(bits, a), hn::BitCast(bits, p)), hn::Set(bits, 1 << 22));
    const auto n = hn::And(gap, hn::Set(bits, -(1 << 23)));  // n << 23, as in a float's exponent.
    const auto b = hn::BitCast(d, hn::Add(hn::BitCast(bits, p), n));
    const auto z = hn::Div(hn::Sub(a, b), hn::Add(a, b));
    const auto z2 = hn::Mul(z, z);
    auto series = hn::Set(d, 0.2996F);
    for (const float term : {0.39974F, 2 / 3.0F, 2.0F}) series = hn::MulAdd(series, z2, hn::Set(d, term));
    return hn::MulAdd(z, series,
                      hn::Mul(hn::ConvertTo(d, n), hn::Set(d, 0x1p-23F * std::numbers::ln2_v<float>)));
}

/// Sum-product: tanh(r/2) is the product of the other tanh(q/2). `scratch` holds 3 `degree` floating-point
/// vectors.
///
/// tanh rounds to 1 from |q| = 17 on, so this works with the *doubt* p = 1 / (1 + e^|q|), the chance that a
/// sign is wrong. Two groups of signs with the doubts a and b have the wrong parity with chance a + b - 2ab,
/// which loses no precision and needs no division. With a `limit` above `kLargestPlainMessage`, messages
/// beyond half of that constant take a slower path.
template <typename D, typename Incoming, typename Outgoing>
HWY_INLINE void sum_product_messages(D d, size_t degree, hn::Mask<D> odd, float limit,
                                     hn::TFromD<D>* HWY_RESTRICT scratch, const Incoming& incoming,
                                     const Outgoing& outgoing) {
    const size_t lanes = hn::Lanes(d);
    const auto one = hn::Set(d, 1);
    const auto least_doubt = hn::Set(d, 1.8048514e-35F);  // e^-kLargestPlainMessage
    const auto either = [&](hn::Vec<D> a, hn::Vec<D> b)
                            HWY_ATTR { return hn::MulAdd(a, hn::NegMulAdd(hn::Set(d, 2), b, one), b); };
    auto signs = hn::VecFromMask(d, odd);
    auto before = hn::Zero(d);
    for (size_t i = 0; i < degree; ++i) {
        const auto q = incoming(i);
        const auto doubt = doubt_of(d, hn::Abs(q));
        hn::Store(q, d, scratch + 3 * i * lanes);
        hn::Store(doubt, d, scratch + (3 * i + 1) * lanes);
        hn::Store(before, d, scratch + (3 * i + 2) * lanes);
        signs = hn::Xor(signs, q);
        before = either(before, doubt);
    }
    const bool may_be_large = limit > kLargestPlainMessage;
    LargeMessages<D> large(hn::Set(d, limit));
    auto after = hn::Zero(d);
    for (size_t i = degree; i-- > 0;) {
        const auto q = hn::Load(d, scratch + 3 * i * lanes);
        const auto doubt = hn::Max(either(hn::Load(d, scratch + (3 * i + 2) * lanes), after), least_doubt);
        after = either(after, hn::Load(d, scratch + (3 * i + 1) * lanes));
        auto certainty = certainty_of(d, doubt);
        const auto is_large = hn::Gt(certainty, hn::Set(d, kLargestPlainMessage / 2));
        if (may_be_large && HWY_UNLIKELY(!hn::AllFalse(d, is_large))) {
            large.prepare(degree, scratch, 3 * lanes);
            certainty = hn::IfThenElse(is_large, large(hn::Abs(q)), certainty);
        }
        outgoing(i, q, LlrMath<D>::with_sign_of(hn::Xor(signs, q), certainty));
    }
}

}  // namespace cavity::factors::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
