#pragma once

// The twin of ../min_star-inl.h.

#include "cavity/codes/ldpc/numbers.h"
#include "cavity/factors/parity_messages.cuh"

namespace cavity::codes {

using namespace cuda;

struct GpuMinStar {
    using Number = Steps;

    /// Two rounded lines give every entry of `kMinStarCorrections`, in less time than a table would.
    __device__ static Number correction(Number x) {
        return greater(ramp(x, -0.45F, Number(4)), ramp(x - Number(18), -1 / 7.0F, Number(0)));
    }

    __device__ Number start() const { return Number(255); }
    __device__ Number join(Number a, Number b) const {
        return ramp(correction(magnitude(a - b)), -1, lesser(a, b) + correction(a + b));
    }
    __device__ Number shape(Number size) const { return lesser(size, Number(kLargestInt8Message)); }
    __device__ factors::TwoSizeMessages<Number> messages(const factors::CheckSummary<Number>& check) const {
        return {*this, check};
    }

    /// Every edge gets the [+] of the others.
    template <uint32_t kDegree, typename Incoming, typename Outgoing>
    __device__ __forceinline__ void exact_messages(const Incoming& incoming, const Outgoing& outgoing) const {
        Number q[kDegree], before[kDegree];
        Number signs(0);
        for_range(0, Fixed<kDegree>(), [&](uint32_t e) { signs = joint_sign(signs, q[e] = incoming(e)); });
        before[1] = magnitude(q[0]);
        for_range(2, Fixed<kDegree>(),
                  [&](uint32_t e) { before[e] = join(before[e - 1], magnitude(q[e - 1])); });
        const auto send = [&](uint32_t e, Number size) {
            outgoing(e, with_sign_of(joint_sign(signs, q[e]), shape(size)));
        };
        send(kDegree - 1, before[kDegree - 1]);
        Number after = magnitude(q[kDegree - 1]);
        for_range(2, Fixed<kDegree>(), [&](uint32_t from_end) {
            const uint32_t e = kDegree - from_end;
            send(e, join(before[e], after));
            after = join(after, magnitude(q[e]));
        });
        send(0, after);
    }
};

}  // namespace cavity::codes
