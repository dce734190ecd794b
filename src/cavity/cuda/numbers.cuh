#pragma once

// The two kinds of LLR that a kernel computes with, under one set of names: a float, and several int8.
//
// A GPU has no saturating arithmetic on bytes, but it has quick arithmetic on pairs of 16-bit floats. So an
// integer x is held as x 2^-24. Sums are then exact, a product rounds to the nearest integer, and the bits of
// a byte are already the number that it stands for.

#include <cuda_fp16.h>

#include <cstdint>

#include "cavity/cuda/block.cuh"

namespace cavity::cuda {

template <typename To, typename From>
__device__ __forceinline__ To bits_as(From from) {
    static_assert(sizeof(To) == sizeof(From));
    return reinterpret_cast<const To&>(from);  // nvcc allows this, and `__half2` is not trivially copyable.
}

/// Two small integers, one for each lane. Only negation makes a negative zero.
struct Steps {
    Steps() = default;
    __device__ explicit Steps(int x) : bits((x < 0 ? 0x8000U - x : x) * 0x10001U) {}
    __device__ explicit Steps(__half2 pair) : bits(bits_as<uint32_t>(pair)) {}
    __device__ __half2 pair() const { return bits_as<__half2>(bits); }
    uint32_t bits;
};

__device__ inline Steps operator+(Steps a, Steps b) {
    return Steps(__hadd2(a.pair(), b.pair()));
}
__device__ inline Steps operator-(Steps a, Steps b) {
    return Steps(__hsub2(a.pair(), b.pair()));
}

__device__ inline Steps operator-(Steps a) {
    return Steps(__hneg2(a.pair()));
}

__device__ inline Steps lesser(Steps a, Steps b) {
    return Steps(__hmin2(a.pair(), b.pair()));
}
__device__ inline float lesser(float a, float b) {
    return fminf(a, b);
}

__device__ inline Steps greater(Steps a, Steps b) {
    return Steps(__hmax2(a.pair(), b.pair()));
}
__device__ inline float greater(float a, float b) {
    return fmaxf(a, b);
}

__device__ inline Steps magnitude(Steps a) {
    return Steps(__habs2(a.pair()));
}
__device__ inline float magnitude(float a) {
    return fabsf(a);
}

/// Brings integers back into the range of int8.
__device__ inline Steps saturate(Steps a) {
    return lesser(greater(a, Steps(-128)), Steps(127));
}
__device__ inline float saturate(float a) {
    return a;
}

/// max(0, a `factor` + b), rounded to the nearest integer.
__device__ inline Steps ramp(Steps a, float factor, Steps b) {
    return Steps(__hfma2_relu(a.pair(), __float2half2_rn(factor), b.pair()));
}

/// As `saturate`. It takes one instruction more, but none on the unit that compares, which has half the
/// speed.
__device__ inline Steps saturate_by_ramps(Steps a) {
    return Steps(127) - ramp(ramp(a, 1, Steps(128)), -1, Steps(255));
}
__device__ inline float saturate_by_ramps(float a) {
    return a;
}

/// A number with the product of the two signs. Its other bits mean nothing.
__device__ inline Steps joint_sign(Steps a, Steps b) {
    return bits_as<Steps>(a.bits ^ b.bits);
}
__device__ inline float joint_sign(float a, float b) {
    return bits_as<float>(bits_as<uint32_t>(a) ^ bits_as<uint32_t>(b));
}

/// `value`, negated where `sign` has its sign bit set.
__device__ inline Steps with_sign_of(Steps sign, Steps value) {
    return bits_as<Steps>(value.bits ^ (sign.bits & 0x80008000));
}
__device__ inline float with_sign_of(float sign, float value) {
    return joint_sign(value, bits_as<float>(bits_as<uint32_t>(sign) & 0x80000000));
}

__device__ inline Steps if_equal(Steps a, Steps b, Steps then, Steps other) {
    const auto mask = bits_as<Steps>(__heq2_mask(a.pair(), b.pair()));
    return bits_as<Steps>((then.bits & mask.bits) | (other.bits & ~mask.bits));
}
__device__ inline float if_equal(float a, float b, float then, float other) {
    return a == b ? then : other;
}

/// The value in the thread whose number differs from this one's by `bit`. The whole warp calls it.
__device__ inline Steps from_partner(Steps a, uint32_t bit) {
    return bits_as<Steps>(__shfl_xor_sync(kWholeWarp, a.bits, bit));
}
__device__ inline float from_partner(float a, uint32_t bit) {
    return __shfl_xor_sync(kWholeWarp, a, bit);
}

/// a b in 1.15 fixed point, rounded as a processor's vector instruction rounds it.
__device__ inline int multiply_fixed_point(int a, int b) {
    return (a * b + (1 << 14)) >> 15;
}

/// Multiplies sizes by a factor in (0, 1].
__device__ inline Steps scale(Steps sizes, float factor) {
    const auto times = [=](uint32_t x) -> uint32_t { return multiply_fixed_point(x, int(factor * 32767)); };
    return bits_as<Steps>(times(sizes.bits & 0xffff) | times(sizes.bits >> 16) << 16);
}
__device__ inline float scale(float size, float factor) {
    return size * factor;
}

/// In memory, an int8 is *raised* by 128, so that it is never negative. The difference of two raised numbers
/// is that of their values.
__device__ inline Steps raised(Steps value) {
    return value + Steps(128);
}
__device__ inline float raised(float value) {
    return value;
}

/// A saturating sum, which is raised as its first term is.
__device__ inline Steps add_to_raised(Steps a, Steps change) {
    return lesser(ramp(change, 1, a), Steps(255));
}
__device__ inline float add_to_raised(float a, float change) {
    return a + change;
}

/// `add_to_raised(raised(a), change)`, without a comparison.
__device__ inline Steps raised_sum(Steps a, Steps change) {
    return ramp(ramp(change, -1, Steps(127) - a), -1, Steps(255));
}
__device__ inline float raised_sum(float a, float change) {
    return a + change;
}

}  // namespace cavity::cuda
