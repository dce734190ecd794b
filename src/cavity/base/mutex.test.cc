#include "cavity/base/mutex.h"

#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

/// Calls `hold(pause)` on another thread. While that pauses, returns what `in_child` returns in a forked
/// child.
int fork_during(const auto& hold, const auto& in_child) {
    std::latch paused(1), forked(1);
    const std::jthread holder([&] {
        hold([&] {
            paused.count_down();
            forked.wait();
        });
    });
    paused.wait();
    const pid_t child = fork();
    if (child == 0) {
        alarm(10);
        _exit(in_child());
    }
    forked.count_down();
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(Guarded, ThreadsTakeTurns) {
    Guarded<int> count;
    const auto add = [&] {
        for (int k = 0; k < 100'000; ++k) count.with([](int& value) { ++value; });
    };
    {
        const std::jthread one(add), two(add), three(add);
    }
    EXPECT_EQ(count.with([](int value) { return value; }), 300'000);
}

TEST(Guarded, AChildStartsAfreshOnlyIfForkedDuringATurn) {
    Guarded<int> number;
    const auto read = [&] { return number.with([](int value) { return value; }); };
    EXPECT_EQ(
        fork_during([&](const auto& pause) { number.with([&](int& value) { value = 7, pause(); }); }, read),
        0);
    EXPECT_EQ(fork_during([](const auto& pause) { pause(); }, read), 7);
}

TEST(Lazy, AChildMakesWhatAnotherThreadWasMaking) {
    const Lazy<int> number;
    const auto read = [&] { return number.get([] { return 2; }); };
    EXPECT_EQ(fork_during([&](const auto& pause) { number.get([&] { return pause(), 1; }); }, read), 2);
    EXPECT_EQ(read(), 1);
}

}  // namespace
}  // namespace cavity
