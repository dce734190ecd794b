#include "cavity/cuda/runtime.cuda.h"

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "cavity/base/buffer.h"
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/progress.h"
#include "cavity/cuda/gpu.h"

namespace cavity::cuda {

namespace {

/// The kernels need the half-precision minima and the warp reductions that came with Ampere.
constexpr int kLeastComputeCapability = 8;

std::atomic<size_t> waiting_streams = 0;

struct WaitingScope {
    WaitingScope() { ++waiting_streams; }
    ~WaitingScope() { --waiting_streams; }
};

/// Waits for the card first, since the arrays that the exception frees may still be in use.
[[noreturn]] void fail_to_allocate(const std::string& cause) {
    cudaDeviceSynchronize();
    throw LimitError(cause);
}

/// Takes from CUDA's pool. `cudaMalloc` would cost a millisecond, and `cudaFree` would wait for every stream.
GpuAllocation allocate_on_card(size_t bytes) {
    void* block = nullptr;
    const cudaError_t status = cudaMallocAsync(&block, bytes, cudaStreamPerThread);
    if (size_t free = 0, total = 0; status == cudaErrorMemoryAllocation) {
        check_cuda(cudaMemGetInfo(&free, &total));
        fail_to_allocate(
            fmt::format("this job needs {} more of the GPU's memory, of which {} is free; try fewer threads",
                        format_bytes(bytes), format_bytes(free)));
    }
    check_cuda(status);
    check_cuda(cudaStreamSynchronize(cudaStreamPerThread));
    return {block, [](void* freed) { cudaFreeAsync(freed, cudaStreamPerThread); }};
}

GpuAllocation pin(size_t bytes) {
    void* block = nullptr;
    const cudaError_t status = cudaMallocHost(&block, bytes);
    if (status == cudaErrorMemoryAllocation)
        fail_to_allocate(fmt::format("the host cannot pin {} of memory for the GPU", format_bytes(bytes)));
    check_cuda(status);
    return {block, cudaFreeHost};
}

/// Pinning and unpinning are slow and stall all threads. So blocks are cut from slabs, and a slab is freed
/// with its last block.
GpuAllocation allocate_pinned(size_t bytes) {
    constexpr size_t kSlabBytes = size_t{32} << 20, kAlignment = 256;
    if (bytes > kSlabBytes / 2) return pin(bytes);
    static std::mutex mutex;
    static std::weak_ptr<void> latest;
    static size_t used = 0;
    const std::scoped_lock lock(mutex);
    GpuAllocation slab = latest.lock();
    if (!slab || used + bytes > kSlabBytes) {
        latest = slab = pin(kSlabBytes);
        used = 0;
    }
    return {slab,
            static_cast<std::byte*>(slab.get()) + std::exchange(used, round_up(used + bytes, kAlignment))};
}

}  // namespace

void check_cuda(cudaError_t status) {
    if (status == cudaErrorMemoryAllocation) fail<LimitError>("the GPU is out of memory");
    if (status == cudaErrorInitializationError)
        fail("CUDA cannot start; a process that has used the GPU must spawn its workers, not fork them");
    if (status != cudaSuccess) fail<std::runtime_error>("the GPU failed: {}", cudaGetErrorString(status));
}

const cudaDeviceProp& gpu_properties() {
    static const cudaDeviceProp properties = [] {
        cudaDeviceProp found{};
        if (const cudaError_t status = cudaGetDeviceProperties(&found, 0); status != cudaSuccess) {
            fail("the device cuda needs an NVIDIA GPU and a driver for CUDA {}, but CUDA reports: {}",
                 CUDART_VERSION / 1000, cudaGetErrorString(status));
        }
        if (found.major < kLeastComputeCapability) {
            fail("the device cuda needs compute capability {}.0 or later, but the {} has {}.{}",
                 kLeastComputeCapability, found.name, found.major, found.minor);
        }
        return found;
    }();
    return properties;
}

std::string gpu_name() {
    return gpu_properties().name;
}

GpuAllocation allocate_for_gpu(MemoryKind kind, size_t bytes) {
    return kind == MemoryKind::pinned ? allocate_pinned(bytes) : allocate_on_card(bytes);
}

Stream::Stream() {
    *cancelled_.reserve(1) = 0;
    check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
}

Stream::~Stream() {
    cudaStreamDestroy(stream_);
}

void Stream::wait(FunctionRef<void()> poll) {
    const WaitingScope scope;
    const Stopwatch clock;
    for (cudaError_t status{}; (status = cudaStreamQuery(stream_)) != cudaSuccess;) {
        if (status != cudaErrorNotReady) check_cuda(status);
        try {
            poll();
        } catch (...) {
            *cancelled_.data() = 1;
            cudaStreamSynchronize(stream_);
            throw;
        }
        // Each nap is a small share of the time so far, so that a wait costs little delay and little work.
        std::this_thread::sleep_for(
            std::chrono::duration<double>(std::clamp(clock.seconds() / 4, 2e-5, 1e-3)));
    }
}

size_t Stream::waiting_count() {
    return waiting_streams;
}

}  // namespace cavity::cuda
