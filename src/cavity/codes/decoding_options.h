#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "cavity/base/device.h"
#include "cavity/parity/sweep_options.h"

namespace cavity {

/// `sum_product` and `min_sum` are for LDPC codes, and the last three for trellis codes.
enum class DecodingMethod : unsigned char { automatic, sum_product, min_sum, log_map, max_log_map, viterbi };
constexpr std::array<const char*, 6> names_of(DecodingMethod) {
    return {"auto", "sum-product", "min-sum", "log-map", "max-log-map", "viterbi"};
}

/// The code chooses a value for each unset option. Setting one that the method does not use is an error.
struct DecodingOptions {
    DecodingMethod method = DecodingMethod::automatic;
    std::optional<SweepSchedule> schedule;
    std::optional<uint32_t> max_iter;
    std::optional<double> scaling;
    std::optional<double> offset;
    bool early_stop = true;
    std::optional<LlrType> precision;
    Device device = Device::cpu;

    void describe(auto&& visit) {
        visit("method", method, "Decoder");
        visit("schedule", schedule, "Order of an LDPC code's checks");
        visit("max_iter", max_iter, "Most iterations");
        visit("scaling", scaling, "Factor on min-sum's messages, or on max-log-MAP's extrinsic LLRs");
        visit("offset", offset, "Subtracted from the size of min-sum's messages");
        visit("early_stop", early_stop, "Stop a frame as soon as it is decoded");
        visit("precision", precision, "Type of an LDPC decoder's messages");
        visit("device", device, "Where an LDPC code's sweeps run (cpu)");
    }
    void check() const;
};

}  // namespace cavity
