#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <filesystem>
#include <string>

#include "cavity/base/error.h"

/// Skips the test, visibly, where the folder of real inputs is absent.
#define REQUIRE_SHARED_DATA()                              \
    if (!std::filesystem::exists(cavity::shared_data(""))) \
    GTEST_SKIP() << "no ../shared/data beside the project"

/// Expects an `InputError` whose message contains `text`.
#define EXPECT_REFUSED(statement, text) \
    EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<cavity::InputError>(testing::HasSubstr(text)))

namespace cavity {

inline std::string shared_data(const std::string& path) {
    return CAVITY_SOURCE_DIR "/../shared/data/" + path;
}

/// Runs `test` once for each vector target that was compiled and that this processor has.
template <typename Test>
void on_every_target(const Test& test) {
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        SCOPED_TRACE(hwy::TargetName(target));
        hwy::SetSupportedTargetsForTest(target);
        test();
    }
    hwy::SetSupportedTargetsForTest(0);
}

}  // namespace cavity
