#include "cavity/base/parallel.h"

#include <atomic>

#include "cavity/base/progress.h"
#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

TEST(ParallelFor, PiecesAreTheSameForAnyThreadsAndMayNest) {
    for (const size_t threads : {1, 2, 0, 1000}) {
        std::vector<size_t> ends(4, 0);
        std::atomic<size_t> inner = 0;
        parallel_for(threads, 10, 3, [&](size_t begin, size_t end) {
            ends[begin / 3] = end;
            parallel_for(threads, 100, 7, [&](size_t first, size_t last) { inner += last - first; });
        });
        EXPECT_THAT(ends, testing::ElementsAre(3, 6, 9, 10));
        EXPECT_EQ(inner, 400);
    }
}

TEST(ParallelFor, CancellationStopsEveryThread) {
    const ProgressCallback cancel = [](const Progress&) { throw InputError("cancelled"); };
    ProgressReporter progress(cancel);
    const auto report_for_ever = [&](size_t, size_t) {
        while (true) progress.report({"steps", 0, 0});
    };
    EXPECT_REFUSED(parallel_for(0, 1000, 1, report_for_ever), "cancelled");
}

}  // namespace
}  // namespace cavity
