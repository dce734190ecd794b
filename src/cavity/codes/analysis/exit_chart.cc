#include "cavity/codes/analysis/exit_chart.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/codes/analysis/capacity.h"

namespace cavity {

using namespace codes;

void ExitOptions::check() const {
    require_memoryless(channel);
    if (is_binary(channel) ? !p || ebn0 : !ebn0 || p) {
        fail("a chart for the channel {} needs its noise as {}", name_of(channel),
             is_binary(channel) ? "p, and not ebn0" : "ebn0; p is for bsc and bec");
    }
    [[maybe_unused]] const Channel refuses_bad_levels(channel, Modulation::bpsk, level(), 1);
    if (points < 2 || points > 1001) fail("points must be from 2 to 1001, not {}", points);
    if (max_iter < 1 || max_iter > 10000) fail("max_iter must be from 1 to 10000, not {}", max_iter);
}

void Trajectory::add(double extrinsic) {
    steps.push_back({steps.empty() ? 0 : steps.back().extrinsic, std::clamp(extrinsic, 0.0, 1.0)});
}

}  // namespace cavity
