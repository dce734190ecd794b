#include "cavity/base/parallel.h"

#include <malloc.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "cavity/base/limits.h"
#include "cavity/base/mutex.h"

namespace cavity {

namespace {

/// Returns how many of `threads` fit a limited address space (`ulimit -v`), where they share one heap.
size_t fit_threads_to_address_space(size_t threads) {
    constexpr size_t kSpacePerThread = size_t{32} << 20;  // Eight times a worker's stack.
    const size_t space = address_space_limit();
    share_one_heap_if_limited();
    return std::clamp<size_t>(space / kSpacePerThread, 1, threads);
}

// Arenas are slow to make, so each calling thread keeps its own.
tbb::task_arena& arena_of(size_t threads) {
    thread_local std::map<size_t, tbb::task_arena> arenas;
    if (const auto found = arenas.find(threads); found != arenas.end()) return found->second;
    return arenas.try_emplace(threads, static_cast<int>(fit_threads_to_address_space(threads))).first->second;
}

/// The `fork_depth()` of the process that started TBB's workers. A child of that process has none of them,
/// and inherits any lock that they held, so it keeps to one thread.
std::atomic<uint32_t> depth_of_workers = UINT32_MAX;

thread_local bool inside_parallel_for = false;

struct NestingScope {
    bool outer = std::exchange(inside_parallel_for, true);
    ~NestingScope() { inside_parallel_for = outer; }
};

}  // namespace

void share_one_heap_if_limited() {
#ifdef M_ARENA_MAX
    if (address_space_limit() != SIZE_MAX) mallopt(M_ARENA_MAX, 1);
#endif
}

size_t thread_count(size_t requested) {
    if (requested == 1 || depth_of_workers < fork_depth()) return 1;
    static const size_t available = tbb::info::default_concurrency();
    return requested == 0 ? available : std::min(requested, available);
}

void parallel_for(size_t threads, size_t count, size_t grain, FunctionRef<void(size_t, size_t)> body) {
    const size_t pieces = (count + grain - 1) / grain;
    const auto run_piece = [&](size_t piece) { body(piece * grain, std::min(count, (piece + 1) * grain)); };
    if (pieces <= 1 || thread_count(threads) == 1) {
        for (size_t piece = 0; piece < pieces; ++piece) run_piece(piece);
        return;
    }
    const auto share_out = [&] {
        tbb::parallel_for(size_t{0}, pieces, [&](size_t piece) {
            const NestingScope scope;
            run_piece(piece);
        });
    };
    if (inside_parallel_for) {
        // Isolation keeps a waiting thread from starting another outer piece on top of this one.
        tbb::this_task_arena::isolate(share_out);
    } else {
        depth_of_workers = fork_depth();
        arena_of(thread_count(threads)).execute(share_out);
    }
}

}  // namespace cavity
