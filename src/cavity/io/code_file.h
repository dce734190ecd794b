#pragma once

#include <string>

#include "cavity/codes/code.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/parity/binary_matrix.h"

namespace cavity {

/// The size of the frames in hand, for a code whose name leaves that open. 0 is unknown.
struct FrameSize {
    size_t k = 0;
    size_t n = 0;
};

/// From a name such as "nr:k=8448,n=25344", or from a file of a parity-check matrix.
std::shared_ptr<const Code> load_code(const std::string& name_or_path, FrameSize size = {},
                                      AlistOrder order = AlistOrder::automatic);

/// The whole matrix, punctured columns too, of such a file or of an LDPC code's name. A file's matrix need
/// not make a code: it may have full rank, or be too large to encode.
BinaryMatrix load_check_matrix(const std::string& name_or_path, AlistOrder order = AlistOrder::automatic);

}  // namespace cavity
