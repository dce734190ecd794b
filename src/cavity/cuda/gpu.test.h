#pragma once

#include "cavity/base/testing.test.h"
#include "cavity/cuda/gpu.h"

namespace cavity::cuda {

/// The fixture of the tests that need a GPU. They skip, visibly, where there is none.
class OnGpu : public testing::Test {
  protected:
    void SetUp() override {
        try {
            RecordProperty("gpu", gpu_name());
        } catch (const InputError& cause) {
            GTEST_SKIP() << cause.what();
        }
    }
};

template <typename Options>
Options on_gpu(Options options) {
    options.device = Device::cuda;
    return options;
}

}  // namespace cavity::cuda
