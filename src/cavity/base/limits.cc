#include "cavity/base/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fstream>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"

namespace cavity {

namespace {
constexpr std::array<std::string_view, 7> kByteUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
}

size_t address_space_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_AS, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? SIZE_MAX : limit.rlim_cur;
}

size_t usable_memory() {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return size_t{1} << 24;  // Keeps fuzzing fast, and exposes any large allocation that is not checked.
#endif
    static const size_t machine = [] {
        size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
        size_t container = 0;
        if (std::ifstream("/sys/fs/cgroup/memory.max") >> container) bytes = std::min(bytes, container);
        return bytes;
    }();
    return std::min(machine, address_space_limit());
}

void check_state_count(size_t states) {
    constexpr const char* kMessage = "a variable needs 1 to {} states, but got {}";
    if (states == 0) fail(kMessage, kMaxStates, states);
    if (states > kMaxStates) fail<LimitError>(kMessage, kMaxStates, states);
}

void require_memory(double bytes, std::string_view what, size_t limit) {
    constexpr double kAlwaysAtHand = 1 << 20;
    if (limit == 0 && bytes <= kAlwaysAtHand) return;
    const size_t allowed = limit != 0 ? limit : usable_memory();
    if (bytes <= allowed) return;
    fail<LimitError>("{} needs {} of memory, but {} is {}", what, format_bytes(bytes),
                     limit != 0 ? "the memory limit" : "all that this process may use",
                     format_bytes(allowed));
}

std::string format_bytes(double bytes) {
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < kByteUnits.size(); ++unit) bytes /= 1024;
    return fmt::format("{:.3g} {}", bytes, kByteUnits[unit]);
}

size_t parse_bytes(std::string_view text) {
    double number = 0;
    const char* end = text.data() + text.size();
    const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    const std::string_view suffix = trim({rest, end});
    for (size_t unit = 0; unit < kByteUnits.size(); ++unit) {
        const std::string letter(kByteUnits[unit].substr(0, 1));
        const bool matches = suffix.empty() || equal_ignoring_case(suffix, kByteUnits[unit]) ||
                             equal_ignoring_case(suffix, letter) || equal_ignoring_case(suffix, letter + "B");
        const double bytes = std::ldexp(number, 10 * static_cast<int>(unit));
        if (matches && bytes >= 1 && bytes < 0x1p63) return static_cast<size_t>(bytes);
    }
    fail("expected a size such as 512M or 4G, but got '{}'", text);
}

}  // namespace cavity
