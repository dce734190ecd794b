#include "cavity/cuda/gpu.test.h"

#include <atomic>

#ifdef CAVITY_CUDA
#include "cavity/cuda/runtime.cuda.h"
#endif

namespace cavity::cuda {
namespace {

TEST(ShareOut, VisitsEveryPieceOnce) {
    for (const Device device : {Device::cpu, Device::cuda}) {
        std::vector<std::atomic<int>> visits(100);
        share_out(device, 2, visits.size(), 7, [&](size_t begin, size_t end) {
            EXPECT_EQ(begin % 7, 0);
            for (size_t i = begin; i < end; ++i) ++visits[i];
        });
        for (const std::atomic<int>& count : visits) EXPECT_EQ(count, 1);
    }
}

TEST(ShareOut, ThrowsWhatAPieceThrew) {
    const auto body = [](size_t begin, size_t) {
        if (begin == 5) throw InputError("the sixth piece");
    };
    EXPECT_REFUSED(share_out(Device::cuda, 2, 100, 1, body), "the sixth piece");
}

#ifdef CAVITY_CUDA
TEST_F(OnGpu, MoreThanItsMemoryIsRefused) {
    DeviceArray<std::byte> array;
    EXPECT_REFUSED(array.reserve(2 * gpu_properties().totalGlobalMem), "more of the GPU's memory");
    EXPECT_NE(array.reserve(100), nullptr);
}
#endif

}  // namespace
}  // namespace cavity::cuda
