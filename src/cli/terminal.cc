#include "cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>

namespace cavity::cli {

namespace {

constexpr std::string_view kWipeLine = "\r\033[K";

std::atomic<bool> progress_is_on_screen = false;

std::string clock_text(double seconds) {
    const auto whole = static_cast<uint64_t>(std::ceil(std::min(seconds, 1e9)));
    if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

size_t terminal_width() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Shows only the parts that fit the width whole, since a truncated number would mislead.
std::string describe_progress(const Progress& progress, double rate, size_t width) {
    constexpr size_t kBarWidth = 12;
    constexpr size_t kLeastWidthWithBar = 70;
    const bool is_bounded = progress.total > 0 && std::isfinite(progress.total);
    std::string text;
    const auto add = [&](const std::string& part) {
        const bool fits = text.size() + part.size() <= width;
        if (fits) text += part;
        return fits;
    };
    if (is_bounded && width >= kLeastWidthWithBar) {
        const auto filled =
            static_cast<size_t>(kBarWidth * std::clamp(progress.done / progress.total, 0.0, 1.0));
        add(fmt::format("[{:<{}}] ", std::string(filled, '#'), kBarWidth));
    }
    const std::string total = is_bounded ? fmt::format("/{:.0f}", progress.total) : "";
    if (!add(fmt::format("{:.0f}{} {}", progress.done, total, progress.unit))) return text;
    if (rate > 0) add(rate < 100 ? fmt::format(", {:.3g}/s", rate) : fmt::format(", {:.0f}/s", rate));
    if (rate > 0 && is_bounded)
        add(fmt::format(", {} left", clock_text(std::max(0.0, progress.total - progress.done) / rate)));
    if (!progress.detail.empty()) add(fmt::format(", {}", progress.detail));
    return text;
}

}  // namespace

void wipe_progress() {
    if (!progress_is_on_screen.exchange(false)) return;
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kWipeLine.data(), kWipeLine.size());
}

void print_message(std::string_view message) {
    wipe_progress();
    std::fprintf(stderr, "cavity: %.*s\n", static_cast<int>(message.size()), message.data());
}

ProgressLine::~ProgressLine() {
    wipe_progress();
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
        progress_is_on_screen = true;
        fmt::print(stderr, "{}{}", kWipeLine, describe_progress(progress, rate, terminal_width() - 1));
    };
}

}  // namespace cavity::cli
