#include "cavity/loopy/routes.h"

#include <algorithm>

namespace cavity::loopy {

Address* Route::write(Address* route, std::array<Address, kBlockWidth> addresses, size_t lanes,
                      bool allows_runs) {
    constexpr int kMostRuns = 6;  // Beyond this a gather is quicker.
    const auto starts_run = [&](size_t lane) { return addresses[lane] != addresses[lane - 1] + 1; };
    int runs = 1;
    for (size_t lane = 1; lane < lanes; ++lane) runs += starts_run(lane) ? 1 : 0;
    if (!allows_runs || runs > kMostRuns) {
        std::fill(addresses.begin() + lanes, addresses.end(), addresses[0]);
        return std::ranges::copy(addresses, route).out;
    }
    *route++ = -runs;
    for (Address lane = 0; runs > 0; ++lane) {
        if (lane > 0 && !starts_run(lane)) continue;
        *route++ = addresses[lane] - lane;
        *route++ = lane;
        --runs;
    }
    return route;
}

Address Route::address(size_t lane) const {
    if (!is_runs()) return data_[lane];
    size_t run = run_count() - 1;
    while (run_first_lane(run) > lane) --run;
    return run_base(run) + static_cast<Address>(lane);
}

}  // namespace cavity::loopy
