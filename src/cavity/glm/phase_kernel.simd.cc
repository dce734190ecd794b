#include "cavity/glm/phase_kernel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "cavity/glm/truncated_gaussian.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/glm/phase_kernel.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::glm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using cavity::HWY_NAMESPACE::vector_exp;

constexpr hn::ScalableTag<double> d;
constexpr size_t kLanes = hn::MaxLanes(d);
using Vector = hn::Vec<decltype(d)>;

/// Mills' ratio (1 - Phi(u)) / n(u) for u >= 0, to 1e-13: times u + 4, it is a short Chebyshev series in
/// (u - 4) / (u + 4).
class MillsRatio {
  public:
    MillsRatio() {
        for (size_t node = 0; node < kTerms; ++node) {
            const double angle = std::numbers::pi * (node + 0.5) / kTerms;
            const double u = 8 / (1 - std::cos(angle)) - 4;
            const double value = (u + 4) / truncate_gaussian(u, kInfinity).mean;
            for (size_t k = 0; k < kTerms; ++k)
                terms_[k] += (k == 0 ? 1 : 2) * value * std::cos(k * angle) / kTerms;
        }
    }

    HWY_INLINE Vector operator()(Vector u) const {
        const Vector scale = hn::Set(d, 1) / (u + hn::Set(d, 4));
        const Vector t = hn::NegMulAdd(hn::Set(d, 8), scale, hn::Set(d, 1));
        Vector next = hn::Zero(d), after = hn::Zero(d);
#pragma GCC unroll 24
        for (size_t k = kTerms - 1; k > 0; --k) {
            const Vector current = hn::MulAdd(t + t, next, hn::Set(d, terms_[k]) - after);
            after = next;
            next = current;
        }
        return scale * hn::MulAdd(t, next, hn::Set(d, terms_[0]) - after);
    }

  private:
    static constexpr size_t kTerms = 20;
    std::array<double, kTerms> terms_{};
};

/// Works with |omega|, so that the sign + is the likelier one and nothing overflows.
HWY_NOINLINE void phase_vector(const double* ys, ConstFields in, Fields out, double s, double weight) {
    static const MillsRatio mills;
    const Vector one = hn::Set(d, 1), two = hn::Set(d, 2), four = hn::Set(d, 4), w = hn::Set(d, weight);
    const Vector two_m = hn::Set(d, 2 * s * weight);
    const Vector y = hn::LoadU(d, ys), signed_omega = hn::LoadU(d, in.mean), omega = hn::Abs(signed_omega);
    const Vector v0 = hn::Max(hn::LoadU(d, in.between), hn::Set(d, 1e-200));
    const Vector d1 = one + two * w * hn::LoadU(d, in.within);
    const Vector over_d = one / (d1 + two_m * v0), over_d1 = one / d1;
    const Vector over_tau = one / hn::Sqrt(v0 * d1 * over_d);
    const Vector u_plus = (two_m * v0 * y + omega * d1) * over_d * over_tau;
    const Vector u_minus = (two_m * v0 * y - omega * d1) * over_d * over_tau;
    const Vector density = hn::Set(d, std::numbers::inv_sqrtpi / std::numbers::sqrt2) *
                           vector_exp(d, hn::Set(d, -0.5) * u_plus * u_plus);
    // odds = n(u_plus) / n(u_minus), so one density serves both signs.
    const Vector odds = vector_exp(d, hn::Neg(two * two_m * y * omega * over_d));
    const Vector tail = density * mills(hn::Abs(u_minus));
    const Vector z_plus = one - density * mills(u_plus);
    const Vector z_minus = hn::IfThenElse(hn::Lt(u_minus, hn::Zero(d)), tail, odds - tail);
    const Vector over_z = one / (z_plus + z_minus);
    const Vector p_plus = z_plus * over_z, p_minus = z_minus * over_z;
    const Vector y_p0 = y * density * over_tau * over_z;

    const Vector g = two * w * (y * (p_plus - p_minus) - omega) * over_d;
    const Vector jump = four * y * over_d;
    const Vector gamma0 = jump * jump * p_plus * p_minus +
                          four * v0 * over_d1 * over_d * (one - two * y_p0 * (one + d1 * over_d));
    hn::StoreU(g * hn::CopySign(one, signed_omega), d, out.mean);
    hn::StoreU(hn::ZeroIfNegative(w * w * gamma0), d, out.between);
    hn::StoreU(w * (four * y_p0 - two) * over_d1, d, out.within);
}

void phase_vectors(const ChannelCall& call, double weight) {
    size_t k = 0;
    for (; k + kLanes <= call.count; k += kLanes)
        phase_vector(call.y + k, call.in + k, call.out + k, call.temperature.s, weight);
    const size_t rest = call.count - k;
    if (rest == 0) return;
    double padded[4][kLanes] = {};
    const double* const inputs[] = {call.in.mean, call.in.between, call.in.within, call.y};
    double* const outputs[] = {call.out.mean, call.out.between, call.out.within};
    for (size_t j = 0; j < 4; ++j) std::copy_n(inputs[j] + k, rest, padded[j]);
    const Fields fields{padded[0], padded[1], padded[2]};
    phase_vector(padded[3], fields, fields, call.temperature.s, weight);
    for (size_t j = 0; j < 3; ++j) std::copy_n(padded[j], rest, outputs[j] + k);
}

}  // namespace cavity::glm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::glm {

HWY_EXPORT(phase_vectors);

void average_phase_loss(const ChannelCall& call, double weight) {
    HWY_DYNAMIC_DISPATCH(phase_vectors)(call, weight);
}

}  // namespace cavity::glm
#endif
