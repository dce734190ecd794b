#include "cavity/codes/ldpc/decoder.h"

#include <fmt/format.h>

#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/codes/ldpc/gpu/gpu_passer.h"
#include "cavity/codes/ldpc/numbers.h"
#include "cavity/codes/ldpc/propagator.h"
#include "cavity/cuda/gpu.h"

namespace cavity::codes {

namespace {

/// Min-sum's correction where the user gives none, in nats.
constexpr float kUsualOffset = 0.5F;

/// Codes with fewer message bits default to floats: a frame has too few LLRs to estimate its gain.
constexpr size_t kLeastInt8Message = 64;

/// In a frame of lower `sensitivity`, most LLRs are below one int8 step or beyond int8's range. At rates near
/// 1 that holds for ordinary Gaussian noise too, so `make_ldpc_decoder` lowers the limit there.
constexpr double kLeastInt8Sensitivity = 0.08;

/// Correctly scaled frames that fail have a waterfall gain in this range, unless they are hopeless.
constexpr IdleGains kIdleLdpcGains = {1 / 1.5, 1.6};

/// From this size on, in nats, sum-product is nearly min-sum.
constexpr double kMinSumSize = 32;

std::string describe_ldpc_settings(const LdpcSettings& settings, bool widens) {
    const LdpcRule& rule = settings.rule;
    std::string name = rule.type == LlrType::int8 ? "min-star" : "sum-product";
    if (rule.check_rule == CheckRule::min_sum) {
        name = "min-sum";
        if (rule.scaling != 1) name += fmt::format(", scaling {}", rule.scaling);
        if (rule.offset != 0) name += fmt::format(", offset {}", rule.offset);
        if (rule.small_check_offset != rule.offset)
            name += fmt::format(" ({} on small checks)", rule.small_check_offset);
    }
    return fmt::format("{} {}, {}{}, {} iterations{}", name_of(rule.schedule), name, name_of(rule.type),
                       widens ? " then float32" : "", settings.max_iter,
                       settings.early_stop ? "" : " without early stopping");
}

std::unique_ptr<MessagePasser> make_passer(Device device, const DecodingGraph& graph,
                                           const LdpcSettings& settings) {
    cuda::require_device(device);
    if constexpr (cuda::kHasCuda) {
        if (device == Device::cuda) return make_gpu_passer(graph, settings);
    }
    if (settings.rule.type == LlrType::int8) return std::make_unique<LdpcPropagator<int8_t>>(graph, settings);
    return std::make_unique<LdpcPropagator<float>>(graph, settings);
}

}  // namespace

LdpcSettings choose_ldpc_settings(const DecodingGraph& graph, const DecodingOptions& options) {
    using enum DecodingMethod;
    options.check();
    const DecodingMethod method = options.method;
    if (method != automatic && method != sum_product && method != min_sum) {
        fail("an LDPC code's methods are auto, sum-product and min-sum, not {}", name_of(method));
    }
    const bool corrected = options.scaling || options.offset;
    if (corrected && method != min_sum)
        fail("scaling and offset need the method min-sum, not {}", name_of(method));

    const bool wide =
        method == sum_product || (method == automatic && graph.information.size() < kLeastInt8Message);
    LdpcRule rule{
        .type = options.precision.value_or(wide ? LlrType::float32 : LlrType::int8),
        .check_rule = method == min_sum ? CheckRule::min_sum : CheckRule::sum_product,
        .schedule = options.schedule.value_or(SweepSchedule::layered),
        .scaling = static_cast<float>(options.scaling.value_or(1)),
        .offset = static_cast<float>(std::min(options.offset.value_or(corrected ? 0 : kUsualOffset), 1e30))};
    // Min-sum overestimates less on checks of low degree, which make up codes of low rate.
    rule.small_check_offset = corrected ? rule.offset : rule.offset / 2;
    rule.steps_per_nat = kUsualSteps;
    if (method == min_sum && rule.offset > 0) {
        const float whole = std::ceil(rule.offset * kLeastOffsetSteps) / rule.offset;
        if (whole <= kMostOffsetSteps) {
            rule.steps_per_nat = whole;
        } else if (rule.type == LlrType::int8) {
            if (options.precision)
                fail("an offset in int8 must be 0 or at least {}, not {}", 1 / kMostOffsetSteps, rule.offset);
            rule.type = LlrType::float32;
        }
    }
    return {.rule = rule,
            .max_iter = options.max_iter.value_or(rule.schedule == SweepSchedule::layered ? 50 : 100),
            .early_stop = options.early_stop};
}

std::unique_ptr<FrameDecoder> make_ldpc_decoder(const DecodingGraph& graph, const DecodingOptions& options) {
    LdpcSettings settings = choose_ldpc_settings(graph, options);
    const bool narrow = settings.rule.type == LlrType::int8, wide = options.precision != LlrType::int8;
    const bool is_default = options.method == DecodingMethod::automatic && !options.precision;
    const double rate = static_cast<double>(graph.information.size()) / graph.n;
    IterativeDecoderParts parts{.description = describe_ldpc_settings(settings, narrow && wide),
                                .k = graph.information.size(),
                                .n = graph.n,
                                .repeats = graph.repeats,
                                .idle_gains = narrow || is_default ? kIdleLdpcGains : IdleGains(),
                                .least_sensitivity = std::min(kLeastInt8Sensitivity, (1 - rate) / 2),
                                .overstated_size = kMinSumSize};
    if (narrow) parts.narrow = make_passer(options.device, graph, settings);
    settings.rule.type = LlrType::float32;
    // The few frames that integers leave to floats finish on the processor, so both devices give one result.
    if (wide) parts.wide = make_passer(narrow ? Device::cpu : options.device, graph, settings);
    return make_iterative_decoder(std::move(parts));
}

}  // namespace cavity::codes
