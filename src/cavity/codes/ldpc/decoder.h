#pragma once

#include "cavity/codes/ldpc/frame_run.h"

namespace cavity::codes {

/// The settings of a frame's first attempt.
LdpcSettings choose_ldpc_settings(const DecodingGraph& graph, const DecodingOptions& options);

/// `graph` must outlive the decoder.
std::unique_ptr<FrameDecoder> make_ldpc_decoder(const DecodingGraph& graph, const DecodingOptions& options);

}  // namespace cavity::codes
