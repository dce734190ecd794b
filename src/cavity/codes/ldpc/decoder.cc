#include "cavity/codes/ldpc/decoder.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/codes/ldpc/numbers.h"
#include "cavity/codes/ldpc/propagator.h"

namespace cavity {

namespace {

/// Min-sum's correction where the user gives none, in nats.
constexpr float kUsualOffset = 0.5F;

/// With fewer message bits, a frame says too little of its LLRs' scale for int8 to match sum-product.
constexpr size_t kLeastInt8Message = 64;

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
    // Min-sum overstates less on small checks, and codes of low rate are made of those.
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
            .early_stop = options.early_stop,
            .calibrated = rule.type == LlrType::int8                  ? Calibrated::all
                          : method == automatic && !options.precision ? Calibrated::failed
                                                                      : Calibrated::none};
}

/// Runs int8, float32, or int8 and then float32 on the frames that saturation may have trapped.
class LdpcDecoder final : public FrameDecoder {
  public:
    LdpcDecoder(const DecodingGraph& graph, const DecodingOptions& options)
        : k_(graph.information.size()), n_(graph.n), settings_(choose_ldpc_settings(graph, options)) {
        if (settings_.rule.type == LlrType::int8) narrow_.emplace(graph, settings_);
        if (options.precision == LlrType::int8) return;
        LdpcSettings wide = settings_;
        wide.rule.type = LlrType::float32;
        wide_.emplace(graph, wide);
    }

    std::string description() const override {
        const LdpcRule& rule = settings_.rule;
        std::string name = narrow_ ? "min-star" : "sum-product";
        if (rule.check_rule == CheckRule::min_sum) {
            name = "min-sum";
            if (rule.scaling != 1) name += fmt::format(", scaling {}", rule.scaling);
            if (rule.offset != 0) name += fmt::format(", offset {}", rule.offset);
            if (rule.small_check_offset != rule.offset)
                name += fmt::format(" ({} on small checks)", rule.small_check_offset);
        }
        return fmt::format("{} {}, {}{}, {} iterations{}", name_of(rule.schedule), name, name_of(rule.type),
                           narrow_ && wide_ ? " then float32" : "", settings_.max_iter,
                           settings_.early_stop ? "" : " without early stopping");
    }

    size_t full_batch() const override { return narrow_ ? narrow_->full_batch() : wide_->full_batch(); }

    bool refuses_nan() const override { return true; }

    void decode(std::span<const float> llrs, const DecodedFrames& out) override {
        const size_t count = llrs.size() / n_;
        if (llrs.size() % n_ != 0) fail("expected {} LLRs a frame, but got {} in all", n_, llrs.size());
        if (out.bits.size() != count * k_ || out.valid.size() != count || out.iterations.size() != count ||
            (!out.llrs.empty() && out.llrs.size() != count * k_)) {
            fail("the results need room for {} frames of {} bits", count, k_);
        }
        Support frames(count);
        std::iota(frames.begin(), frames.end(), 0);
        if (narrow_ && !frames.empty()) frames = narrow_->decode(llrs, frames, out);
        if (wide_ && !frames.empty()) wide_->decode(llrs, frames, out);
    }

  private:
    size_t k_, n_;
    LdpcSettings settings_;
    std::optional<LdpcPropagator<int8_t>> narrow_;
    std::optional<LdpcPropagator<float>> wide_;
};

}  // namespace

std::unique_ptr<FrameDecoder> make_ldpc_decoder(const DecodingGraph& graph, const DecodingOptions& options) {
    return std::make_unique<LdpcDecoder>(graph, options);
}

}  // namespace cavity
