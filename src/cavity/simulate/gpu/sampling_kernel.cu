#include "cavity/simulate/gpu/sampling_kernel.h"

#include "cavity/cuda/philox.cuh"

namespace cavity::simulate {

using namespace cuda;

namespace {

__device__ void start_row(const SampledRows& matrix, size_t shot) {
    for (uint32_t i = 0; i < matrix.width; ++i) matrix.rows[shot * matrix.width + i] = matrix.usual[i];
}

__device__ void flip_row(const SampledRows& matrix, size_t shot, uint32_t mechanism) {
    for (uint32_t e = matrix.starts[mechanism]; e < matrix.starts[mechanism + 1]; ++e)
        matrix.rows[shot * matrix.width + matrix.entries[e] / 8] ^= 1U << matrix.entries[e] % 8;
}

/// The twin of `ShotSampler::sample`.
__global__ void sample_shots(const __grid_constant__ SamplingArguments model) {
    const uint32_t shot = blockIdx.x * blockDim.x + threadIdx.x;
    if (shot >= model.shot_count) return;
    start_row(model.detectors, shot);
    start_row(model.observables, shot);
    double place = 0;
    for (uint32_t draw = 0, next = 0;; ++draw, place = model.ends[next++]) {
        const auto [a, b, c, d] = philox_block(model.key, model.first_shot + shot, draw / 2);
        const uint64_t bits = draw % 2 == 0 ? a | uint64_t{b} << 32 : c | uint64_t{d} << 32;
        const double point = place - log(1 - static_cast<double>(bits >> 11) * 0x1p-53);
        for (uint32_t end = model.mechanism_count; next < end;) {
            const uint32_t middle = next + (end - next) / 2;
            point < model.ends[middle] ? end = middle : next = middle + 1;
        }
        if (next == model.mechanism_count) return;
        flip_row(model.detectors, shot, next);
        flip_row(model.observables, shot, next);
    }
}

}  // namespace

Kernel<SamplingArguments> sampling_kernel() {
    return sample_shots;
}

}  // namespace cavity::simulate
