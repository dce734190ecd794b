#pragma once

#include <string>

#include "cavity/codes/decoding_options.h"

namespace cavity::cli {

/// `cavity decode --code CODE --in LLRS`.
struct FrameDecoding {
    std::string code, in_path;
    std::string bits_path;  ///< If empty, the bits go with the report.
    std::string llrs_path;  ///< Empty for no soft output.
    std::string report_path, format;
    DecodingOptions options;
    size_t threads;
};

void decode_frames(const FrameDecoding& job);

}  // namespace cavity::cli
