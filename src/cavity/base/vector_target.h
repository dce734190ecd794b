#pragma once

#include <string_view>

namespace cavity {

/// Highway's name for the instruction set that the kernels use on this processor: "AVX3", "AVX2", "NEON".
const char* vector_target();

/// For benchmarks: rules out the sets that are better than the one named. Returns false, and rules out none,
/// if the processor lacks it. No plan or decoder may be in use, or be used afterwards.
bool limit_vector_target(std::string_view name);

}  // namespace cavity
