#include "cavity/base/normals.h"

#include <cmath>
#include <numbers>

#include "cavity/base/philox.h"

namespace cavity {

void draw_gaussians(uint64_t seed, uint64_t stream, std::span<double> values) {
    RandomStream random(seed, stream);
    for (double& value : values) {
        const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
        value = radius * std::cos(2 * std::numbers::pi * random.uniform());
    }
}

}  // namespace cavity
