#pragma once

#include "cavity/base/buffer.h"
#include "cavity/codes/analysis/density.h"

namespace cavity::codes {

/// The tables behind `Density`.
struct DensityGrid {
    static constexpr size_t kBins = Density::kBins;
    static constexpr size_t kBlock = 8;
    /// A check's output is at most ln 2 below its smaller input.
    static constexpr size_t kMostDrop = static_cast<size_t>(0.6932 / Density::kStep) + 1;

    /// For the inputs i in a block and j in [block, end), the shares of the pair (i, j >= i) that land `bins`
    /// below i.
    struct Drop {
        size_t block, end, bins;
    };

    static const DensityGrid& get();

    /// The mass at +-i is s[i] to_mass[i].
    alignas(64) std::array<double, kBins> to_mass, from_mass, information;
    std::vector<Drop> drops;
    Buffer<double> shares;  ///< `kBlock` for each j of each drop; halved where i = j.
};

}  // namespace cavity::codes
