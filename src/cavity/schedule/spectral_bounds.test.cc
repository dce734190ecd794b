#include "cavity/schedule/spectral_bounds.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "cavity/base/philox.h"

namespace cavity::schedule {
namespace {

struct Arc {
    size_t row, column;
    double weight;
};

SpectralBounds bounds_of(size_t size, const std::vector<Arc>& arcs, const SpectralSearch& search = {}) {
    const auto multiply = [&](std::span<const double> x, std::span<double> y) {
        std::ranges::fill(y, 0);
        for (const auto [row, column, weight] : arcs) y[row] += weight * x[column];
    };
    return bound_spectral_radius(size, multiply, search);
}

void expect_encloses(SpectralBounds bounds, double radius, double width) {
    EXPECT_LE(bounds.lower, radius);
    EXPECT_GE(bounds.upper, radius);
    EXPECT_LE(bounds.upper - bounds.lower, width);
}

TEST(SpectralBounds, PeriodicMatrix) {
    expect_encloses(bounds_of(3, {{0, 1, 1}, {1, 2, 2}, {2, 0, 4}}), 2, 1e-5);
}

TEST(SpectralBounds, NilpotentAndEmptyMatrices) {
    std::vector<Arc> chain(50);
    for (size_t i = 0; i < 50; ++i) chain[i] = {i, i + 1, 1e6};
    expect_encloses(bounds_of(51, chain), 0, 1e-150);
    expect_encloses(bounds_of(4, {}), 0, 1e-150);
    expect_encloses(bounds_of(0, {}), 0, 0);
}

TEST(SpectralBounds, TellsAlmostOneFromOne) {
    for (const double radius : {1 - 1e-9, 1 + 1e-9}) {
        const auto bounds = bounds_of(2, {{0, 1, 4 * radius}, {1, 0, radius / 4}}, {.threshold = 1});
        expect_encloses(bounds, radius, 1e-6);
        EXPECT_EQ(bounds.upper < 1, radius < 1);
        EXPECT_EQ(bounds.lower > 1, radius > 1);
    }
}

TEST(SpectralBounds, AShortSearchIsWideButRightAndAStartHelps) {
    constexpr size_t kNodes = 200;
    const double angle = std::numbers::pi / (kNodes + 1);
    std::vector<Arc> path;
    std::vector<double> perron;
    for (size_t i = 0; i + 1 < kNodes; ++i) path.insert(path.end(), {{i, i + 1, 1}, {i + 1, i, 1}});
    for (size_t i = 1; i <= kNodes; ++i) perron.push_back(std::sin(angle * i));
    expect_encloses(bounds_of(kNodes, path, {.max_products = 3}), 2 * std::cos(angle), 1.1);
    expect_encloses(bounds_of(kNodes, path, {.max_products = 1, .start = perron}), 2 * std::cos(angle),
                    1e-10);
}

// Cycles of known radius, joined one way only, with nodes on no cycle before and after them.
TEST(SpectralBounds, ReducibleMatrices) {
    for (uint64_t seed = 0; seed < 50; ++seed) {
        SCOPED_TRACE(seed);
        RandomStream random(seed, 0);
        std::vector<Arc> arcs;
        const uint32_t fastest = random.below(5);
        size_t size = 1;
        for (uint32_t block = 0; block < 5; ++block) {
            const size_t length = 1 + random.below(4);
            const double radius = block == fastest ? 1.5 : 1.3 * random.uniform();
            for (size_t i = 0; i < length; ++i) arcs.push_back({size + i, size + (i + 1) % length, radius});
            if (random.below(3) > 0) arcs.push_back({size, random.below(size), 3 * random.uniform()});
            size += length;
        }
        arcs.push_back({size, random.below(size), 2});
        expect_encloses(bounds_of(size + 1, arcs), 1.5, 1e-5);
    }
}

}  // namespace
}  // namespace cavity::schedule
