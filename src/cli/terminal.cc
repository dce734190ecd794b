#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace cavity::cli {

namespace {

constexpr const char* kWipeLine = "\r\033[K";

std::string clock_text(double seconds) {
    const auto whole = static_cast<uint64_t>(std::ceil(std::min(seconds, 1e9)));
    if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

size_t terminal_width() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string describe_progress(const Progress& progress, double rate) {
    constexpr size_t kBarWidth = 12;
    const bool is_bounded = progress.total > 0 && std::isfinite(progress.total);
    std::string text;
    if (is_bounded) {
        const auto filled =
            static_cast<size_t>(kBarWidth * std::clamp(progress.done / progress.total, 0.0, 1.0));
        text = fmt::format("[{:<{}}] ", std::string(filled, '#'), kBarWidth);
    }
    text += fmt::format("{:.0f}", progress.done);
    if (is_bounded) text += fmt::format("/{:.0f}", progress.total);
    text += fmt::format(" {}", progress.unit);
    if (rate > 0) text += rate < 100 ? fmt::format(", {:.3g}/s", rate) : fmt::format(", {:.0f}/s", rate);
    if (rate > 0 && is_bounded)
        text += fmt::format(", {} left", clock_text(std::max(0.0, progress.total - progress.done) / rate));
    if (!progress.detail.empty()) text += fmt::format(", {}", progress.detail);
    return text;
}

}  // namespace

void print_message(std::string_view message) {
    std::fprintf(stderr, "cavity: %.*s\n", static_cast<int>(message.size()), message.data());
}

ProgressLine::~ProgressLine() {
    if (!unit_.empty()) std::fputs(kWipeLine, stderr);
}

ProgressCallback ProgressLine::callback() {
    if (isatty(STDERR_FILENO) == 0) return {};
    return [this](const Progress& progress) {
        if (progress.unit != unit_ || progress.done < last_done_) {
            unit_ = progress.unit;
            first_done_ = progress.done;
            since_first_ = {};
        }
        last_done_ = progress.done;
        const double rate = (progress.done - first_done_) / std::max(since_first_.seconds(), 1e-9);
        fmt::print(stderr, "{}{}", kWipeLine,
                   describe_progress(progress, rate).substr(0, terminal_width() - 1));
    };
}

}  // namespace cavity::cli
