#include "cavity/codes/analysis/turbo_exit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cavity/base/philox.h"
#include "cavity/codes/analysis/capacity.h"
#include "cavity/codes/analysis/measured_information.h"
#include "cavity/codes/batch.h"
#include "cavity/codes/trellis/convolutional.h"
#include "cavity/codes/trellis/turbo_lanes.h"

namespace cavity::codes {

namespace {

/// A constituent decoder's transfer function, by Monte Carlo on the all-zero word.
///
/// Each input takes the evenly spaced quantiles of its LLRs, in an order that is random but fixed. That
/// removes most of the sampling noise, and makes the result a smooth function of the channel.
class ConstituentTransfer {
  public:
    explicit ConstituentTransfer(const TurboCode& code)
        : code_(code.constituent(), kSamples / kFrames, false),
          decoder_(code_.decoder({.method = DecodingMethod::log_map})),
          systematic_(kSamples),
          llrs_(2 * kSamples) {
        decoded_.resize(kFrames, code_.k(), true);
        RandomStream random(0, 0);
        for (std::vector<uint32_t>& order : orders_) {
            order.resize(kSamples);
            std::iota(order.begin(), order.end(), 0);
            random.shuffle(order);
        }
    }

    void set_channel(const NoisyChannel& channel) {
        kind_ = channel.kind;
        const std::vector<float> values = quantiles(channel);
        for (size_t i = 0; i < kSamples; ++i) {
            systematic_[i] = values[orders_[0][i]];
            llrs_[2 * i + 1] = values[orders_[1][i]];
        }
    }

    double extrinsic(double a_priori) {
        const std::vector<float> priors = quantiles(a_priori_channel(kind_, a_priori));
        for (size_t i = 0; i < kSamples; ++i) llrs_[2 * i] = systematic_[i] + priors[orders_[2][i]];
        decoder_->decode(llrs_, decoded_.rows(0, kFrames));
        for (size_t i = 0; i < kSamples; ++i) decoded_.llrs[i] -= llrs_[2 * i];
        return claimed_information(decoded_.llrs);
    }

  private:
    static constexpr size_t kSamples = size_t{1} << 18, kFrames = 16;

    static std::vector<float> quantiles(const NoisyChannel& channel) {
        std::vector<float> values;
        double reached = 0;
        for (const auto [magnitude, mass] : llr_magnitudes(channel)) {
            for (const double llr : {-magnitude, magnitude}) {
                reached += mass / (1 + std::exp(-llr));
                values.resize(std::lround(reached * kSamples),
                              static_cast<float>(std::clamp(llr, -40.0, 40.0)));
            }
        }
        return values;
    }

    ConvolutionalCode code_;
    std::unique_ptr<FrameDecoder> decoder_;
    ChannelKind kind_ = ChannelKind::awgn;
    std::array<std::vector<uint32_t>, 3> orders_;
    std::vector<float> systematic_, llrs_;
    DecodedBatch decoded_;
};

/// The tunnel is tested at this many points, whichever are plotted. Beyond them it only widens, until both
/// curves end at 1.
constexpr size_t kTunnelPoints = 19;
constexpr double kTunnelStep = 0.05;

/// The two curves mirror each other, so the tunnel's height is that of one above the diagonal.
std::array<double, kTunnelPoints> tunnel_heights(ConstituentTransfer& transfer, ProgressReporter& reporter) {
    std::array<double, kTunnelPoints> heights;
    for (size_t i = 0; i < kTunnelPoints; ++i) {
        heights[i] = transfer.extrinsic(i * kTunnelStep) - i * kTunnelStep;
        reporter.report({"points", i + 1.0, kTunnelPoints});
    }
    return heights;
}

Trajectory turbo_trajectory(const TurboCode& code, const Channel& channel, const ExitOptions& options,
                            ProgressReporter& reporter) {
    TurboLanes<float> lanes(code, 1, false);
    const std::vector<uint8_t> zeros(code.n());
    std::vector<float> llrs(code.n());
    for (size_t slot = 0; slot < lanes.slots(); ++slot) {
        channel.transmit(options.seed, slot, zeros, llrs);
        for (float& llr : llrs)
            llr = std::clamp(llr, -TurboRange<float>::kChannel, TurboRange<float>::kChannel);
        lanes.load(slot, llrs.data());
    }
    Trajectory trajectory;
    for (size_t pass = 0; pass < 2 * options.max_iter; ++pass) {
        lanes.pass(pass % 2, lanes.slots());
        trajectory.add(measured_information(lanes.extrinsics(pass % 2)));
        if (trajectory.steps.back().extrinsic > 0.9999) break;
        reporter.report({"iterations", (pass + 1.0) / 2, static_cast<double>(options.max_iter)});
    }
    return trajectory;
}

}  // namespace

ExitChart turbo_exit_chart(const TurboCode& code, const ExitOptions& options) {
    ProgressReporter reporter(options.progress);
    const double rate = static_cast<double>(code.k()) / code.n();
    ExitChart chart{{"first", "second"}, rate, channel_at_level(options.channel, options.level(), rate)};
    ConstituentTransfer transfer(code);
    transfer.set_channel(chart.channel);
    for (size_t i = 0; i < options.points; ++i) {
        chart.curves[0].push_back({options.abscissa(i), transfer.extrinsic(options.abscissa(i))});
        reporter.report({"points", i + 1.0, static_cast<double>(options.points)});
    }
    chart.curves[1] = chart.curves[0];

    const auto heights = tunnel_heights(transfer, reporter);
    if (const size_t i =
            std::ranges::find_if(heights, [](double height) { return height <= 0; }) - heights.begin();
        i < kTunnelPoints) {
        const double crossing = i == 0 ? 0 : kTunnelStep * (i + heights[i] / (heights[i - 1] - heights[i]));
        chart.stall = {crossing, crossing};
    }
    const Channel channel(options.channel, Modulation::bpsk, options.level(), rate);
    chart.trajectory = turbo_trajectory(code, channel, options, reporter);
    return chart;
}

Threshold turbo_threshold(const TurboCode& code, ChannelKind kind, const ProgressCallback& progress) {
    constexpr double kRate = 1 / 3.0;
    ProgressReporter reporter(progress);
    ConstituentTransfer transfer(code);
    const auto narrowest = [&](double bits) {
        transfer.set_channel(channel_with_capacity(kind, bits));
        return std::ranges::min(tunnel_heights(transfer, reporter));
    };
    // The height is nearly linear in the channel's capacity, so two secant steps are enough.
    double before = kRate, height_before = narrowest(before), bits = kRate + 0.03;
    for (int step = 0; step < 2; ++step) {
        const double height = narrowest(bits);
        const double slope = (height - std::exchange(height_before, height)) / (bits - before);
        before = std::exchange(bits, bits - height / slope);
    }
    return {"exit-pinch-off", "constituent-codes", kRate, channel_with_capacity(kind, bits),
            channel_with_capacity(kind, kRate)};
}

}  // namespace cavity::codes
