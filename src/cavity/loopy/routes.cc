#include "cavity/loopy/routes.h"

namespace cavity {

void Route::append(Buffer<Address>& routes, std::span<const Address> addresses, bool allows_runs) {
    constexpr int kMostRuns = 6;  // Beyond this a gather is quicker.
    const auto starts_run = [&](size_t lane) {
        return lane == 0 || addresses[lane] != addresses[lane - 1] + 1;
    };
    int runs = 0;
    for (size_t lane = 0; lane < addresses.size(); ++lane) runs += starts_run(lane) ? 1 : 0;
    if (!allows_runs || runs > kMostRuns) {
        for (size_t lane = 0; lane < kBlockWidth; ++lane)
            routes.push_back(addresses[lane < addresses.size() ? lane : 0]);
        return;
    }
    routes.push_back(-runs);
    for (Address lane = 0; runs > 0; ++lane) {
        if (!starts_run(lane)) continue;
        routes.push_back(addresses[lane] - lane);
        routes.push_back(lane);
        --runs;
    }
}

Address Route::address(size_t lane) const {
    if (!is_runs()) return data_[lane];
    size_t run = run_count() - 1;
    while (run_first_lane(run) > lane) --run;
    return run_base(run) + static_cast<Address>(lane);
}

}  // namespace cavity
