#pragma once

// The turbo iteration (Berrou, Glavieux and Thitimajshima, 1993): two BCJR decoders take turns, each with the
// other's extrinsic LLRs as its prior.
//
//     auto          log-MAP with a linear correction, int16, in windows
//     max-log-map   extrinsic LLRs times `scaling`, int16, in windows
//     log-map       exact, float32, on whole frames: the reference

#include "cavity/codes/trellis/turbo.h"

namespace cavity::codes {

constexpr uint32_t kMaxTurboIterations = 1000;

std::unique_ptr<FrameDecoder> make_turbo_decoder(const TurboCode& code, const DecodingOptions& options);

}  // namespace cavity::codes
