#include "cavity/base/buffer.h"

#include <sys/mman.h>

#include <cstdint>

namespace cavity {

namespace {
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kCacheLine = 64;
}  // namespace

void* allocate_aligned(size_t bytes) {
    if (bytes < kHugePage) {
        // This aligns by hand, as glibc's aligned allocation takes several times as long. The byte before the
        // block holds its offset from the true start.
        auto* const start = static_cast<uint8_t*>(::operator new(bytes + kCacheLine));
        const size_t gap = kCacheLine - reinterpret_cast<uintptr_t>(start) % kCacheLine;
        start[gap - 1] = gap;
        return start + gap;
    }
    // Mapped directly, so that freeing it returns the memory to the system at once. Linux starts a mapping on
    // a huge page only if its length is a multiple of one.
    void* block =
        mmap(nullptr, round_up(bytes, kHugePage), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    // Only pages at least half used.
    madvise(block, round_up(bytes - kHugePage / 2, kHugePage), MADV_HUGEPAGE);
#endif
    return block;
}

void free_aligned(void* block, size_t bytes) noexcept {
    if (bytes < kHugePage) {
        auto* const aligned = static_cast<uint8_t*>(block);
        ::operator delete(aligned - aligned[-1]);
    } else {
        munmap(block, round_up(bytes, kHugePage));
    }
}

}  // namespace cavity
