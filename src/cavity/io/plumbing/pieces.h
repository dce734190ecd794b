#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/io/output.h"

namespace cavity::io {

/// A long list whose items can be formatted on several threads.
struct Pieces {
    size_t count;
    size_t numbers_per_item;  ///< An estimate, which sizes the pieces.
    size_t threads;

    /// Calls `write(piece, begin, end)` on ranges of the items, and joins what they write in order.
    void write(Output& out, FunctionRef<void(Output&, size_t, size_t)> write) const;
};

}  // namespace cavity::io
