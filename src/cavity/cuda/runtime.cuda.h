#pragma once

// The CUDA runtime, with owners for what it allocates and exceptions for what it reports.

#include <cuda_runtime.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "cavity/base/function_ref.h"
#include "cavity/cuda/kernel.h"

namespace cavity::cuda {

/// Throws unless `status` is a success.
void check_cuda(cudaError_t status);

const cudaDeviceProp& gpu_properties();

/// `pinned` is host memory that the card can read and write directly.
enum class MemoryKind : unsigned char { device, pinned };

using GpuAllocation = std::shared_ptr<void>;
/// Throws `LimitError` if the memory is not to be had. No copy or kernel may be using a block when it is
/// freed.
GpuAllocation allocate_for_gpu(MemoryKind kind, size_t bytes);

template <typename T, MemoryKind kKind>
class GpuArray {
  public:
    /// Returns room for `count` items. If it has to grow, the old contents are lost.
    T* reserve(size_t count) {
        if (count <= capacity_ && block_) return data();
        // An array that has grown once is likely to grow again.
        const size_t wanted = std::max<size_t>(1, block_ ? count + count / 2 : count);
        block_.reset();
        block_ = allocate_for_gpu(kKind, wanted * sizeof(T));
        capacity_ = wanted;
        return data();
    }
    T* data() const { return static_cast<T*>(block_.get()); }
    size_t capacity() const { return capacity_; }

  private:
    GpuAllocation block_;
    size_t capacity_ = 0;
};

template <typename T>
using DeviceArray = GpuArray<T, MemoryKind::device>;
template <typename T>
using PinnedArray = GpuArray<T, MemoryKind::pinned>;

struct LaunchShape {
    uint32_t blocks, threads;
    size_t shared_bytes = 0;
};

/// One host thread's queue of work on the card. The copies of one stream overlap the kernels of the others.
class Stream {
  public:
    Stream();
    ~Stream();
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    /// Either end may be on the card.
    template <typename T>
    void copy(const T* from, size_t count, T* to) {
        if (count > 0) check_cuda(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream_));
    }
    template <typename T>
    void clear(T* items, size_t count) {
        check_cuda(cudaMemsetAsync(items, 0, count * sizeof(T), stream_));
    }
    /// Puts a table on the card, where it stays for as long as the stream.
    template <typename Table>
    const auto* keep(const Table& table) {
        using T = typename Table::value_type;
        tables_.push_back(
            allocate_for_gpu(MemoryKind::device, std::max<size_t>(1, table.size()) * sizeof(T)));
        T* kept = static_cast<T*>(tables_.back().get());
        copy(table.data(), table.size(), kept);
        return kept;
    }
    template <typename Arguments>
    void launch(Kernel<Arguments> kernel, LaunchShape shape, Arguments arguments) {
        void* pointer = &arguments;
        check_cuda(
            cudaLaunchKernel(kernel, shape.blocks, shape.threads, &pointer, shape.shared_bytes, stream_));
    }

    /// Sleeps until all is done. If `poll` throws, the kernels are told to stop, and the stream is spent.
    void wait(FunctionRef<void()> poll);
    /// A long kernel reads this now and then, and returns if it is not zero.
    const volatile uint32_t* cancelled() const { return cancelled_.data(); }

    /// How many streams in the process are waiting for the card.
    static size_t waiting_count();

  private:
    cudaStream_t stream_ = nullptr;
    PinnedArray<uint32_t> cancelled_;
    std::vector<GpuAllocation> tables_;
};

/// An array on the card, with a copy on the host through which it is written or read.
template <typename T>
class MirroredArray {
  public:
    /// Makes room on both sides, and returns the host's.
    std::span<T> resize(size_t count) {
        device_.reserve(size_ = count);
        return {host_.reserve(count), count};
    }
    void upload(Stream& stream) { stream.copy(host_.data(), size_, device_.data()); }
    void download(Stream& stream) { stream.copy(device_.data(), size_, host_.data()); }
    T* on_device() const { return device_.data(); }

  private:
    DeviceArray<T> device_;
    PinnedArray<T> host_;
    size_t size_ = 0;
};

}  // namespace cavity::cuda
