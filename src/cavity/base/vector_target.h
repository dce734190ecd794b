#pragma once

#include <cstddef>
#include <string_view>

namespace cavity {

/// Highway's name for the instruction set that the kernels use on this processor: "AVX3", "AVX2", "NEON".
const char* vector_target();

/// For benchmarks: rules out the sets that are better than the one named. Returns false, and rules out none,
/// if the processor lacks it. No other thread may be in the library meanwhile.
bool limit_vector_target(std::string_view name);

/// How often that has been called. Memory that was laid out for one target does not suit the next.
size_t vector_target_changes();

}  // namespace cavity
