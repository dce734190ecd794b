#include "cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace cavity::cli {

namespace {
constexpr const char* kWipeLine = "\r\033[K";
}

void print_message(std::string_view message) {
    std::fprintf(stderr, "cavity: %.*s\n", static_cast<int>(message.size()), message.data());
}

ProgressLine::~ProgressLine() {
    if (shown_) std::fputs(kWipeLine, stderr);
}

ProgressCallback ProgressLine::callback() {
    if (isatty(STDERR_FILENO) == 0) return {};
    return [this](const Progress& progress) {
        shown_ = true;
        const std::string total = progress.total > 0 ? fmt::format(" of {:.0f}", progress.total) : "";
        fmt::print(stderr, "{}{:.0f}{} {}", kWipeLine, progress.done, total, progress.unit);
    };
}

}  // namespace cavity::cli
