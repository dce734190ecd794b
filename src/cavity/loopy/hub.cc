#include "cavity/loopy/hub.h"

#include <algorithm>
#include "cavity/loopy/routes.h"

namespace cavity::loopy {

HubLanes::HubLanes(const PackedArray& hub_priors, size_t address, std::span<const double> heard, bool whole)
    : priors(hub_priors.precision(), heard.size(), kBlockWidth) {
    const size_t states = heard.size() / kBlockWidth;
    const Scale scale = scale_of(priors.precision());
    std::vector<double> row(states), others(heard.size());
    hub_priors.read(address, row);
    for (size_t x = 0; x < states; ++x) {
        const size_t first = x * kBlockWidth;
        double before = rescale(row[x], scale, Scale::log), after = 0;
        for (size_t i = first; i < first + kBlockWidth; before += heard[i++]) others[i] = before;
        for (size_t i = first + kBlockWidth; i-- > first; after += heard[i]) others[i] += after;
        if (whole) others[first] = before;
    }
    for (size_t lane = kBlockWidth; lane-- > 0;) {
        for (size_t x = 0; x < states; ++x) row[x] = others[x * kBlockWidth + lane];
        log_divisor = std::ranges::max(row);
        for (double& entry : row) entry = rescale(entry - log_divisor, Scale::log, scale);
        priors.write(lane, row);
    }
}

}  // namespace cavity::loopy
