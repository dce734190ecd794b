#pragma once

#include <new>
#include <string>

#include "cavity/base/error.h"
#include "cavity/base/limits.h"

namespace cavity {

/// The message for a `std::bad_alloc`, which means that nothing had estimated what `what` needs.
inline std::string lacks_memory(const std::string& what) {
    return what + " needs more memory than the " + format_bytes(static_cast<double>(usable_memory())) +
           " that this process may use";
}

/// Returns `read()`. What a reader keeps grows with its input, in steps too small to estimate one by one, so
/// running out of memory is turned into a `LimitError` here.
auto read_within_memory(const std::string& input_name, const auto& read) {
    try {
        return read();
    } catch (const std::bad_alloc&) {
        throw LimitError(lacks_memory("reading " + input_name));
    }
}

}  // namespace cavity
