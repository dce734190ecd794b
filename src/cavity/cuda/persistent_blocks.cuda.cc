#include "cavity/cuda/persistent_blocks.cuda.h"

#include <utility>

#include "cavity/base/buffer.h"

namespace cavity::cuda {

namespace {

/// A word for each thread of a warp.
constexpr size_t kRoomAlignment = 4 * size_t{kWarpSize};
/// This much is left for the variables that a kernel declares.
constexpr size_t kStaticSharedBytes = 512;
/// Every host thread has its own blocks, so each may use only this fraction of the card's memory.
constexpr size_t kSharesOfMemory = 128;
/// A block's lanes idle while its last problems finish. Streams that run together therefore divide the card,
/// and keep their blocks for longer. With more shares than this, a share could be left running alone.
constexpr size_t kMostSharesOfCard = 6;

size_t shared_limit(size_t blocks_per_processor) {
    const cudaDeviceProp& card = gpu_properties();
    return card.sharedMemPerMultiprocessor / blocks_per_processor - card.reservedSharedMemPerBlock -
           kStaticSharedBytes;
}

}  // namespace

void PersistentBlocks::make_way_for_more_blocks(size_t needed) {
    constexpr size_t kMostBlocks = 4, kPadding = 4 * kRoomAlignment;
    while (blocks_per_processor_ < kMostBlocks &&
           needed + kPadding <= shared_limit(blocks_per_processor_ + 1))
        ++blocks_per_processor_;
}

Room PersistentBlocks::place_if_shared(size_t bytes) {
    const size_t end = round_up(shared_bytes_ + bytes, kRoomAlignment);
    return end <= shared_limit(blocks_per_processor_) ? Room{std::exchange(shared_bytes_, end), true}
                                                      : Room{};
}

Room PersistentBlocks::place(size_t bytes) {
    if (const Room room = place_if_shared(bytes); room.is_shared) return room;
    return {std::exchange(global_bytes_, round_up(global_bytes_ + bytes, kRoomAlignment)), false};
}

void PersistentBlocks::fit(const void* kernel, uint32_t threads) {
    const cudaDeviceProp& card = gpu_properties();
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_limit(1)));
    int per_processor = 0;
    check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, kernel, threads, shared_bytes_));
    const size_t affordable = card.totalGlobalMem / kSharesOfMemory / (global_bytes_ + 1);
    most_blocks_ =
        std::max<size_t>(1, std::min<size_t>(affordable, per_processor * card.multiProcessorCount));
    threads_ = threads;
    global_.reserve(most_blocks_ * global_bytes_);
}

PersistentBlocks::Launch PersistentBlocks::prepare(size_t useful) {
    const size_t shares = std::clamp<size_t>(Stream::waiting_count(), 1, kMostSharesOfCard);
    const auto blocks = static_cast<uint32_t>(std::min(useful, (most_blocks_ + shares - 1) / shares));
    return {{blocks, threads_, shared_bytes_}, {global_.data(), global_bytes_}};
}

}  // namespace cavity::cuda
