#pragma once

#include <initializer_list>
#include <string_view>

#include "cavity/codes/decoding_options.h"

namespace cavity::codes {

/// Refuses a method other than auto and `methods`, and the options that only LDPC decoders have.
void check_trellis_options(std::string_view family, const DecodingOptions& options,
                           std::initializer_list<DecodingMethod> methods);

}  // namespace cavity::codes
