#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace cavity {

/// The block is aligned to a cache line. Large blocks ask for huge pages, which makes touching them several
/// times faster.
void* allocate_aligned(size_t bytes);
void free_aligned(void* block, size_t bytes) noexcept;

template <typename T>
struct BufferAllocator {
    using value_type = T;

    BufferAllocator() = default;
    template <typename U>
    BufferAllocator(const BufferAllocator<U>&) {}

    T* allocate(size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
    void deallocate(T* block, size_t count) noexcept { free_aligned(block, count * sizeof(T)); }
    template <typename U>
    void construct(U* place) {
        ::new (static_cast<void*>(place)) U;
    }
    bool operator==(const BufferAllocator&) const = default;
};

/// A vector for bulk numbers. `Buffer<float>(n)` and `resize(n)` leave them **uninitialised**; give a value
/// to fill.
template <typename T>
using Buffer = std::vector<T, BufferAllocator<T>>;

constexpr size_t round_up(size_t count, size_t multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

}  // namespace cavity
