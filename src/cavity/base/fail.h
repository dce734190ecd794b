#pragma once

#include <fmt/format.h>

#include <utility>

#include "cavity/base/error.h"

namespace cavity {

/// Throws `Error` with a formatted message. For sources only: it brings in fmt.
template <typename Error = InputError, typename... Args>
[[noreturn, gnu::cold]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cavity
