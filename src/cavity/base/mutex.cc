#include "cavity/base/mutex.h"

#include <pthread.h>

namespace cavity {

namespace {
uint32_t forks = 0;  // It changes only in a new child, which has one thread.
[[maybe_unused]] const int kCountsForks = pthread_atfork(nullptr, nullptr, [] { ++forks; });
}  // namespace

uint32_t fork_depth() {
    return forks;
}

bool ForkSafeMutex::lock() {
    const uint32_t own = fork_depth() + 1;
    while (true) {
        const uint32_t before = holder_.exchange(own, std::memory_order_acquire);
        if (before != own) return before != 0;
        holder_.wait(own, std::memory_order_relaxed);
    }
}

void ForkSafeMutex::unlock() {
    holder_.store(0);
    holder_.notify_one();
}

}  // namespace cavity
