#include "cavity/simulate/gpu/link_kernels.h"

#include <cfloat>
#include <utility>

#include "cavity/channel/channel.cuh"
#include "cavity/codes/llr_claim.h"

namespace cavity::simulate {

using namespace cuda;

namespace {

__device__ uint32_t* slices_of(const LinkArguments& link, uint32_t frame) {
    return link.slices + size_t{frame / kWarpSize} * (link.code.information.count + link.sent.count);
}

/// Each thread of a warp draws for one frame, and votes turn their words into slices.
__device__ void draw_messages(const LinkArguments& link, uint32_t first_frame, uint32_t* x) {
    const uint32_t lane = threadIdx.x % kWarpSize;
    const auto [places, k] = link.code.information;
    for (uint32_t block = threadIdx.x / kWarpSize; 128 * block < k; block += blockDim.x / kWarpSize) {
        const auto words = philox_block(link.key, link.first_frame + first_frame + lane, block);
        for_range(0, Fixed<4>(), [&](uint32_t w) {
            uint32_t own = 0;
            for (uint32_t bit = 0; bit < 32; ++bit) {
                const uint32_t slice = __ballot_sync(kWholeWarp, words[w] >> bit & 1);
                if (bit == lane) own = slice;
            }
            if (const uint32_t i = 128 * block + 32 * w + lane; i < k)
                slices_of(link, first_frame)[i] = x[places[i] * kSlicesPerBit] = own;
        });
    }
}

/// A warp takes an addition. Two additions of one wave may have the same target.
__device__ void add_in_waves(const AdditionWaves& waves, uint32_t* x) {
    for (uint32_t wave = 0, begin = 0; wave < waves.count; begin = waves.ends[wave++]) {
        for (uint32_t a = begin + threadIdx.x / kWarpSize; a < waves.ends[wave];
             a += blockDim.x / kWarpSize) {
            const auto [target, source, count] = waves.additions[a];
            gather(
                threadIdx.x % kWarpSize, kWarpSize, count * kSlicesPerBit,
                [x, source = source](uint32_t i) { return x[source * kSlicesPerBit + i]; },
                [x, target = target](uint32_t i, uint32_t slice) {
                    atomicXor(&x[target * kSlicesPerBit + i], slice);
                });
        }
        __syncthreads();
    }
}

/// The twin of `LdpcEncoder::solve`.
__device__ void solve_parities(const GpuEncoder& encoder, uint32_t* x) {
    add_in_waves(encoder.of_message, x);
    if (const uint32_t gap = encoder.gap.count; gap > 0) {
        uint32_t* trial = x + encoder.slice_count();
        block_gather(
            encoder.slice_count(), [&](uint32_t i) { return x[i]; },
            [&](uint32_t i, uint32_t slice) { trial[i] = slice; });
        __syncthreads();
        add_in_waves(encoder.of_parity, trial);
        block_for(gap * kSlicesPerBit, [&](uint32_t index) {
            const uint32_t j = index / kSlicesPerBit, part = index % kSlicesPerBit;
            uint32_t sum = 0;
            for (uint32_t i = 0; i < gap; ++i) {
                const uint32_t failed = trial[(encoder.column_count + i) * kSlicesPerBit + part];
                sum ^= encoder.gap_inverse[size_t{i} * ((gap + 63) / 64) + j / 64] >> j % 64 & 1 ? failed : 0;
            }
            x[encoder.gap.places[j] * kSlicesPerBit + part] ^= sum;
        });
        __syncthreads();
    }
    add_in_waves(encoder.of_parity, x);
}

__global__ void __launch_bounds__(kMostLinkThreads)
    encode_frames(const __grid_constant__ LinkArguments link) {
    uint32_t* x = link.work + size_t{2} * blockIdx.x * link.encoder.slice_count();
    const uint32_t first = blockIdx.x * kFramesPerGroup,
                   end = min(first + kFramesPerGroup, link.frames.count);
    for (uint32_t frame = first; frame < end; frame += kWarpSize)
        draw_messages(link, frame, x + (frame - first) / kWarpSize);
    __syncthreads();
    solve_parities(link.encoder, x);
    for (uint32_t frame = first; frame < end; frame += kWarpSize, ++x) {
        uint32_t* sent = slices_of(link, frame) + link.code.information.count;
        block_gather(
            link.sent.count, [&](uint32_t i) { return x[link.sent.places[i] * kSlicesPerBit]; },
            [&](uint32_t i, uint32_t slice) { sent[i] = slice; });
    }
}

/// The twin of `claim_of`.
template <typename Heard>
__device__ codes::Claim claim_in_block(const codes::GpuCode& code, const Heard& heard) {
    __shared__ uint32_t units[32];  // These are the bits of the grades from `kFaintGrade` on, times 2^12.
    constexpr auto kFaint = codes::kFaintBits, kStrong = codes::kStrongBits;
    block_for(32, [&](int i) {
        units[i] =
            kFaint[min(i, 15)] + 16 * kStrong[min(max(i + codes::kFaintGrade - codes::kStrongGrade, 0), 15)];
    });
    __syncthreads();
    return codes::claim_by_sums(code.received.count, code.information.count, [&](uint32_t count) {
        uint32_t sum = 0, not_erased = 0;
        block_gather(count, heard, [&](uint32_t, float llr) {
            const int grade = (bits_as<int>(fabsf(llr)) >> 21) - codes::kLowestGrade;
            sum += units[min(max(grade - codes::kFaintGrade, 0), 31)];
            not_erased += grade > 0;
        });
        const double whole_bits = block_sum(sum >> 12);  // The sum in one piece could overflow.
        return codes::Claimed{whole_bits + 0x1p-12 * block_sum(sum & 4095),
                              static_cast<double>(block_sum(not_erased))};
    });
}

/// The twin of `quantize_llrs`.
template <typename T>
__device__ T quantize(float steps) {
    if constexpr (sizeof(T) > 1)
        return fminf(fmaxf(steps, -codes::kCertainBelief<T>), codes::kCertainBelief<T>);
    const float size = fabsf(steps) >= codes::kCertainSteps ? codes::kCertainBelief<T>
                                                            : fminf(fabsf(steps), codes::kLargestInt8Input);
    return __float2int_rn(copysignf(size, steps));
}

template <typename T>
__global__ void __launch_bounds__(kMostLinkThreads) send_frames(const __grid_constant__ LinkArguments link) {
    const uint32_t frame = blockIdx.x, n = link.sent.count;
    const uint32_t* slices = slices_of(link, frame) + link.code.information.count;
    float* llrs = link.llrs + size_t{frame} * n;
    const auto bit = [&](uint32_t i) { return __ldg(slices + i) >> frame % kWarpSize & 1; };
    channel::BlockChannel(link.channel, link.key, link.first_frame + frame, n).transmit(bit, llrs);
    __syncthreads();

    const auto heard = [&](uint32_t i) {
        if (link.repeats == nullptr) return llrs[i];
        float sum = 0;
        for (uint32_t r = link.repeat_starts[i]; r < link.repeat_starts[i + 1]; ++r)
            sum += fminf(fmaxf(llrs[link.repeats[r]], -FLT_MAX), FLT_MAX);
        return sum;
    };
    T* inputs = static_cast<T*>(link.frames.inputs) + size_t{frame} * link.code.received.count;
    block_gather(link.code.received.count, heard, [&](uint32_t i, float llr) {
        inputs[i] = quantize<T>(llr * link.settings.steps_per_nat());
    });
    const codes::Attempt attempt = codes::Attempt::at_face_value(claim_in_block(link.code, heard));
    if (threadIdx.x != 0) return;
    codes::FrameRun& run = link.frames.runs[frame] = codes::FrameRun::start(link.settings, attempt);
    link.verdicts[frame] = {.is_valid = !(run.is_narrow && attempt.may_be_rescaled())};
    if (!link.verdicts[frame].is_valid)
        run.max_iter = 1;  // The host will decode it, so the sweeps are wasted.
}

template <typename T>
__global__ void count_errors(const __grid_constant__ LinkArguments link) {
    const uint32_t frame = blockIdx.x, k = link.code.information.count;
    const uint32_t* slices = slices_of(link, frame);
    const T* beliefs = static_cast<const T*>(link.frames.beliefs) + size_t{frame} * k;
    uint32_t wrong = 0, open = 0;
    block_gather(
        k, [&](uint32_t i) { return std::pair(beliefs[i], slices[i]); },
        [&](uint32_t, const auto& loaded) {
            const auto [belief, slice] = loaded;
            wrong += (belief < 0) != (slice >> frame % kWarpSize & 1);
            open += belief == 0;
        });
    wrong = block_sum(wrong);
    open = block_sum(open);
    if (threadIdx.x != 0) return;
    const codes::FrameRun& run = link.frames.runs[frame];
    FrameVerdict& verdict = link.verdicts[frame];
    verdict = {wrong, run.iterations, verdict.is_valid && run.is_codeword && !run.is_refuted && open == 0};
}

}  // namespace

Kernel<LinkArguments> encoding_kernel() {
    return encode_frames;
}

Kernel<LinkArguments> sending_kernel(LlrType type) {
    return type == LlrType::int8 ? send_frames<int8_t> : send_frames<float>;
}

Kernel<LinkArguments> counting_kernel(LlrType type) {
    return type == LlrType::int8 ? count_errors<int8_t> : count_errors<float>;
}

}  // namespace cavity::simulate
