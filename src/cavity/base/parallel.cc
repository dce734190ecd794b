#include "cavity/base/parallel.h"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <map>

namespace cavity {

namespace {

// Arenas are slow to make, so each calling thread keeps its own.
tbb::task_arena& arena_of(size_t threads) {
    thread_local std::map<size_t, tbb::task_arena> arenas;
    return arenas.try_emplace(threads, static_cast<int>(threads)).first->second;
}

thread_local bool inside_parallel_for = false;

struct NestingScope {
    bool outer = std::exchange(inside_parallel_for, true);
    ~NestingScope() { inside_parallel_for = outer; }
};

}  // namespace

size_t thread_count(size_t requested) {
    if (requested == 1) return 1;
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
        arena_of(thread_count(threads)).execute(share_out);
    }
}

}  // namespace cavity
