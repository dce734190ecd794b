#pragma once

#include <string>

#include "cavity/codes/decoding_options.h"
#include "cavity/io/check_matrix_file.h"
#include "cli/decode_report.h"

namespace cavity::cli {

/// `cavity decode --code CODE --in LLRS`.
struct FrameDecoding {
    std::string code, in_path;
    DecodeDestinations to;
    std::string llrs_path;  ///< Empty for no soft output.
    AlistOrder alist_order;
    TableOptions tables;
    DecodingOptions options;
    size_t threads;
};

void decode_frames(const FrameDecoding& job);

}  // namespace cavity::cli
