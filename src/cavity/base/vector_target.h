#pragma once

namespace cavity {

/// Highway's name for the instruction set that the kernels use on this processor: "AVX3", "AVX2", "NEON".
const char* vector_target();

}  // namespace cavity
