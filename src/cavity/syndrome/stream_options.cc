#include "cavity/syndrome/stream_options.h"

#include "cavity/base/fail.h"

namespace cavity {

void StreamOptions::check() const {
    if (window == 0U) fail("window must be at least 1 round");
    if (commit == 0U) fail("commit must be at least 1 round");
    if (round_size == 0U) fail("round_size must be at least 1 detector");
    if (window && commit > window) fail("commit, {} rounds, exceeds the window of {}", *commit, *window);
    if (round_size && !rounds.empty()) fail("give either rounds or round_size, but not both");
}

}  // namespace cavity
