#include "cli/design_command.h"
#include "cli/report.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class ThresholdCommand final : public DesignCommand {
  public:
    explicit ThresholdCommand(CLI::App& program)
        : DesignCommand(program, "threshold", "The most noise that long codes of a design can bear",
                        "cavity threshold --regular 3,6 --channel awgn", {"table", "json"}) {
        add_option("channel", channel_, "The noise");
    }

    Exit run() override {
        Output out(output_path());
        const Stopwatch clock;
        const Threshold threshold = [&] {
            ProgressLine line;
            return find_threshold(design(), channel_, line.callback());
        }();
        const bool binary = is_binary(channel_);
        const int digits = channel_ == ChannelKind::bec ? 5 : 4;
        Report report;
        const auto add_channel = [&](const std::string& key, const std::string& db_key,
                                     const NoisyChannel& channel) {
            const double level = level_of(channel, threshold.rate);
            report.add(key, channel.noise,
                       binary ? fmt::format("p = {:#.{}g}", channel.noise, channel.noise < 0.1 ? 3 : digits)
                              : fmt::format("sigma = {:.4f}, Eb/N0 = {:.3f} dB", channel.noise, level));
            if (!binary && format() == "json") report.add(db_key, level);
        };
        report.add("method", std::string(threshold.method));
        report.add("structure", std::string(threshold.structure));
        report.add("channel", std::string(name_of(channel_)));
        report.add("rate", threshold.rate, fmt::format("{:.5g}", threshold.rate));
        add_channel("threshold", "ebn0_db", threshold.channel);
        add_channel("shannon_limit", "shannon_ebn0_db", threshold.shannon_limit);
        report.add("gap", threshold.gap(),
                   fmt::format(fmt::runtime(binary ? "{:.3g}" : "{:.3f} dB"), threshold.gap()));
        if (threshold.stability_bound)
            add_channel("stability_bound", "stability_ebn0_db", *threshold.stability_bound);
        if (format() == "json") report.add("seconds", clock.seconds());
        report.write(format(), out);
        out.commit();
        return Exit::answered;
    }

  private:
    ChannelKind channel_ = ChannelKind::awgn;
};

}  // namespace

std::unique_ptr<Command> make_threshold(CLI::App& program) {
    return std::make_unique<ThresholdCommand>(program);
}

}  // namespace cavity::cli
