// Sum-product in int8. The sizes of two LLRs combine through a check as
//
//     a [+] b = min(a, b) + f(a + b) - f(|a - b|),      f(x) = ln(1 + e^-x),
//
// and f, rounded to steps, is a table that one byte shuffle reads.

#if defined(CAVITY_CODES_LDPC_MIN_STAR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_CODES_LDPC_MIN_STAR_INL_H
#undef CAVITY_CODES_LDPC_MIN_STAR_INL_H
#else
#define CAVITY_CODES_LDPC_MIN_STAR_INL_H
#endif

#include "cavity/codes/byte_table-inl.h"
#include "cavity/codes/ldpc/numbers.h"
#include "cavity/factors/parity_messages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

/// Approximate min-star (Jones, Valles, Smith and Villasenor, 2003), a rule for `two_size_messages`: the
/// least certain edge gets its exact message, and the others share the [+] of all edges.
template <typename D>
struct MinStarRule {
    using Sizes = hn::RebindToUnsigned<D>;
    using Size = hn::Vec<Sizes>;

    HWY_INLINE MinStarRule() : f(kMinStarCorrections), limit(hn::Set(Sizes(), kLargestInt8Message)) {}

    HWY_INLINE Size start() const { return hn::Set(Sizes(), 255); }
    HWY_INLINE Size join(Size a, Size b) const {
        const Size low = hn::Min(a, b);
        const Size gain = f(hn::SaturatedAdd(a, b));
        return hn::SaturatedSub(hn::Add(low, gain), f(hn::Sub(hn::Max(a, b), low)));
    }
    HWY_INLINE Size join_least(Size a, Size b) const { return join(a, b); }
    HWY_INLINE hn::Vec<D> shape(Size size) const { return hn::BitCast(D(), hn::Min(size, limit)); }

    ByteTable<Sizes> f;
    Size limit;
};

/// Every edge gets the [+] of the others, at three times the cost. `scratch` holds 2 `degree` vectors.
template <typename D, typename Incoming, typename Outgoing>
HWY_INLINE void min_star_messages(D d, size_t degree, const MinStarRule<D>& rule,
                                  int8_t* HWY_RESTRICT scratch, const Incoming& incoming,
                                  const Outgoing& outgoing) {
    using Math = LlrMath<D>;
    const size_t lanes = hn::Lanes(d);
    const auto first = incoming(0);
    auto signs = first;
    auto before = Math::magnitude(first);
    for (size_t i = 1; i + 1 < degree; ++i) {
        const auto q = incoming(i);
        hn::Store(q, d, scratch + 2 * i * lanes);
        hn::Store(hn::BitCast(d, before), d, scratch + (2 * i + 1) * lanes);
        signs = hn::Xor(signs, q);
        before = rule.join(before, Math::magnitude(q));
    }
    const auto last = incoming(degree - 1);
    signs = hn::Xor(signs, last);
    const auto send = [&](size_t i, hn::Vec<D> q, decltype(before) size) HWY_ATTR {
        outgoing(i, q, Math::with_sign_of(hn::Xor(signs, q), rule.shape(size)));
    };
    send(degree - 1, last, before);
    auto after = Math::magnitude(last);
    for (size_t i = degree - 2; i > 0; --i) {
        const auto q = hn::Load(d, scratch + 2 * i * lanes);
        before = hn::BitCast(typename Math::Magnitudes(), hn::Load(d, scratch + (2 * i + 1) * lanes));
        send(i, q, rule.join(before, after));
        after = rule.join(after, Math::magnitude(q));
    }
    send(0, first, after);
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
