#include "cavity/codes/analysis/ldpc_exit.h"

#include <algorithm>

#include "cavity/codes/analysis/evolution.h"
#include "cavity/codes/analysis/measured_information.h"
#include "cavity/codes/analysis/threshold.h"
#include "cavity/parity/lanes.h"

namespace cavity::codes {

namespace {

template <typename Message>
class LdpcCurves {
  public:
    LdpcCurves(const Ensemble& ensemble, const ExitOptions& options, ExitChart& chart)
        : ensemble_(ensemble), options_(options), chart_(chart), probe_(ensemble, chart.channel) {}

    void judge_tunnel() {
        const std::optional<NoisyChannel> bound = stability_bound(ensemble_, chart_.channel.kind);
        Evolution<Message> evolution(ensemble_, chart_.channel);
        const bool converges = evolution.converges(tolerance(), [&] { report(); });
        if (converges && !(bound && bhattacharyya(*bound) < bhattacharyya(chart_.channel))) return;
        chart_.stall = {evolution.information(evolution.to_variables),
                        evolution.information(evolution.to_checks)};
    }

    void draw_from_model() {
        for (size_t i = 0; i < options_.points; ++i) {
            const std::vector a_priori = {
                Message::of(a_priori_channel(options_.channel, options_.abscissa(i)))};
            add_points(a_priori, a_priori);
            for (auto& curve : chart_.curves) curve.back().a_priori = options_.abscissa(i);
            report();
        }
    }

    void draw_along_evolution() {
        NoisyChannel channel = chart_.channel;
        if (chart_.stall) {
            const auto threshold = ensemble_threshold(ensemble_, channel.kind, options_.progress);
            if (threshold) channel.noise = 0.999 * threshold->channel.noise;
        }
        Evolution<Message> path(ensemble_, channel);
        add_points(path.to_checks, path.to_variables);
        double drawn = 0;
        path.converges(tolerance(), [&] {
            report();
            const double reached = path.information(path.to_checks) + path.information(path.to_variables);
            if (reached - drawn < options_.abscissa(1)) return;
            add_points(path.to_checks, path.to_variables);
            drawn = reached;
        });
        path.update_variables();
        path.update_checks();
        add_points(path.to_checks, path.to_variables);
    }

  private:
    void add_points(const std::vector<Message>& to_checks, const std::vector<Message>& to_variables) {
        probe_.to_variables = to_variables;
        probe_.update_variables();
        chart_.curves[0].push_back({probe_.information(to_variables), probe_.information(probe_.to_checks)});
        probe_.to_checks = to_checks;
        probe_.update_checks();
        chart_.curves[1].push_back({probe_.information(to_checks), probe_.information(probe_.to_variables)});
    }
    double tolerance() const { return evolution_tolerance(ensemble_, options_.channel); }
    void report() { reporter_.report({"iterations", ++iterations_, 0}); }

    const Ensemble& ensemble_;
    const ExitOptions& options_;
    ExitChart& chart_;
    Evolution<Message> probe_;
    ProgressReporter reporter_{options_.progress};
    double iterations_ = 0;
};

template <typename Message>
void draw_ldpc_curves(const Ensemble& ensemble, const ExitOptions& options, ExitChart& chart) {
    LdpcCurves<Message> curves(ensemble, options, chart);
    curves.judge_tunnel();
    ensemble.edge_types == 1 ? curves.draw_from_model() : curves.draw_along_evolution();
}

/// Each column's LLR for the all-zero word.
std::vector<float> received_columns(const WorkingGraph& graph, const Channel& channel, uint64_t seed,
                                    size_t frame) {
    Support columns;
    for (uint32_t column = 0; column < graph.sends.size(); ++column) {
        columns.insert(columns.end(), graph.sends[column], column);
    }
    std::vector<float> sent(columns.size()), llrs(graph.sends.size());
    channel.transmit(seed, frame, std::vector<uint8_t>(sent.size()), sent);
    for (size_t i = 0; i < sent.size(); ++i) llrs[columns[i]] += std::clamp(sent[i], -1e3F, 1e3F);
    return llrs;
}

/// Short codes are averaged over several frames. One that has been decoded keeps its last values.
Trajectory ldpc_trajectory(const WorkingGraph& graph, const Channel& channel, const ExitOptions& options) {
    const parity::TannerGraph tanner(graph.checks);
    Support variable_of;
    for (const uint32_t cell : tanner.by_turn().rows()) variable_of.push_back(tanner.variable_in(cell));
    const size_t frames = std::clamp<size_t>(100000 / variable_of.size(), 1, 32);
    const parity::SweepRule rule{
        .check_rule = CheckRule::sum_product, .schedule = SweepSchedule::flooding, .max_message = 80};
    ProgressReporter reporter(options.progress);
    std::vector<double> means(2 * options.max_iter);
    size_t longest = 0;
    for (size_t frame = 0; frame < frames; ++frame) {
        const std::vector<float> priors = received_columns(graph, channel, options.seed, frame);
        std::vector<float> beliefs = priors, messages(variable_of.size());
        parity::Lanes lanes(tanner, priors, rule);
        lanes.arrange(1, 1);
        lanes.load(0, {});
        double to_checks = 0, to_variables = 0;
        for (size_t i = 0, is_decoded = 0; i < options.max_iter; ++i) {
            if (is_decoded == 0) {
                for (size_t edge = 0; edge < messages.size(); ++edge) {
                    messages[edge] = beliefs[variable_of[edge]] - messages[edge];
                }
                to_checks = measured_information(messages);
                lanes.sweep();
                lanes.read_beliefs(0, beliefs);
                lanes.read_messages(0, messages);
                to_variables = measured_information(messages);
                is_decoded = std::ranges::min(beliefs) > 12;
                longest = std::max(longest, 2 * i + 2);
                reporter.report(
                    {"frames", frame + (i + 1.0) / options.max_iter, static_cast<double>(frames)});
            }
            means[2 * i] += to_checks / frames;
            means[2 * i + 1] += to_variables / frames;
        }
    }
    Trajectory trajectory;
    for (size_t step = 0; step < longest; ++step) trajectory.add(means[step]);
    return trajectory;
}

}  // namespace

ExitChart ldpc_exit_chart(const Ensemble& ensemble, const WorkingGraph& graph, const ExitOptions& options) {
    ExitChart chart{{"variable", "check"},
                    ensemble.rate,
                    channel_at_level(options.channel, options.level(), ensemble.rate)};
    (options.channel == ChannelKind::bec ? draw_ldpc_curves<Erasure>
                                         : draw_ldpc_curves<Density>)(ensemble, options, chart);
    const Channel channel(options.channel, Modulation::bpsk, options.level(), ensemble.rate);
    chart.trajectory = ldpc_trajectory(graph, channel, options);
    return chart;
}

}  // namespace cavity::codes
