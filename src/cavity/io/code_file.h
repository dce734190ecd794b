#pragma once

#include <string>

#include "cavity/codes/code.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/parity/binary_matrix.h"

namespace cavity {

/// The size of the caller's frames, for a code whose name does not give it. 0 means unknown.
struct FrameSize {
    size_t k = 0;
    size_t n = 0;
};

/// Makes a code from a name such as "nr:k=8448,n=25344", or from a file of a parity-check matrix.
std::shared_ptr<const Code> load_code(const std::string& name_or_path, FrameSize size = {},
                                      AlistOrder order = AlistOrder::automatic);

/// Returns the parity-check matrix of a file or of a named LDPC code, punctured columns included. A file's
/// matrix need not make a code: it may have full rank, or be too large to encode.
BinaryMatrix load_check_matrix(const std::string& name_or_path, AlistOrder order = AlistOrder::automatic);

}  // namespace cavity
