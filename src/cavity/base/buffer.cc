#include "cavity/base/buffer.h"

#include <sys/mman.h>

namespace cavity {

namespace {
constexpr size_t kHugePage = size_t{2} << 20;
constexpr std::align_val_t kCacheLine{64};
}  // namespace

void* allocate_aligned(size_t bytes) {
    if (bytes < kHugePage) return ::operator new(bytes, kCacheLine);
    // Mapped directly, so that freeing it returns the memory to the system at once.
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(block, bytes, MADV_HUGEPAGE);
#endif
    return block;
}

void free_aligned(void* block, size_t bytes) noexcept {
    if (bytes < kHugePage) {
        ::operator delete(block, kCacheLine);
    } else {
        munmap(block, bytes);
    }
}

}  // namespace cavity
