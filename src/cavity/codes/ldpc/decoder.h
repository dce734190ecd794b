#pragma once

#include "cavity/codes/ldpc/decoding_graph.h"

namespace cavity {

/// `graph` must outlive the decoder.
std::unique_ptr<FrameDecoder> make_ldpc_decoder(const DecodingGraph& graph, const DecodingOptions& options);

}  // namespace cavity
