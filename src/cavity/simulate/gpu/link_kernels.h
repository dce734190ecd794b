#pragma once

// The kernels on either side of the decoder in a simulation of an LDPC code.

#include "cavity/channel/channel.h"
#include "cavity/codes/ldpc/encoder.h"
#include "cavity/codes/ldpc/gpu/frame_kernel.h"
#include "cavity/simulate/gpu/gpu_link.h"

namespace cavity::simulate {

/// A *slice* is a word with one bit of each of 32 frames. An encoder's chain of waves takes a block about as
/// long for one slice of each bit as for several, so a block encodes a *group* of this many slices.
constexpr uint32_t kSlicesPerBit = 8, kFramesPerGroup = kSlicesPerBit * cuda::kWarpSize;

/// Additions in *waves*, within which none reads what another writes.
struct AdditionWaves {
    const codes::LdpcEncoder::Addition* additions;
    const uint32_t* ends;
    uint32_t count;
};

/// An `LdpcEncoder` on the card.
struct GpuEncoder {
    AdditionWaves of_message, of_parity;
    uint32_t column_count;
    codes::PlaceList gap;
    const uint64_t* gap_inverse;

    /// The slices of a group.
    constexpr uint32_t slice_count() const { return (column_count + gap.count) * kSlicesPerBit; }
};

struct LinkArguments {
    codes::GpuCode code;
    GpuEncoder encoder;
    codes::LdpcSettings settings;
    codes::PlaceList sent;
    /// If some bits are sent twice: for each place that is received, the LLRs that add up to it.
    const uint32_t *repeat_starts, *repeats;

    Channel channel;
    uint64_t key, first_frame;
    codes::GpuFrames frames;
    /// For each 32 frames, the slices of the message and then those of the bits that are sent.
    uint32_t* slices;
    /// For each group, twice the encoder's `slice_count`. They start as zero.
    uint32_t* work;
    float* llrs;
    FrameVerdict* verdicts;
};

constexpr uint32_t kMostLinkThreads = 1024;

/// A block draws and encodes the messages of a group.
cuda::Kernel<LinkArguments> encoding_kernel();
/// A block sends a frame through the channel, and begins its first attempt.
cuda::Kernel<LinkArguments> sending_kernel(LlrType type);
/// A block compares a decoded frame with its message.
cuda::Kernel<LinkArguments> counting_kernel(LlrType type);

}  // namespace cavity::simulate
