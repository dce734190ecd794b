#include "cavity/codes/trellis/llr_gain.h"

#include <array>
#include <cmath>

#include "cavity/codes/trellis/turbo_transfer.h"

namespace cavity {

double waterfall_gain(std::span<const float> llrs) {
    constexpr float kTarget = 0.48F;  // A little high: too much trust costs less than too little.
    constexpr size_t kSample = 1024;
    std::array<float, kSample> sample;
    if (llrs.size() > kSample) {
        // The golden ratio's multiples fall in step with no pattern of puncturing or modulation.
        for (uint32_t i = 0; i < kSample; ++i)
            sample[i] = llrs[(uint64_t{i * 0x9e3779b9U} * llrs.size()) >> 32];
        llrs = sample;
    }
    std::array<int16_t, kSample> unused;
    const auto strength = [&](double gain) { return quantise_llrs(llrs, gain, unused.data()); };

    double step = 0x1p240;
    const float lowest = strength(1 / step), highest = strength(step);
    if (lowest == highest) return 1;
    // Zeros and infinities ignore the gain. Where they put the target out of reach, keep the rest in range.
    const float margin = (highest - lowest) / 8;
    const float target = std::fmin(std::fmax(kTarget, lowest + margin), highest - margin);
    double gain = 1;
    while (step > 1.05) {
        step = std::sqrt(step);
        gain = strength(gain) < target ? gain * step : gain / step;
    }
    return gain;
}

}  // namespace cavity
