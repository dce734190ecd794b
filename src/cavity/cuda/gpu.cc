#include "cavity/cuda/gpu.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "cavity/base/fail.h"
#include "cavity/base/parallel.h"

namespace cavity::cuda {

#ifndef CAVITY_CUDA
std::string gpu_name() {
    fail("the device cuda needs a build of cavity with CUDA; install the CUDA toolkit and build it again");
}
#endif

size_t worker_count(Device device, size_t threads) {
    return thread_count(threads) * (device == Device::cuda ? 2 : 1);
}

void share_out(Device device, size_t threads, size_t count, size_t grain,
               FunctionRef<void(size_t, size_t)> body) {
    if (device == Device::cpu) return parallel_for(threads, count, grain, body);
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        try {
            for (size_t begin = 0; (begin = next.fetch_add(grain)) < count;)
                body(begin, std::min(count, begin + grain));
        } catch (...) {
            next = count;
            throw;
        }
    };
    // These are plain threads, since the pool behind `parallel_for` never has more threads than cores.
    std::vector<std::future<void>> helpers;
    for (size_t i = 1; i < worker_count(device, threads) && i * grain < count; ++i)
        helpers.push_back(std::async(std::launch::async, work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace cavity::cuda
