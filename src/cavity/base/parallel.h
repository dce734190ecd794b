#pragma once

#include <cstddef>

#include "cavity/base/function_ref.h"

namespace cavity {

/// The threads that a request gets: 0 asks for all, and no request gets more than there are. A process that
/// was forked from one that had used several gets one.
size_t thread_count(size_t requested);

/// To be called before a thread is started. glibc reserves 64 MiB for each thread's own heap, which under
/// `ulimit -v` the job may need.
void share_one_heap_if_limited();

/// Calls `body(begin, end)` on the pieces [0, grain), [grain, 2 grain), ... of [0, count).
///
/// The pieces do not depend on `threads`, so neither does a sum kept per piece. The calling thread takes
/// part. Calls may nest. An exception from `body` stops the loop and is thrown again here.
void parallel_for(size_t threads, size_t count, size_t grain, FunctionRef<void(size_t, size_t)> body);

}  // namespace cavity
