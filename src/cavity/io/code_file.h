#pragma once

#include <string>

#include "cavity/codes/code.h"

namespace cavity {

/// The size of the frames in hand, for a code whose name leaves that open. 0 is unknown.
struct FrameSize {
    size_t k = 0;
    size_t n = 0;
};

/// From a name such as "nr:k=8448,n=25344", or from a file of a parity-check matrix.
std::shared_ptr<const Code> load_code(const std::string& name_or_path, FrameSize size = {});

}  // namespace cavity
